package tree_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A memoryLog also keeps the same tree with package tlog, as the reference.
type memoryLog struct {
	store.Log // for pruning, which the sequencer's tests cover

	records [][]byte
	tiles   map[[2]int64][]byte
	hashes  []tlog.Hash
}

func (m *memoryLog) Entries(first, end int64) ([][]byte, error) { return m.records[first:end], nil }
func (m *memoryLog) Tile(level int, n int64) ([]byte, error) {
	return m.tiles[[2]int64{int64(level), n}], nil
}

func (m *memoryLog) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, m.hashes[i])
	}
	return hashes, nil
}

func (m *memoryLog) grow(t *tree.Tree, size int64) *tree.Tree {
	for i := t.Size(); i < size; i++ {
		m.records = append(m.records, fmt.Append(nil, "record ", i))
		m.hashes = append(m.hashes, must.Get(tlog.StoredHashes(i, m.records[i], m))...)
	}
	grown, tiles := t.Append(m.records[t.Size():])
	for _, tile := range tiles {
		m.tiles[[2]int64{int64(tile.Level), tile.N}] = tile.Hashes
	}
	return grown
}

func TestAgainstTlog(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	log := &memoryLog{tiles: map[[2]int64][]byte{}}
	trees := []*tree.Tree{must.Get(tree.Load(log, 0))}
	for _, size := range []int64{1, 2, 3, 7, 255, 256, 257, 257, 512, 1000, 65535, 65536, 65537, 66100} {
		trees = append(trees, log.grow(trees[len(trees)-1], size))
	}
	for _, grown := range trees[1:] { // the older ones must not have changed
		size := grown.Size()
		for _, got := range []*tree.Tree{grown, must.Get(tree.Load(log, size))} {
			if got.Root() != must.Get(tlog.TreeHash(size, log)) {
				t.Fatalf("wrong root at size %d", size)
			}
			for _, index := range []int64{0, size - 1, size / 2, random.Int64N(size), random.Int64N(size), size - 1 - random.Int64N(min(size, 300))} {
				if !slices.Equal(must.Get(got.Prove(index, nil)), must.Get(tlog.ProveRecord(size, index, log))) {
					t.Errorf("wrong proof of %d at size %d", index, size)
				}
				if !must.Get(got.Holds(index, must.Get(tlog.TreeHash(index, log)))) || must.Get(got.Holds(index+1, tlog.Hash{})) || must.Get(got.Holds(size+1, got.Root())) {
					t.Errorf("wrong about its first %d at size %d", index, size)
				}
			}
			for _, tile := range tlog.NewTiles(8, max(size-600, 0), size) {
				if !got.Has(tile) || !bytes.Equal(must.Get(got.Read(tile)), must.Get(tlog.ReadTileData(tile, log))) {
					t.Errorf("wrong %s at size %d", tile.Path(), size)
				}
				if tile.W++; tile.W <= 256 && got.Has(tile) {
					t.Errorf("has %s at size %d", tile.Path(), size)
				}
			}
		}
	}
}

func TestEditsAreNeverServed(t *testing.T) {
	log := &memoryLog{tiles: map[[2]int64][]byte{}}
	log.grow(must.Get(tree.Load(log, 0)), 600)
	log.records[3] = []byte("forged")
	if _, err := must.Get(tree.Load(log, 600)).Records(3, 4); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a forged record: %v", err)
	}
	forged := tlog.RecordHash(log.records[3])
	copy(log.tiles[[2]int64{0, 0}][3*32:], forged[:])
	if _, err := must.Get(tree.Load(log, 600)).Records(3, 4); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a forged record and tile: %v", err)
	}
	clear(log.tiles)
	if _, err := tree.Load(log, 600); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("no tiles: %v", err)
	}
}
