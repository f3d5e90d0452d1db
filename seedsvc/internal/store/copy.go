package store

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Copyable store can also list its pages, which only a copy needs.
type Copyable interface {
	Store
	// Pages returns up to limit pages in order of table and number, from the one after "after".
	Pages(after Page, limit int) ([]Page, error)
}

const copyRows = 1024

// Copy fills an empty store from one that nobody is writing. It reads each batch
// back, and writes the head last, so a copy that is cut short or wrong holds no log.
func Copy(to, from Copyable) error {
	head, err := from.Head()
	if err != nil {
		return err
	}
	c := copier{to, from}
	if err := c.log(head.Size); err != nil {
		return err
	}
	if err := errors.Join(c.tables(), c.pages()); err != nil {
		return err
	}
	return to.Append(Batch{Head: head})
}

type copier struct{ to, from Copyable }

func (c copier) log(size int64) error {
	const span = 16 * proof.TileWidth
	for first := int64(0); first < size; first += span {
		end := min(first+span, size)
		batch, err := readLog(c.from, first, end, size)
		if err == nil {
			err = c.to.Append(batch)
		}
		if err != nil {
			return err
		}
		copied, err := readLog(c.to, first, end, size)
		same := slices.EqualFunc(batch.Records, copied.Records, bytes.Equal) &&
			slices.EqualFunc(batch.Tiles, copied.Tiles, func(a, b Tile) bool { return bytes.Equal(a.Hashes, b.Hashes) })
		if err := compared("records", same, err); err != nil {
			return err
		}
	}
	return nil
}

// readLog returns some bundles of a log of this size, and the tiles that begin with them.
func readLog(log Log, first, end, size int64) (Batch, error) {
	batch := Batch{Head: Head{Size: end}}
	for ; first < end; first += proof.TileWidth {
		records, err := log.Entries(first, min(first+proof.TileWidth, end))
		if err != nil {
			return batch, err
		}
		batch.Records = append(batch.Records, records...)
		for level, leaves := 0, int64(proof.TileWidth); first%leaves == 0 && leaves/proof.TileWidth <= size; level, leaves = level+1, leaves*proof.TileWidth {
			tile := Tile{Level: level, N: first / leaves}
			if tile.Hashes, err = log.Tile(level, tile.N); err != nil {
				return batch, err
			} else if tile.Hashes != nil {
				batch.Tiles = append(batch.Tiles, tile)
			}
		}
	}
	return batch, nil
}

func (c copier) tables() error {
	for after := ""; ; {
		tables, err := c.from.List(after, false, copyRows)
		if err != nil || len(tables) == 0 {
			return err
		}
		if err := c.to.Append(Batch{Tables: tables}); err != nil {
			return err
		}
		copied, err := c.to.List(after, false, copyRows)
		same := slices.EqualFunc(tables, copied, func(a, b Table) bool {
			return a.Name == b.Name && a.OpenSince == b.OpenSince && bytes.Equal(a.Sealed, b.Sealed)
		})
		if err := compared("tables", same, err); err != nil {
			return err
		}
		after = tables[len(tables)-1].Name
	}
}

func (c copier) pages() error {
	for after := (Page{}); ; {
		pages, err := c.from.Pages(after, copyRows)
		if err != nil || len(pages) == 0 {
			return err
		}
		if err := c.to.Append(Batch{Pages: pages}); err != nil {
			return err
		}
		copied, err := c.to.Pages(after, copyRows)
		same := slices.EqualFunc(pages, copied, func(a, b Page) bool {
			return a.Table == b.Table && a.N == b.N && bytes.Equal(a.Sealed, b.Sealed)
		})
		if err := compared("pages", same, err); err != nil {
			return err
		}
		after = pages[len(pages)-1]
	}
}

func compared(what string, same bool, readErr error) error {
	if readErr == nil && !same {
		return fmt.Errorf("the copy's %s differ from the original's", what)
	}
	return readErr
}
