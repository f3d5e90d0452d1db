// Package durable has the file operations that the store and the mark share.
package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Lock takes a lock that lasts until the file is closed or the process dies.
func Lock(file *os.File) error {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("%s is in use by another cutcardd; stop that one first", file.Name())
	}
	return err
}

// SyncNew makes new files or folders, and their names, survive a power cut.
func SyncNew(paths ...string) error {
	for _, path := range paths {
		for _, name := range []string{path, filepath.Dir(filepath.Clean(path))} {
			file, err := os.Open(name)
			if err != nil {
				return err
			}
			if err := errors.Join(file.Sync(), file.Close()); err != nil {
				return err
			}
		}
	}
	return nil
}

// ErrReplaced marks an open file whose writes the next start would not find.
var ErrReplaced = errors.New("was deleted or replaced under the running daemon")

// InPlace checks that path still names a file that is held open, and describes it afresh.
func InPlace(path string, opened fs.FileInfo) (fs.FileInfo, error) {
	now, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(opened, now) {
		return nil, fmt.Errorf("%s %w", path, ErrReplaced)
	}
	return now, err
}
