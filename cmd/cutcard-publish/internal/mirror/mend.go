package mirror

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const bucketRest = time.Minute // between looks at the two ends of a copy in a bucket, where each look costs

// ErrNoIndex means that the mirror cannot go on until it is opened again.
var ErrNoIndex = errors.New("was removed or found damaged; start the publisher again, and it will make a new one")

// Mend looks for files that have gone from the copy, and has Follow copy the log again from the first, whose path it
// returns. It looks at every tile only if one is missing at either end, or if it has yet to survey these shelves.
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
	m.surveyed = false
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
	next.Copied, next.Buckets = from, m.buckets()
	err = m.advance(m.change(), next, nil)
	m.surveyed, m.shelved = err == nil, ""
	return missing, err
}

func (m *Mirror) missingEnd(s *state) (path string, err error) {
	if s.Copied == 0 || m.buckets() != "" && time.Since(m.endsSeen) < bucketRest {
		return "", nil
	}
	for _, n := range []int64{0, (s.Copied - 1) / proof.TileWidth} {
		if path, err = m.missingFile(s, logsource.TileAt(0, n, s.Copied)); path != "" || err != nil {
			return path, err
		}
	}
	m.endsSeen = time.Now()
	if there, _ := m.Public.Has(shelf.Checkpoint); !there {
		m.shelved = ""
	}
	return "", nil
}

// missingFile looks for a hash tile, and for the bundle that goes with it.
func (m *Mirror) missingFile(s *state, tile tlog.Tile) (path string, err error) {
	there, err := has(m.Public, tile)
	if there && tile.L == 0 {
		tile.L = proof.BundleLevel
		if there, err = has(m.Public, tile); !there && err == nil && endOf(tile) > s.Released {
			there, err = has(m.Held, tile)
		}
	}
	if there || err != nil {
		return "", err
	}
	return proof.TilePath(tile), nil
}

// has counts a full tile in place of a partial one.
func has(on shelf.Shelf, tile tlog.Tile) (bool, error) {
	if there, err := on.Has(proof.TilePath(tile)); there || err != nil || tile.W == proof.TileWidth {
		return there, err
	}
	tile.W = proof.TileWidth
	return has(on, tile)
}

func endOf(bundle tlog.Tile) int64 { return bundle.N*proof.TileWidth + int64(bundle.W) }

// Itself is the copy as a Source. Following it fills a new index, when the log is nowhere else.
func (m *Mirror) Itself() Source { return itself{m} }

type itself struct{ m *Mirror }

func (s itself) Head(*proof.Trust) (logsource.Head, error) { return s.m.state.Load().head, nil }
func (s itself) Read(path string) ([]byte, error)          { return s.m.readEither(path) }
