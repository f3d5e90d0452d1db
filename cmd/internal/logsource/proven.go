package logsource

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Proven reads any part of a log as of one head, and returns only what that head signs. It is safe for
// concurrent use.
type Proven struct {
	Head Head
	read proof.TileReader

	mu      sync.Mutex
	tree    *Tree
	checked map[tlog.Tile][]byte
}

// A Bundle is an entry bundle that a head signs.
type Bundle struct {
	Tile    tlog.Tile
	Data    []byte
	Entries [][]byte
	Leaves  []byte // its hash tile
}

// First returns the log index of the bundle's first entry.
func (b Bundle) First() int64 { return b.Tile.N * proof.TileWidth }

// NewProven reads nothing yet.
func NewProven(read proof.TileReader, head Head) *Proven {
	return &Proven{Head: head, read: read, tree: NewTree(read, head.Size), checked: map[tlog.Tile][]byte{}}
}

// Bundles returns how many bundles the log has, a partial one included.
func (p *Proven) Bundles() int64 { return (p.Head.Size + proof.TileWidth - 1) / proof.TileWidth }

// Hashes returns hash tile n of a level.
func (p *Proven) Hashes(level int, n int64) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	tile := TileAt(level, n, p.Head.Size)
	if p.checked[tile] != nil {
		return p.checked[tile], nil
	}
	// To check one hash is to check its whole tile, those above it and the tree's right edge.
	first := tlog.StoredHashIndex(level*proof.TileHeight, n*proof.TileWidth)
	if _, err := p.tree.Checked(p.Head.Root).ReadHashes([]int64{first}); err != nil {
		return nil, fmt.Errorf("checking %s against the checkpoint: %w", proof.TilePath(tile), err)
	}
	if len(p.checked) > keptTiles {
		clear(p.checked)
	}
	p.checked[tile] = p.tree.Tiles[tile]
	return p.checked[tile], nil
}

// unchecked returns what the log serves as bundle n, without its Leaves.
func (p *Proven) unchecked(n int64) (Bundle, error) {
	tile := TileAt(proof.BundleLevel, n, p.Head.Size)
	data, err := p.read.Tile(tile)
	if errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrArchived) {
		return Bundle{}, fmt.Errorf("%s is missing or withheld (%w)", proof.TilePath(tile), fs.ErrNotExist)
	}
	if err != nil {
		return Bundle{}, err
	}
	entries, err := proof.SplitBundle(data)
	if err != nil || len(entries) != tile.W && len(entries) != proof.TileWidth {
		return Bundle{}, fmt.Errorf("%s is cut short or is some other file", proof.TilePath(tile))
	}
	entries = entries[:tile.W]
	return Bundle{Tile: tile, Data: data[:bundleSize(entries)], Entries: entries}, nil
}

// Bundle returns entry bundle n. A full one is checked without its own hash tile, which halves the reads.
func (p *Proven) Bundle(n int64) (Bundle, error) {
	b, err := p.unchecked(n)
	if err != nil {
		return Bundle{}, err
	}
	b.Leaves = make([]byte, 0, b.Tile.W*tlog.HashSize)
	for _, entry := range b.Entries {
		leaf := tlog.RecordHash(entry)
		b.Leaves = append(b.Leaves, leaf[:]...)
	}
	signed, err := p.signs(b)
	if err == nil && !signed {
		err = fmt.Errorf("%s is not what the checkpoint signs", proof.TilePath(b.Tile))
	}
	if err != nil {
		return Bundle{}, err
	}
	return b, nil
}

func (p *Proven) signs(b Bundle) (bool, error) {
	if b.Tile.W < proof.TileWidth {
		leaves, err := p.Hashes(0, b.Tile.N)
		return bytes.Equal(leaves, b.Leaves), err
	}
	above, err := p.Hashes(1, b.Tile.N/proof.TileWidth)
	root := rootOf(b.Leaves)
	return err == nil && bytes.HasPrefix(above[b.Tile.N%proof.TileWidth*tlog.HashSize:], root[:]), err
}

func bundleSize(entries [][]byte) (size int) {
	for _, entry := range entries {
		size += 2 + len(entry)
	}
	return size
}

func rootOf(hashes []byte) tlog.Hash {
	if len(hashes) == tlog.HashSize {
		return tlog.Hash(hashes)
	}
	return tlog.NodeHash(rootOf(hashes[:len(hashes)/2]), rootOf(hashes[len(hashes)/2:]))
}

// Root returns the hash of the log's first records.
func (p *Proven) Root(size int64) (tlog.Hash, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return tlog.TreeHash(size, p.tree.Checked(p.Head.Root))
}

// Receipt proves entry i of a bundle.
func (p *Proven) Receipt(b Bundle, i int) (proof.Receipt, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tree.Tiles[TileAt(0, b.Tile.N, p.Head.Size)] = b.Leaves
	index := b.First() + int64(i)
	path, err := tlog.ProveRecord(p.Head.Size, index, p.tree)
	if err == nil {
		err = tlog.CheckRecord(path, p.Head.Size, p.Head.Root, index, tlog.RecordHash(b.Entries[i]))
	}
	proved := proof.Proof{Index: index, Path: path, Checkpoint: p.Head.Signed}
	return proof.Receipt{Record: string(b.Entries[i]), Proof: proved.String()}, err
}

// Line returns the value of a record's first line with this key, or nil, without parsing the record.
func Line(record []byte, key string) []byte {
	_, rest, _ := bytes.Cut(record, []byte("\n"+key+" "))
	value, _, _ := bytes.Cut(rest, []byte("\n"))
	return value
}

// Before returns how many records were logged before a time. It is a binary search, since a log's time never falls.
func (p *Proven) Before(t time.Time) (int64, error) {
	if t = t.Add(time.Millisecond - 1).UTC(); t.Year() > 9999 { // it would not sort as text
		return p.Head.Size, nil
	}
	stamp := []byte(t.Format("2006-01-02T15:04:05.000Z"))
	late := func(entry []byte) bool { return bytes.Compare(Line(entry, "time"), stamp) >= 0 }
	// The search only guesses, so it needs no hash tile, and a log may lack its pruned start and its withheld end.
	// The answer is proved by the two records that border on it.
	var failed error
	n := int64(sort.Search(int(p.Bundles()), func(n int) bool {
		if failed != nil {
			return true
		}
		b, err := p.unchecked(int64(n))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			failed = err
		}
		return err == nil && late(b.Entries[0]) || err != nil && !errors.Is(err, ErrArchived)
	}))
	for next := max(n-1, 0); next < p.Bundles() && failed == nil; next++ {
		b, err := p.Bundle(next)
		i := slices.IndexFunc(b.Entries, late)
		if i == 0 && next < n {
			return 0, fmt.Errorf("%s changed between two reads", proof.TilePath(b.Tile))
		}
		if i >= 0 || err != nil {
			return b.First() + int64(i), err
		}
	}
	return p.Head.Size, failed
}
