package mirror

import (
	"bytes"
	"fmt"
	"slices"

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
	next := *m.state.Load()
	first := next.Copied / proof.TileWidth
	next.head, next.Head, next.Copied = head, head.Signed, min(head.Size, (first+chunkBundles)*proof.TileWidth)
	bundles := make([][]entry, (next.Copied-1)/proof.TileWidth-first+1)

	// To check one leaf of each bundle is to read and check its tile, those above it and the tree's right edge.
	tree, leaves := logsource.NewTree(log.Read, head.Size), make([]int64, len(bundles))
	for i := range leaves {
		leaves[i] = tlog.StoredHashIndex(0, (first+int64(i))*proof.TileWidth)
	}
	if _, err := tree.Checked(head.Root).ReadHashes(leaves); err != nil {
		return fmt.Errorf("reading the appliance's hash tiles: %w", err)
	}
	batch := m.files.Batch()
	var work errgroup.Group
	work.SetLimit(copiers)
	for i := range bundles {
		work.Go(func() (err error) {
			tile := logsource.TileAt(0, first+int64(i), head.Size)
			bundles[i], err = copyBundle(batch, log, tile, tree.Tiles[tile], next.Released)
			return err
		})
	}
	for tile, hashes := range tree.Tiles {
		work.Go(func() error { return write(batch, folder.Public, tile, hashes) })
	}
	if err := work.Wait(); err != nil {
		return err
	}
	return m.advance(batch, next, slices.Concat(bundles...))
}

// advance makes a batch's files durable, and only then counts them, with the entries that were read.
func (m *Mirror) advance(batch *folder.Batch, next state, entries []entry) error {
	for _, e := range entries {
		if e.index == next.read {
			next.read++
		}
		if e.index == next.Known && e.kind != unknown {
			next.Known++
		}
	}
	if err := batch.Sync(); err != nil {
		return err
	}
	if err := m.index.advance(next.progress, entries); err != nil {
		return err
	}
	m.state.Store(&next)
	return nil
}

// copyBundle stores and returns the entries that have the given hashes. A mended copy has some released already.
func copyBundle(
	batch *folder.Batch, log *logsource.Log, tile tlog.Tile, hashes []byte, released int64,
) ([]entry, error) {
	tile.L = proof.BundleLevel
	bundle, err := log.Read(proof.TilePath(tile))
	if err != nil {
		return nil, err
	}
	texts, err := proof.SplitBundle(bundle)
	if err != nil || !bytes.Equal(leafHashes(texts), hashes) {
		return nil, fmt.Errorf("the appliance's %s is not what its checkpoint signs", proof.TilePath(tile))
	}
	entries := readEntries(tile.N, texts)
	err = write(batch, folder.Private, tile, bundle)
	if err != nil || endOf(tile) > released && slices.ContainsFunc(entries, entry.mayShowSeed) {
		return entries, err
	}
	return entries, release(batch, tile)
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
