package attestation

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// ReplaceSealed puts a sealed file at path, if a draft of it passes try. A
// failure or a power cut leaves either the old file or the new one.
func ReplaceSealed(path string, sealed []byte, try func(draft string) error) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	draft, err := os.CreateTemp(folder.Name(), filepath.Base(path)+".new*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(sealed)
	if err := errors.Join(err, keepOwner(draft, path), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := try(draft.Name()); err != nil {
		return fmt.Errorf("%s is unchanged: %w", path, err)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return folder.Sync()
}

// keepOwner gives what root writes to the owner of the old file, or else of
// its folder, so that the daemon can read it.
func keepOwner(draft *os.File, path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var like syscall.Stat_t
	if syscall.Stat(path, &like) != nil {
		if err := syscall.Stat(filepath.Dir(path), &like); err != nil {
			return err
		}
	}
	return draft.Chown(int(like.Uid), int(like.Gid))
}
