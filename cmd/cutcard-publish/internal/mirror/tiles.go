package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const inFlight = 16 // requests to a bucket are slow, and cheap to run together

// Shelves are where a copy keeps its tiles.
type Shelves struct {
	Public shelf.Shelf // the checkpoint, the hash tiles, and the bundles that hold nothing back
	Held   shelf.Shelf // the other bundles
}

// buckets is empty if both shelves are on disk.
func (s Shelves) buckets() string { return s.Public.Bucket() + s.Held.Bucket() }

// bundle returns the records in bundle n of the copy, as a log of that size has it.
func (m *Mirror) bundle(n, size int64) ([][]byte, error) {
	read := proof.TileReader(m.Public.Read)
	if (n+1)*proof.TileWidth > m.state.Load().Released {
		read = m.readEither
	}
	tile := logsource.TileAt(proof.BundleLevel, n, size)
	bundle, err := read.Tile(tile)
	if err != nil {
		return nil, err
	}
	entries, err := proof.SplitBundle(bundle)
	if err != nil || len(entries) < tile.W {
		return nil, damaged(tile)
	}
	return entries[:tile.W], nil
}

// readEither looks in the order in which a bundle moves, so that it cannot miss one that is being released.
func (m *Mirror) readEither(path string) ([]byte, error) {
	if data, err := m.Held.Read(path); !errors.Is(err, fs.ErrNotExist) {
		return data, err
	}
	return m.Public.Read(path)
}

func damaged(tile tlog.Tile) error {
	return fmt.Errorf("the copy of %s is damaged; "+
		"stop the publisher, and remove that file and private/index.db to copy the log again", proof.TilePath(tile))
}

// A change writes tiles, and takes away what they replace once they are durable. It is safe for concurrent use.
type change struct {
	Shelves
	mu       sync.Mutex
	removals []func() error
}

func (m *Mirror) change() *change { return &change{Shelves: m.Shelves} }

func (c *change) write(to shelf.Shelf, tile tlog.Tile, data []byte) error {
	c.dropPartials(to, tile)
	return to.Write(proof.TilePath(tile), data)
}

// release moves a bundle to the public shelf, unless it is there already.
func (c *change) release(bundle tlog.Tile) error {
	path := proof.TilePath(bundle)
	data, err := c.Held.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if public, err := c.Public.Has(path); public || err != nil {
			return err
		}
		return fmt.Errorf("%s is neither held nor public, so nothing after it is released", path)
	}
	if err != nil {
		return err
	}
	// Caches keep it for good, so it must be right.
	if texts, _ := proof.SplitBundle(data); len(texts) != bundle.W {
		return damaged(bundle)
	}
	if err := c.checkBundle(bundle, data); err != nil {
		return err
	}
	c.later(func() error { return c.Held.Remove(path) })
	return c.write(c.Public, bundle, data)
}

// checkBundle requires data to begin with the entries that the bundle's hash tile has.
func (s Shelves) checkBundle(bundle tlog.Tile, data []byte) error {
	leaves := bundle
	leaves.L = 0
	hashes, err := proof.TileReader(s.Public.Read).Tile(leaves)
	if err != nil {
		return err
	}
	texts, _ := proof.SplitBundle(data)
	if len(texts) < bundle.W || !bytes.HasPrefix(hashes, leafHashes(texts[:bundle.W])) {
		return damaged(bundle)
	}
	return nil
}

func (c *change) dropPartials(from shelf.Shelf, tile tlog.Tile) {
	if tile.W < proof.TileWidth {
		return
	}
	c.later(func() error {
		partials, err := from.List(proof.TilePath(tile) + ".p")
		for _, partial := range partials {
			if err == nil {
				err = from.Remove(partial)
			}
		}
		return err
	})
}

func (c *change) later(removal func() error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.removals = append(c.removals, removal)
}

func (c *change) finish() error {
	if err := errors.Join(c.Public.Sync(), c.Held.Sync()); err != nil {
		return err
	}
	return each(len(c.removals), func(i int) error { return c.removals[i]() })
}

// each runs do for 0 to n-1, several at once, and starts no more after a failure.
func each(n int, do func(i int) error) error {
	work, ctx := errgroup.WithContext(context.Background())
	work.SetLimit(inFlight)
	for i := 0; i < n && ctx.Err() == nil; i++ {
		work.Go(func() error { return do(i) })
	}
	return work.Wait()
}

func leafHashes(entries [][]byte) []byte {
	hashes := make([]byte, 0, len(entries)*tlog.HashSize)
	for _, entry := range entries {
		hash := tlog.RecordHash(entry)
		hashes = append(hashes, hash[:]...)
	}
	return hashes
}
