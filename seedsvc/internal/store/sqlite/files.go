package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc/internal/durable"
)

const (
	// A busy write-ahead log keeps its usual size, since syncing a file that grows is slower.
	maxBusyWAL   = 16 << 20
	maxIdleWAL   = 1 << 20
	idleTime     = 2 * time.Second
	tendInterval = 500 * time.Millisecond
)

// files watches the writer's files. SQLite would go on writing to ones that were
// deleted, and report success.
type files struct {
	mu       sync.Mutex  // held while the writer may change them
	database fs.FileInfo // as the writer left it
	helpers  map[string]fs.FileInfo
	trouble  atomic.Pointer[error] // from the latest check

	gathered    bool // since database was last described
	overwritten bool // which only the checks of a new start can undo
	stop        func()
}

// watch begins once SQLite has opened all three files.
func (s *Store) watch() (err error) {
	f := &s.files
	if f.database, err = os.Stat(s.path); err != nil {
		return err
	}
	f.helpers = map[string]fs.FileInfo{}
	for _, path := range []string{s.path + "-wal", s.path + "-shm"} {
		if f.helpers[path], err = os.Stat(path); err != nil {
			return err
		}
	}
	stopped := make(chan struct{})
	var tending sync.WaitGroup
	f.stop = sync.OnceFunc(func() { close(stopped); tending.Wait() })
	tending.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(tendInterval):
				s.tend()
			}
		}
	})
	return nil
}

// write runs change, and succeeds only if the next start would find what it wrote.
func (s *Store) write(change func() error) error {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	if err := s.check(false); err != nil {
		return err
	}
	err := change()
	if trouble := s.check(true); trouble != nil {
		return trouble
	}
	return err
}

func (s *Store) check(written bool) error {
	err := s.files.compare(s.path, written)
	s.files.trouble.Store(&err)
	return err
}

func (f *files) compare(path string, written bool) error {
	now, err := durable.InPlace(path, f.database)
	if err != nil {
		return err
	}
	// A copy onto the file keeps its inode. SQLite never shrinks it.
	if now.Size() < f.database.Size() || !written && !f.gathered && !now.ModTime().Equal(f.database.ModTime()) {
		f.overwritten = true
	}
	if f.database, f.gathered = now, false; f.overwritten {
		return fmt.Errorf("%s was changed by another program under the running daemon", path)
	}
	for path, opened := range f.helpers {
		if _, err := durable.InPlace(path, opened); err != nil {
			return err
		}
	}
	return nil
}

func (f *files) err() error {
	if err := f.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

// tend finds trouble with the files even while nothing is written, and gives back the
// space of a write-ahead log that has grown. What fails here is tried again next time.
func (s *Store) tend() {
	err := s.write(func() error {
		wal, err := os.Stat(s.path + "-wal")
		if err != nil || wal.Size() <= maxIdleWAL || wal.Size() <= maxBusyWAL && time.Since(wal.ModTime()) < idleTime {
			return err
		}
		defer s.writer.Exec(fmt.Sprint("PRAGMA busy_timeout = ", busyMillis)) //nolint:errcheck // it does no I/O
		_, err = s.writer.Exec("PRAGMA busy_timeout = 10; PRAGMA wal_checkpoint(TRUNCATE)")
		return err
	})
	if errors.Is(err, durable.ErrReplaced) {
		s.gather()
	}
}

// gather folds the write-ahead log into the open database, after one of them was
// deleted. That one file then has every batch, and an operator can still save it.
func (s *Store) gather() {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	_, _ = s.writer.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	s.files.gathered = true
}

// Free implements store.Store. It sets aside as much again as the write-ahead log
// takes, since that is deleted only after it has been copied into the database.
// Free pages count too, unless the disk lacks room for the log that leads to them.
func (s *Store) Free() (uint64, error) {
	if err := s.files.err(); err != nil {
		return 0, err
	}
	var disk unix.Statfs_t
	if err := unix.Statfs(filepath.Dir(s.path), &disk); err != nil {
		return 0, err
	}
	free := disk.Bavail * uint64(disk.Bsize)
	wal := fileSize(s.path + "-wal")
	if free+wal >= 2*maxBusyWAL {
		free += s.reusable.Load()
	}
	return free - min(free, wal), nil
}

func fileSize(path string) uint64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return uint64(info.Size())
}
