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
	wal, shm fs.FileInfo
	walSize  int64                 // only tend may make it less
	trouble  atomic.Pointer[error] // from the latest check

	written     bool  // by this store, since database was last described
	overwritten error // which only the checks of a new start can undo
	stop        func()
}

// watch begins once SQLite has opened all three files.
func (s *Store) watch() (err error) {
	f := &s.files
	for suffix, opened := range map[string]*fs.FileInfo{"": &f.database, "-wal": &f.wal, "-shm": &f.shm} {
		if *opened, err = os.Stat(s.path + suffix); err != nil {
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
	if err := s.check(); err != nil {
		return err
	}
	err := change()
	s.files.written = true
	if trouble := s.check(); trouble != nil {
		return trouble
	}
	return err
}

func (s *Store) check() error {
	err := s.files.compare(s.path)
	s.files.trouble.Store(&err)
	return err
}

func (f *files) compare(path string) error {
	database, err := durable.InPlace(path, f.database)
	if err != nil {
		return err
	}
	// A copy onto the file keeps its inode. SQLite never shrinks it.
	if database.Size() < f.database.Size() || !f.written && !database.ModTime().Equal(f.database.ModTime()) {
		f.overwritten = changedByAnother(path)
	}
	if f.database, f.written = database, false; f.overwritten != nil {
		return f.overwritten
	}
	wal, err := durable.InPlace(path+"-wal", f.wal)
	if err != nil {
		return err
	}
	if wal.Size() < f.walSize { // a start would read no frame past the gap
		f.overwritten = changedByAnother(path + "-wal")
		return f.overwritten
	}
	f.walSize = wal.Size()
	_, err = durable.InPlace(path+"-shm", f.shm)
	return err
}

func changedByAnother(path string) error {
	return fmt.Errorf("%s was changed by another program under the running daemon", path)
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
		s.files.walSize = 0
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
	s.files.written = true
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
