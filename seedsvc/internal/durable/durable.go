// Package durable has the file operations that the store and the mark share.
package durable

import (
	"errors"
	"fmt"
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
