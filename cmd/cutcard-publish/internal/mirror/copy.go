package mirror

import (
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const chunkBundles = 128 // bounds memory, and the work that a crash can undo

// copyChunk copies the next bundles under head, and their hash tiles.
func (m *Mirror) copyChunk(log Source, head logsource.Head) error {
	next := *m.state.Load()
	first := next.Copied / proof.TileWidth
	next.head, next.Head, next.Copied = head, head.Signed, min(head.Size, (first+chunkBundles)*proof.TileWidth)
	last := (next.Copied - 1) / proof.TileWidth

	c, proven := m.change(), logsource.NewProven(log.Read, head)
	for _, tile := range tilesToRoot(first, last, head.Size) {
		hashes, err := proven.Hashes(tile.L, tile.N)
		if err != nil {
			return err
		}
		if err := c.write(m.Public, tile, hashes); err != nil {
			return err
		}
	}
	bundles := make([][]entry, last-first+1)
	err := each(len(bundles), func(i int) (err error) {
		bundles[i], err = m.copyBundle(c, proven, first+int64(i))
		return err
	})
	if err != nil {
		return err
	}
	return m.advance(c, next, slices.Concat(bundles...))
}

// tilesToRoot lists the hash tiles that a proof of a chunk's entry needs, besides its bundle's own: those above the
// chunk, and the tree's right edge. A chunk is narrower than a tile, so it lies under two of a level at most.
func tilesToRoot(first, last, size int64) (tiles []tlog.Tile) {
	for level := 0; size>>(level*proof.TileHeight) > 0; level++ {
		for _, bundle := range []int64{first, last, size / proof.TileWidth} {
			tile := logsource.TileAt(level, bundle>>(level*proof.TileHeight), size)
			if tile.W > 0 && (level > 0 || bundle > last) {
				tiles = append(tiles, tile)
			}
		}
	}
	return slices.Compact(tiles)
}

// copyBundle stores bundle n and the hash tile that follows from it, and returns its entries.
func (m *Mirror) copyBundle(c *change, log *logsource.Proven, n int64) ([]entry, error) {
	bundle, err := log.Bundle(n)
	if err != nil {
		return nil, err
	}
	if err := c.write(m.Public, logsource.TileAt(0, n, log.Head.Size), bundle.Leaves); err != nil {
		return nil, err
	}
	entries := readEntries(n, bundle.Entries)
	released := m.hold == Hold{} || endOf(bundle.Tile) <= m.state.Load().Released // as when a copy is mended
	if !released && slices.ContainsFunc(entries, entry.mayShowSeed) {
		return entries, c.write(m.Held, bundle.Tile, bundle.Data)
	}
	return entries, c.write(m.Public, bundle.Tile, bundle.Data)
}

// advance makes a change durable, and only then counts it, with the entries that were read.
func (m *Mirror) advance(c *change, next state, entries []entry) error {
	for _, e := range entries {
		if e.index == next.read {
			next.read++
		}
		if e.index == next.Known && e.kind != unknown {
			next.Known++
		}
	}
	if err := c.finish(); err != nil {
		return err
	}
	if err := m.index.advance(next.progress, entries); err != nil {
		return err
	}
	m.state.Store(&next)
	return nil
}
