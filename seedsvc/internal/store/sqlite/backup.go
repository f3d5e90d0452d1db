package sqlite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/durable"
)

const (
	// backupMargin is more than the disk can lose between two looks at it.
	backupMargin   = 16 << 20
	backupInterval = 10 * time.Millisecond
)

// Backup writes a consistent copy of the store into the folder dest. While it reads,
// the write-ahead log can only grow and no daemon can start. So it gives up, and
// leaves no copy, if one tries to or if the free space falls near to reserve.
func (s *Store) Backup(dest string, reserve uint64) error {
	path, err := filepath.Abs(filepath.Join(dest, fileName))
	if err != nil {
		return err
	}
	if err := createFile(dest); err != nil {
		return err
	}
	if err := s.copyTo(path, reserve); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return durable.SyncNew(path, dest)
}

func (s *Store) copyTo(path string, reserve uint64) error {
	inTheWay, err := s.whenInTheWay(reserve)
	if err != nil {
		return err
	}
	ctx, giveWay := context.WithCancelCause(context.Background())
	defer giveWay(nil)
	go func() {
		for ; ctx.Err() == nil; time.Sleep(backupInterval) {
			if cause := inTheWay(); cause != nil {
				giveWay(cause)
			}
		}
	}()
	if _, err = s.readers.ExecContext(ctx, "VACUUM INTO ?", path); err == nil {
		giveWay(inTheWay()) // the copy itself may be on the store's disk
	}
	if cause := context.Cause(ctx); cause != nil && !errors.Is(cause, context.Canceled) {
		return fmt.Errorf("the backup gave way to dealing: %w", cause)
	}
	return err
}

// whenInTheWay returns a test of what has happened since this call.
func (s *Store) whenInTheWay(reserve uint64) (func() error, error) {
	dir := filepath.Dir(s.path)
	began, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	free, err := s.Free()
	// A disk that was already low may still be backed up, so long as it gets little worse.
	least := min(reserve+backupMargin, free-min(free, 1<<20))
	return func() error {
		if now, err := os.Stat(dir); err == nil && !now.ModTime().Equal(began.ModTime()) {
			return errors.New("a daemon is starting, or the data folder has changed; try again")
		}
		if free, err := s.Free(); err == nil && free < least {
			return fmt.Errorf("the store's disk is down to %d MiB; make room, or use a faster disk or a quieter hour",
				free>>20)
		}
		return nil
	}, err
}

// askBackupsToGiveWay touches the data folder, which they watch.
func askBackupsToGiveWay(dir string) {
	_ = os.Chtimes(dir, time.Time{}, time.Now()) // otherwise the start waits for them, or says why not
}
