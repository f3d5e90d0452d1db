package pin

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
	draft, err := writeDraft(path, sealed)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := keepOwner(draft, path); err != nil {
		return err
	}
	if err := try(draft); err != nil {
		return fmt.Errorf("%s is unchanged: %w", path, err)
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return syncFolder(path)
}

// writeDraft writes a new, synced file beside path, and returns its name.
func writeDraft(path string, text []byte) (string, error) {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".new*")
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}

func syncFolder(path string) error {
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

// keepOwner gives what root writes to the owner of the old file, or else of
// its folder, so that the daemon can read it.
func keepOwner(draft, path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var like syscall.Stat_t
	if syscall.Stat(path, &like) != nil {
		if err := syscall.Stat(filepath.Dir(path), &like); err != nil {
			return err
		}
	}
	return os.Chown(draft, int(like.Uid), int(like.Gid))
}
