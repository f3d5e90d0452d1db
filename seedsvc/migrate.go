package seedsvc

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Migrate copies a stopped appliance's store from dataDir to the empty database
// that storage names, open hands included. It returns the log's checkpoint.
//
// It needs no token. The original must hash to its signed checkpoint, and the copy
// must read back the same. Both then share one mark, so whichever is started first
// leaves the other behind, and refused.
func Migrate(dataDir string, storage Storage) (last proof.Checkpoint, err error) {
	if storage.Postgres == "" {
		return last, errors.New(
			"there is no database to move to; in the config, replace store.data_dir with store.postgres")
	}
	from, err := sqlite.Open(dataDir)
	if err != nil {
		return last, err
	}
	defer from.Close()
	marker, err := mark.Open(storage.MarkFile)
	if err != nil {
		return last, err
	}
	defer marker.Close()
	if last, err = checkWhole(from, marker.Get()); err != nil {
		return last, err
	}
	to, err := storage.create()
	if err != nil {
		return last, err
	}
	if err = store.Copy(to, from); err == nil {
		_, err = checkWhole(to, marker.Get())
	}
	if err != nil {
		return last, errors.Join(fmt.Errorf("the copy failed, and the original is unchanged: %w", err),
			to.Discard())
	}
	return last, to.Close()
}

// checkWhole checks every record and tile against the store's checkpoint, and
// that against the mark.
func checkWhole(data store.Store, marked mark.Mark) (proof.Checkpoint, error) {
	head, last, loaded, err := storedCheckpoint(data)
	if err != nil {
		return last, err
	}
	if marked.Log != mark.LogID(head.VKey) || marked.HandedOver {
		return last, errors.New("this box's mark is another log's, or was handed over")
	}
	if err := sequencer.Extends(loaded, marked, "its mark"); err != nil {
		return last, err
	}
	if last.Size != head.Size {
		return last, errUncleanStop
	}
	return last, eachTile(data, loaded, last.Size, func(tlog.Tile, []byte) error { return nil })
}

// eachTile reads, and so authenticates, the bundles and tiles of a tree's first size records.
// It passes over those that the store lacks only if the log itself says that they were pruned.
func eachTile(data store.Log, loaded *tree.Tree, size int64, visit func(tlog.Tile, []byte) error) error {
	first, err := data.First()
	if err != nil {
		return err
	}
	var pruned int64
	for level := proof.BundleLevel; size>>(max(level, 0)*proof.TileHeight) > 0; level++ {
		count := size >> (max(level, 0) * proof.TileHeight)
		n := int64(0)
		if level <= 0 {
			n = first / proof.TileWidth
		}
		for ; n*proof.TileWidth < count; n++ {
			width := min(proof.TileWidth, count-n*proof.TileWidth)
			tile := tlog.Tile{H: proof.TileHeight, L: level, N: n, W: int(width)}
			content, err := loaded.Read(tile)
			if err == nil {
				err = visit(tile, content)
			}
			if err != nil {
				return err
			}
			if level == proof.BundleLevel && pruned < first {
				for _, event := range pruneEvent.FindAllSubmatch(content, -1) {
					pruned, _ = strconv.ParseInt(string(event[1]), 10, 64)
				}
			}
		}
	}
	if pruned < first {
		return fmt.Errorf("%w: the records before %d are missing, and the log does not say that they were pruned",
			store.ErrDamaged, first)
	}
	return nil
}

var pruneEvent = regexp.MustCompile(`\nevent prune\nbefore (\d+)\n`)
