// Package archive copies a log to a folder or a bucket, and has the daemon prune what is safely there.
package archive

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/index"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	labelName = "archive" // says which log this is the archive of, from before its first tile
	requests  = 16        // at once, to the store
	chunkSize = index.ChunkBundles * proof.TileWidth
)

// An Archive is one log's copy in a store.
type Archive struct {
	Store Store
	Trust *proof.Trust
	// OnProgress is told how many records are done, of those to be copied or read back.
	OnProgress func(done, total int64)
}

// Copied is what Copy did.
type Copied struct {
	Origin string `json:"origin"`
	Size   int64  `json:"size"` // the records in the archive
	New    int64  `json:"new"`
}

func (a *Archive) reader(ctx context.Context) proof.TileReader {
	return func(path string) ([]byte, error) { return a.Store.Get(ctx, path) }
}

// head returns the archive's checkpoint, or one of size 0.
func (a *Archive) head(ctx context.Context) (logsource.Head, error) {
	signed, err := a.Store.Get(ctx, "checkpoint")
	if errors.Is(err, fs.ErrNotExist) {
		return logsource.Head{}, nil
	}
	if err != nil {
		return logsource.Head{}, err
	}
	head, err := logsource.OpenHead(a.Trust, string(signed))
	if err != nil {
		return head, fmt.Errorf("the archive's checkpoint is wrong: %w", err)
	}
	return head, nil
}

// Copy brings the archive up to the log's checkpoint. The checkpoint is written last, so all that it covers is there.
// If recopyFrom is not nil, Copy also goes through the records from there on, and stores what is missing.
func (a *Archive) Copy(ctx context.Context, log *logsource.Log, recopyFrom *int64) (Copied, error) {
	head, err := log.Head(a.Trust)
	if err != nil {
		return Copied{}, err
	}
	if err := a.label(ctx, head.Origin); err != nil {
		return Copied{}, err
	}
	old, err := a.head(ctx)
	if err != nil {
		return Copied{}, err
	}
	// What the log has pruned is here. Whichever of the two answers, it is checked against the log's checkpoint.
	either := func(path string) ([]byte, error) {
		data, err := log.Read(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return data, err
		}
		if data, ours := a.Store.Get(ctx, path); !errors.Is(ours, fs.ErrNotExist) {
			return data, ours
		}
		return nil, err
	}
	if err := logsource.Consistent(either, old, head); err != nil {
		return Copied{}, fmt.Errorf("the log does not extend the archive: %w", err)
	}
	if head.Size < old.Size {
		return Copied{}, fmt.Errorf("the log has %d records, and the archive already has %d: "+
			"is this an old copy of the log, or was the appliance restored?", head.Size, old.Size)
	}
	c := copier{a, logsource.NewProven(either, head), log.Width(), old.Size, recopyFrom != nil}
	if c.again {
		c.from = min(c.from, *recopyFrom)
	}
	if c.from < head.Size {
		err = c.run(ctx)
	}
	if errors.Is(err, logsource.ErrArchived) {
		err = fmt.Errorf("%w; this archive lacks it, so first copy the one that has it: cutcard archive OLD NEW", err)
	}
	return Copied{head.Origin, head.Size, head.Size - old.Size}, err
}

// label refuses a place that holds another log, or that may be public.
func (a *Archive) label(ctx context.Context, origin string) error {
	want := []byte("cutcard/v1 archive\n" + origin + "\n")
	label, err := a.Store.Get(ctx, labelName)
	if err == nil && !bytes.Equal(label, want) {
		return fmt.Errorf("this place is labelled %.160q, and the log is %s; "+
			"give each log a folder or prefix of its own", label, origin)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := a.Store.Get(ctx, "index.db"); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, errPublishers)
	}
	if _, err := a.Store.Get(ctx, "checkpoint"); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, errors.New("this place holds a log that is not an archive; if it is a publisher's, "+
			"held reveals would become public, so name another"))
	}
	return a.Store.Create(ctx, labelName, want)
}

// A copier stores the records of one checkpoint, from an index on.
type copier struct {
	*Archive
	log   *logsource.Proven
	width int
	from  int64
	again bool
}

func (c *copier) run(ctx context.Context) error {
	size := c.log.Head.Size
	for chunk := c.from / chunkSize; chunk*chunkSize < size; chunk++ {
		if err := c.copyChunk(ctx, chunk); err != nil {
			return err
		}
	}
	for level, n := 2, c.from/chunkSize/proof.TileWidth; size>>(level*proof.TileHeight) > 0; level++ {
		for next := n; logsource.TileAt(level, next, size).W > 0; next++ {
			if err := c.copyHashes(ctx, logsource.TileAt(level, next, size)); err != nil {
				return err
			}
		}
		n /= proof.TileWidth
	}
	// A second archiver, such as a standby's, may have gone further meanwhile.
	if latest, err := c.head(ctx); err != nil || latest.Size >= size {
		return err
	}
	return c.Store.Replace(ctx, "checkpoint", []byte(c.log.Head.Signed))
}

// copyChunk stores a chunk's hash tile of level 1 after all else, so that a later run can skip a chunk that has it.
func (c *copier) copyChunk(ctx context.Context, chunk int64) error {
	top := logsource.TileAt(1, chunk, c.log.Head.Size)
	done := false
	if top.W == proof.TileWidth && !c.again {
		_, err := c.Store.Get(ctx, proof.TilePath(top))
		if done = err == nil; !done && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if !done {
		if err := c.copyBundles(ctx, chunk, top.W == proof.TileWidth); err != nil {
			return err
		}
	}
	if top.W == 0 {
		return nil
	}
	return c.copyHashes(ctx, top) // for a chunk that was done, this compares
}

// copyBundles stores a chunk's new bundles. Once the chunk is whole, it reads the earlier ones too, for the index.
func (c *copier) copyBundles(ctx context.Context, chunk int64, whole bool) error {
	first, end := chunk*index.ChunkBundles, min((chunk+1)*index.ChunkBundles, c.log.Bundles())
	firstNew, found := c.from/proof.TileWidth, index.Builder{}
	if !whole {
		first = max(first, firstNew)
	}
	writes, ctx := errgroup.WithContext(ctx)
	writes.SetLimit(requests)
	create := func(path string, data []byte) { writes.Go(func() error { return c.Store.Create(ctx, path, data) }) }
	read := func(i int64) (logsource.Bundle, error) { return c.log.Bundle(first + i) }
	for bundle, err := range logsource.Ahead(end-first, c.width, read) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return cmp.Or(writes.Wait(), fmt.Errorf("cannot read the log: %w", err))
		}
		if found.Add(bundle); bundle.Tile.N >= firstNew {
			create(proof.TilePath(bundle.Tile), bundle.Data)
			create(proof.TilePath(logsource.TileAt(0, bundle.Tile.N, c.log.Head.Size)), bundle.Leaves)
			c.OnProgress(bundle.First()+int64(bundle.Tile.W)-c.from, c.log.Head.Size-c.from)
		}
	}
	if whole {
		for path, data := range found.Files(c.log.Head.Origin, chunk) {
			create(path, data)
		}
	}
	return writes.Wait()
}

func (c *copier) copyHashes(ctx context.Context, tile tlog.Tile) error {
	hashes, err := c.log.Hashes(tile.L, tile.N)
	if err != nil {
		return fmt.Errorf("cannot read the log: %w", err)
	}
	return c.Store.Create(ctx, proof.TilePath(tile), hashes)
}
