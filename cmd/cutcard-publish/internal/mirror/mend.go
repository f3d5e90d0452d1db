package mirror

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ErrNoIndex means that the mirror cannot go on until it is opened again.
var ErrNoIndex = errors.New("was removed or found damaged; start the publisher again, and it will make a new one")

// Mend looks for files that have gone from the copy, and has Follow copy the log again from
// the first, whose path it returns. After its first call it starts by looking at the two ends.
func (m *Mirror) Mend() (missing string, err error) {
	if there, err := m.files.Has(indexPath); err == nil && !there {
		return "", fmt.Errorf("%s %w", m.files.Path(indexPath), ErrNoIndex)
	}
	next := *m.state.Load()
	if m.surveyed {
		if missing, err := m.missingEnd(&next); missing == "" {
			return "", err
		}
	}
	from := next.Copied
	for _, tile := range tlog.NewTiles(proof.TileHeight, 0, next.Copied) {
		first := tile.N << (proof.TileHeight * (tile.L + 1))
		// In the middle of a copy, the upper tiles are those of a larger tree.
		if first >= from || tile.L > 0 && next.Copied < next.head.Size {
			continue
		}
		if path, err := m.missingFile(&next, tile); err != nil {
			return "", err
		} else if path != "" {
			missing, from = path, first
		}
	}
	if from < next.Copied {
		next.Copied = from
		err = m.advance(m.files.Batch(), next, nil)
	}
	m.surveyed = err == nil
	return missing, err
}

func (m *Mirror) missingEnd(s *state) (path string, err error) {
	if s.Copied == 0 {
		return "", nil
	}
	if path, err = m.missingFile(s, logsource.TileAt(0, 0, s.Copied)); path != "" || err != nil {
		return path, err
	}
	return m.missingFile(s, logsource.TileAt(0, (s.Copied-1)/proof.TileWidth, s.Copied))
}

// missingFile looks for a hash tile, and for the bundle that goes with it.
func (m *Mirror) missingFile(s *state, tile tlog.Tile) (path string, err error) {
	bundle := tile
	bundle.L = proof.BundleLevel
	for _, want := range []struct {
		half string
		tile tlog.Tile
		due  bool
	}{
		{folder.Public, tile, true},
		{folder.Private, bundle, tile.L == 0},
		{folder.Public, bundle, tile.L == 0 && endOf(bundle) <= s.Released},
	} {
		if !want.due {
			continue
		}
		if there, err := m.has(want.half, want.tile); err != nil {
			return "", err
		} else if !there {
			return want.half + proof.TilePath(want.tile), nil
		}
	}
	return "", nil
}

// has counts a full tile in place of a partial one.
func (m *Mirror) has(half string, tile tlog.Tile) (bool, error) {
	if there, err := m.files.Has(half + proof.TilePath(tile)); there || err != nil || tile.W == proof.TileWidth {
		return there, err
	}
	tile.W = proof.TileWidth
	return m.has(half, tile)
}

func endOf(bundle tlog.Tile) int64 { return bundle.N*proof.TileWidth + int64(bundle.W) }
