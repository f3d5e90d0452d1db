package mirror

import (
	"bytes"
	"fmt"
	"maps"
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
	bundles := make([][]entry, (next.Copied-1)/proof.TileWidth-first+1)
	hashes, err := readHashTiles(log, head, first, len(bundles))
	if err != nil {
		return fmt.Errorf("reading the log's hash tiles: %w", err)
	}
	c, tiles := m.change(), slices.Collect(maps.Keys(hashes))
	if err := each(len(tiles), func(i int) error { return c.write(m.Public, tiles[i], hashes[tiles[i]]) }); err != nil {
		return err
	}
	err = each(len(bundles), func(i int) (err error) {
		tile := logsource.TileAt(0, first+int64(i), head.Size)
		bundles[i], err = m.copyBundle(c, log, tile, hashes[tile])
		return err
	})
	if err != nil {
		return err
	}
	return m.advance(c, next, slices.Concat(bundles...))
}

// readHashTiles returns the tiles of count bundles, those above them and the tree's right edge, all checked.
func readHashTiles(log Source, head logsource.Head, first int64, count int) (map[tlog.Tile][]byte, error) {
	lowest, leaves := make([][]byte, count), make([]int64, count)
	err := each(count, func(i int) (err error) {
		leaves[i] = tlog.StoredHashIndex(0, (first+int64(i))*proof.TileWidth)
		lowest[i], err = proof.TileReader(log.Read).Tile(logsource.TileAt(0, first+int64(i), head.Size))
		return err
	})
	if err != nil {
		return nil, err
	}
	tree := logsource.NewTree(func(path string) ([]byte, error) {
		if tile, _ := proof.ParseTilePath(path); tile.L == 0 && tile.N >= first && tile.N < first+int64(count) {
			return lowest[tile.N-first], nil
		}
		return log.Read(path)
	}, head.Size)
	_, err = tree.Checked(head.Root).ReadHashes(leaves) // to check one leaf is to check every tile on its way up
	return tree.Tiles, err
}

// copyBundle stores and returns the entries that have the given hashes.
func (m *Mirror) copyBundle(c *change, log Source, tile tlog.Tile, hashes []byte) ([]entry, error) {
	tile.L = proof.BundleLevel
	bundle, err := log.Read(proof.TilePath(tile))
	if err != nil {
		return nil, err
	}
	texts, err := proof.SplitBundle(bundle)
	if err != nil || !bytes.Equal(leafHashes(texts), hashes) {
		return nil, fmt.Errorf("the log's %s is not what its checkpoint signs", proof.TilePath(tile))
	}
	entries := readEntries(tile.N, texts)
	released := m.hold == Hold{} || endOf(tile) <= m.state.Load().Released // as when a copy is mended
	if !released && slices.ContainsFunc(entries, entry.mayShowSeed) {
		return entries, c.write(m.Held, tile, bundle)
	}
	return entries, c.write(m.Public, tile, bundle)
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
