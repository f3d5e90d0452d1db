package seedsvc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Backup is BackupAbove with the default of Config.DiskReserve.
func Backup(dataDir, dest string) error { return BackupAbove(dataDir, dest, 0) }

// BackupAbove copies the store in dataDir to the folder dest, as of one batch, while
// dealing goes on. Unrevealed seeds stay sealed. It gives up before the store's disk
// falls to reserve, which is the daemon's Config.DiskReserve.
func BackupAbove(dataDir, dest string, reserve uint64) error {
	data, err := sqlite.OpenToRead(dataDir)
	if err != nil {
		return err
	}
	return errors.Join(data.Backup(dest, cmp.Or(reserve, defaultReserve)), data.Close())
}

// Export writes the log in a data folder, or at a PostgreSQL URL, to the new folder
// dest, as tlog-tiles, up to the checkpoint that the store holds. It needs no token
// and signs nothing, so it works on a backup. It returns that checkpoint. What was pruned
// is left out, and the archive's files fill that gap.
func Export(location, dest string) (exported proof.Checkpoint, err error) {
	data, err := openToRead(location)
	if err != nil {
		return exported, err
	}
	defer data.Close()
	head, last, loaded, err := storedCheckpoint(data)
	if err != nil {
		return exported, err
	}
	if err := os.Mkdir(dest, 0o755); errors.Is(err, fs.ErrExist) {
		return exported, fmt.Errorf("%s exists; name a new folder", dest)
	} else if err != nil {
		return exported, err
	}
	err = eachTile(data, loaded, last.Size, func(tile tlog.Tile, content []byte) error {
		return writeBelow(dest, proof.TilePath(tile), content)
	})
	if err != nil {
		return exported, err
	}
	err = writeBelow(dest, "checkpoint", []byte(head.Checkpoint))
	unix.Sync() // the export may be all that is kept of the log
	return last, err
}

func writeBelow(dir, path string, content []byte) error {
	path = filepath.Join(dir, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
