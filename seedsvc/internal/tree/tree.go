// Package tree keeps the right edge of the log's Merkle tree in memory, and
// trusts a stored tile only once it has hashed to that edge.
package tree

import (
	"crypto/sha256"
	"fmt"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	height = proof.TileHeight
	width  = proof.TileWidth
)

// A Tree is the log at one size. It never changes, and is safe for concurrent use.
type Tree struct {
	size   int64
	edge   []tile      // each level's partial tile, which may be empty
	ragged []tlog.Hash // ragged[h] is the root of the last size mod 2^h leaves
	source store.Log
	cache  *cache
}

// Load reads the right edge of a stored tree. The caller must compare Root
// with one that it trusts.
func Load(source store.Log, size int64) (*Tree, error) {
	t := &Tree{size: size, source: source, cache: new(cache)}
	for level := 0; size>>(level*height) > 0; level++ {
		count := size >> (level * height)
		edge, err := loadEdge(source, level, count/width, count%width)
		if err != nil {
			return nil, err
		}
		t.edge = append(t.edge, edge)
	}
	t.hashRaggedEdge()
	return t, nil
}

func loadEdge(source store.Log, level int, n, count int64) (edge tile, err error) {
	switch {
	case count == 0:
		return edge, nil
	case level > 0:
		return readTile(source, level, n, int(count))
	}
	// The partial tile of leaves changes with every batch, so it is not stored.
	entries, err := source.Entries(n*width, n*width+count)
	for _, entry := range entries {
		edge.push(tlog.RecordHash(entry))
	}
	return edge, err
}

// Size returns the number of records.
func (t *Tree) Size() int64 { return t.size }

// Root returns the tree's hash.
func (t *Tree) Root() tlog.Hash { return t.ragged[len(t.ragged)-1] }

// Append returns the tree with records added, and the tiles to store with them.
// The two trees share memory, so a Tree may be appended to only once.
func (t *Tree) Append(records [][]byte) (*Tree, []store.Tile) {
	grown := &Tree{size: t.size, edge: slices.Clone(t.edge), source: t.source, cache: t.cache}
	var changed []store.Tile
	for _, record := range records {
		node := tlog.RecordHash(record)
		for level := 0; ; level++ {
			if level == len(grown.edge) {
				grown.edge = append(grown.edge, tile{})
			}
			if grown.edge[level].push(node); !grown.edge[level].full() {
				break
			}
			full, n := grown.edge[level], grown.size>>((level+1)*height)
			changed = append(changed, store.Tile{Level: level, N: n, Hashes: full.bytes(width)})
			grown.cache.put(level, n, &full)
			node, grown.edge[level] = full.root(), tile{}
		}
		grown.size++
	}
	for level := 1; level < len(grown.edge); level++ {
		if count := grown.size >> (level * height); count != t.size>>(level*height) && count%width > 0 {
			hashes := grown.edge[level].bytes(int(count % width))
			changed = append(changed, store.Tile{Level: level, N: count / width, Hashes: hashes})
		}
	}
	grown.hashRaggedEdge()
	return grown, changed
}

// hashRaggedEdge hashes the imperfect subtrees once, for all proofs to share.
func (t *Tree) hashRaggedEdge() {
	t.ragged = []tlog.Hash{sha256.Sum256(nil)}
	for h := range bits.Len64(uint64(t.size)) {
		right := t.ragged[h]
		if t.size>>h%2 == 1 {
			row := t.edge[h/height][h%height]
			if left := row[len(row)-1]; t.size%(1<<h) == 0 {
				right = left
			} else {
				right = tlog.NodeHash(left, right)
			}
		}
		t.ragged = append(t.ragged, right)
	}
}

// Prove returns the inclusion proof of a record, in buffer if it fits.
func (t *Tree) Prove(index int64, buffer tlog.RecordProof) (tlog.RecordProof, error) {
	return t.proveFrom(0, index, slices.Grow(buffer[:0], bits.Len64(uint64(t.size))))
}

// proveFrom completes a path that reaches row h, which is a tile's first.
func (t *Tree) proveFrom(h int, index int64, path tlog.RecordProof) (tlog.RecordProof, error) {
	var current *tile
	for depth := bits.Len64(uint64(t.size - 1)); h < depth; h++ {
		if h%height == 0 {
			var err error
			if current, err = t.tile(h/height, index>>(h+height)); err != nil {
				return nil, err
			}
		}
		switch sibling := index>>h ^ 1; {
		case sibling < t.size>>h:
			path = append(path, current.node(h%height, sibling))
		case sibling<<h < t.size:
			path = append(path, t.ragged[h])
		}
	}
	return path, nil
}

// Holds reports whether the tree's first size records hash to root.
func (t *Tree) Holds(size int64, root tlog.Hash) (bool, error) {
	if size > t.size {
		return false, nil
	}
	got, err := tlog.TreeHash(size, tlog.HashReaderFunc(func(indexes []int64) (nodes []tlog.Hash, _ error) {
		for _, index := range indexes {
			h, n := tlog.SplitStoredHashIndex(index)
			holder, err := t.tile(h/height, n>>(height-h%height))
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, holder.node(h%height, n))
		}
		return nodes, nil
	}))
	return err == nil && got == root, err
}

// Records returns the records from first up to end, which lie in one bundle.
// Each is checked against the tree.
func (t *Tree) Records(first, end int64) ([][]byte, error) {
	if first < 0 || end > t.size {
		return nil, fmt.Errorf("%w: it points to record %d of %d", store.ErrDamaged, end-1, t.size)
	}
	leaves, err := t.tile(0, first/width)
	if err != nil {
		return nil, err
	}
	records, err := t.source.Entries(first, end)
	if err != nil {
		return nil, err
	}
	for i, record := range records {
		if index := first + int64(i); tlog.RecordHash(record) != leaves.node(0, index) {
			return nil, fmt.Errorf("%w: record %d is not the one that was logged", store.ErrDamaged, index)
		}
	}
	return records, nil
}

// Has reports whether the tree is large enough for a tile or entry bundle.
func (t *Tree) Has(wanted tlog.Tile) bool {
	count := t.size >> (max(wanted.L, 0) * height)
	return wanted.N < count/width || wanted.N == count/width && int64(wanted.W) <= count%width
}

// Read returns a tile or entry bundle that the tree Has, as tlog-tiles serves it.
func (t *Tree) Read(wanted tlog.Tile) ([]byte, error) {
	if wanted.L == proof.BundleLevel {
		records, err := t.Records(wanted.N*width, wanted.N*width+int64(wanted.W))
		return store.Bundle(records), err
	}
	found, err := t.tile(wanted.L, wanted.N)
	if err != nil {
		return nil, err
	}
	return found.bytes(wanted.W), nil
}

// tile returns an authenticated tile: the edge's, or a full one that hashes to
// its parent.
func (t *Tree) tile(level int, n int64) (*tile, error) {
	if n == t.size>>((level+1)*height) {
		return &t.edge[level], nil
	}
	if cached := t.cache.get(level, n); cached != nil {
		return cached, nil
	}
	parent, err := t.tile(level+1, n/width)
	if err != nil {
		return nil, err
	}
	full, err := readTile(t.source, level, n, width)
	if err != nil {
		return nil, err
	}
	if full.root() != parent.node(0, n) {
		return nil, fmt.Errorf("%w: tile %d of level %d is not the one that was logged", store.ErrDamaged, n, level)
	}
	t.cache.put(level, n, &full)
	return &full, nil
}
