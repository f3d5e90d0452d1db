package tree

import (
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A tile holds up to 256 hashes in row 0, and every node above them.
type tile [height + 1][]tlog.Hash

func readTile(source store.Log, level int, n int64, count int) (t tile, err error) {
	hashes, err := source.Tile(level, n)
	if err != nil {
		return t, err
	}
	if hashes == nil && level == 0 {
		if first, err := source.First(); err == nil && n < first/width {
			return t, fmt.Errorf("%w: its records begin at %d", ErrPruned, first)
		}
	}
	// A partial tile may have grown since, while dealing went on.
	if len(hashes) < count*tlog.HashSize {
		return t, fmt.Errorf("%w: tile %d of level %d is missing or cut short", store.ErrDamaged, n, level)
	}
	for hash := range slices.Chunk(hashes[:count*tlog.HashSize], tlog.HashSize) {
		t.push(tlog.Hash(hash))
	}
	return t, nil
}

func (t *tile) push(node tlog.Hash) {
	for h := range t {
		if t[h] == nil {
			t[h] = make([]tlog.Hash, 0, width>>h)
		}
		t[h] = append(t[h], node)
		if len(t[h])%2 == 1 {
			return
		}
		node = tlog.NodeHash(t[h][len(t[h])-2], node)
	}
}

func (t *tile) full() bool      { return len(t[height]) == 1 }
func (t *tile) root() tlog.Hash { return t[height][0] }

// node returns the tile's part of row h, where n counts along the whole tree.
func (t *tile) node(h int, n int64) tlog.Hash { return t[h][n%(width>>h)] }

func (t *tile) bytes(count int) []byte {
	data := make([]byte, 0, count*tlog.HashSize)
	for i := range count {
		data = append(data, t[0][i][:]...)
	}
	return data
}

// A cache keeps 8 MB of full tiles. Each tile has one possible place, so a run
// of new tiles never evicts itself.
type cache [512]atomic.Pointer[cachedTile]

type cachedTile struct {
	level int
	n     int64
	tile  *tile
}

func (c *cache) place(level int, n int64) *atomic.Pointer[cachedTile] {
	half := int64(len(c) / 2) // one for leaves, one for the levels above
	return &c[int64(min(level, 1))*half+(n+int64(level)*half/4)%half]
}

func (c *cache) get(level int, n int64) *tile {
	if found := c.place(level, n).Load(); found != nil && found.level == level && found.n == n {
		return found.tile
	}
	return nil
}

func (c *cache) put(level int, n int64, t *tile) { c.place(level, n).Store(&cachedTile{level, n, t}) }
