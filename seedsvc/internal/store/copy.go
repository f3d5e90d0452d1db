package store

import (
	"fmt"
	"reflect"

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
	if err := copyLog(to, from, head.Size); err != nil {
		return err
	}
	tables := func(s Copyable, after Table) ([]Table, error) { return s.List(after.Name, false, copyRows) }
	if err := copyAll(to, from, "tables", tables, func(rows []Table) Batch { return Batch{Tables: rows} }); err != nil {
		return err
	}
	pages := func(s Copyable, after Page) ([]Page, error) { return s.Pages(after, copyRows) }
	if err := copyAll(to, from, "pages", pages, func(rows []Page) Batch { return Batch{Pages: rows} }); err != nil {
		return err
	}
	return to.Append(Batch{Head: head})
}

func copyLog(to, from Copyable, size int64) error {
	const span = 16 * proof.TileWidth
	for first := int64(0); first < size; first += span {
		read := func(s Copyable) (Batch, error) { return readLog(s, first, min(first+span, size), size) }
		if _, err := copyBatch(to, from, "records", read, func(b Batch) Batch { return b }); err != nil {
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
		leaves := int64(proof.TileWidth) // under a tile of this level
		for level := 0; first%leaves == 0 && leaves/proof.TileWidth <= size; level++ {
			tile := Tile{Level: level, N: first / leaves}
			leaves *= proof.TileWidth
			if tile.Hashes, err = log.Tile(level, tile.N); err != nil {
				return batch, err
			} else if tile.Hashes != nil {
				batch.Tiles = append(batch.Tiles, tile)
			}
		}
	}
	return batch, nil
}

func copyAll[Row any](to, from Copyable, what string, list func(Copyable, Row) ([]Row, error),
	batch func([]Row) Batch) error {
	var after Row
	for {
		rows, err := copyBatch(to, from, what, func(s Copyable) ([]Row, error) { return list(s, after) }, batch)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1]
	}
}

// copyBatch writes what read gives, and requires the copy to give the same.
func copyBatch[T any](to, from Copyable, what string, read func(Copyable) (T, error), batch func(T) Batch) (T, error) {
	original, err := read(from)
	if err != nil {
		return original, err
	}
	if err := to.Append(batch(original)); err != nil {
		return original, err
	}
	copied, err := read(to)
	if err == nil && !reflect.DeepEqual(original, copied) {
		err = fmt.Errorf("the copy's %s differ from the original's", what)
	}
	return original, err
}
