package mirror

import (
	"bytes"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	chunkBundles = 128 // bounds memory, and the work that a crash can undo
	copiers      = 2   // as many reads as the appliance runs at once for a client
)

// copyChunk copies the next bundles under head, and their hash tiles.
func (m *Mirror) copyChunk(log *logsource.Log, head logsource.Head) error {
	next := *m.progress.Load()
	first := next.copied / proof.TileWidth
	next.head, next.copied = head, min(head.Size, (first+chunkBundles)*proof.TileWidth)
	steps := make([][]step, (next.copied-1)/proof.TileWidth-first+1)

	tiles, err := provenTiles(log, head, first, len(steps))
	if err != nil {
		return err
	}
	batch := m.files.Batch()
	var work errgroup.Group
	work.SetLimit(copiers)
	for i := range steps {
		work.Go(func() (err error) {
			leaves := logsource.TileAt(0, first+int64(i), head.Size)
			steps[i], err = copyBundle(batch, log, leaves, tiles[leaves])
			return err
		})
	}
	for tile, hashes := range tiles {
		work.Go(func() error { return write(batch, folder.Public, tile, hashes) })
	}
	if err := work.Wait(); err != nil {
		return err
	}
	if err := batch.Sync(); err != nil {
		return err
	}
	return m.advance(next, steps...)
}

func (m *Mirror) advance(next progress, steps ...[]step) error {
	if err := m.index.advance(next, steps); err != nil {
		return err
	}
	m.progress.Store(&next)
	return nil
}

// provenTiles returns a run of leaf tiles, the tiles above them and the tree's
// right edge, all checked against head.
func provenTiles(log *logsource.Log, head logsource.Head, first int64, count int) (map[tlog.Tile][]byte, error) {
	firstLeaves := make([]int64, count)
	for i := range firstLeaves {
		firstLeaves[i] = tlog.StoredHashIndex(0, (first+int64(i))*proof.TileWidth)
	}
	source := tileSource{logsource.NewTree(log.Read, head.Size), map[tlog.Tile][]byte{}}
	if _, err := tlog.TileHashReader(tlog.Tree{N: head.Size, Hash: head.Root}, source).ReadHashes(firstLeaves); err != nil {
		return nil, fmt.Errorf("reading the appliance's hash tiles: %w", err)
	}
	return source.proven, nil
}

// A tileSource is a tlog.TileReader. The library saves only tiles that it has checked.
type tileSource struct {
	tree   *logsource.Tree
	proven map[tlog.Tile][]byte
}

func (tileSource) Height() int { return proof.TileHeight }

func (s tileSource) ReadTiles(tiles []tlog.Tile) (data [][]byte, err error) {
	data = make([][]byte, len(tiles))
	for i, tile := range tiles {
		if data[i], err = s.tree.Tile(tile); err != nil {
			return nil, err
		}
	}
	return data, nil
}

func (s tileSource) SaveTiles(tiles []tlog.Tile, data [][]byte) {
	for i, tile := range tiles {
		s.proven[tile] = data[i]
	}
}

// copyBundle stores the entries that have the given hashes, and returns their steps.
func copyBundle(batch *folder.Batch, log *logsource.Log, tile tlog.Tile, hashes []byte) ([]step, error) {
	tile.L = proof.BundleLevel
	bundle, err := log.Read(proof.TilePath(tile))
	if err != nil {
		return nil, err
	}
	entries, err := proof.SplitBundle(bundle)
	if err != nil || !bytes.Equal(leafHashes(entries), hashes) {
		return nil, fmt.Errorf("the appliance's %s is not what its checkpoint signs", proof.TilePath(tile))
	}
	steps, harmless := make([]step, 0, len(entries)), true
	for i, entry := range entries {
		record, _ := proof.ParseRecord(entry) // nil for a kind that came after this version
		harmless = harmless && showsNoSeed(record)
		if key, slot, ok := placeOf(record); ok {
			steps = append(steps, step{key, slot, tile.N*proof.TileWidth + int64(i)})
		}
	}
	if err := write(batch, folder.Private, tile, bundle); err != nil || !harmless {
		return steps, err
	}
	return steps, release(batch, tile)
}

func leafHashes(entries [][]byte) []byte {
	hashes := make([]byte, 0, len(entries)*tlog.HashSize)
	for _, entry := range entries {
		hash := tlog.RecordHash(entry)
		hashes = append(hashes, hash[:]...)
	}
	return hashes
}

func write(batch *folder.Batch, half string, tile tlog.Tile, data []byte) error {
	discardPartials(batch, half, tile)
	return batch.Write(half+proof.TilePath(tile), data)
}

func release(batch *folder.Batch, bundle tlog.Tile) error {
	discardPartials(batch, folder.Public, bundle)
	return batch.Release(proof.TilePath(bundle))
}

func discardPartials(batch *folder.Batch, half string, tile tlog.Tile) {
	if tile.W == proof.TileWidth {
		batch.Discard(half + proof.TilePath(tile) + ".p")
	}
}
