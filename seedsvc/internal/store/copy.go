package store

import (
	"fmt"
	"reflect"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const copyRows = 1024

// Copy fills an empty store from one that nobody is writing. It reads each batch
// back, and writes the head last, so a copy that is cut short or wrong holds no log.
func Copy(to, from Store) error {
	head, err := from.Head()
	if err != nil {
		return err
	}
	first, err := from.First()
	if err != nil {
		return err
	}
	if err := copyLog(to, from, first, head.Size); err != nil {
		return err
	}
	kept := func(s Store, after Kept) ([]Kept, error) { return s.Kept(after.Index+1, copyRows) } // no hand has record 0
	keep := func(rows []Kept) Batch { return Batch{Pruning: Pruning{Keep: rows}} }
	if err := copyAll(to, from, "kept records", kept, keep); err != nil {
		return err
	}
	tables := func(s Store, after Table) ([]Table, error) { return s.List(after.Name, false, copyRows) }
	if err := copyAll(to, from, "tables", tables, func(rows []Table) Batch { return Batch{Tables: rows} }); err != nil {
		return err
	}
	pages := func(s Store, after Page) ([]Page, error) {
		return s.Pages(Page{Table: after.Table, N: after.N + 1}, copyRows)
	}
	if err := copyAll(to, from, "pages", pages, func(rows []Page) Batch { return Batch{Pages: rows} }); err != nil {
		return err
	}
	return to.Append(Batch{Head: head})
}

func copyLog(to, from Store, pruned, size int64) error {
	for first, end := int64(0), int64(0); first < size; first = end {
		end = min(first+16*proof.TileWidth, size)
		if first < pruned { // only higher tiles are left, and none begins within this span
			end = min(first+proof.TileWidth*proof.TileWidth, pruned)
		}
		read := func(s Store) (Batch, error) { return readLog(s, first, end, pruned, size) }
		if _, err := copyBatch(to, from, "records", read, func(b Batch) Batch { return b }); err != nil {
			return err
		}
	}
	return nil
}

// readLog returns some bundles of a log of this size, and the tiles that begin with them.
func readLog(log Log, first, end, pruned, size int64) (_ Batch, err error) {
	batch := Batch{Head: Head{Size: end}}
	for ; first < end; first += proof.TileWidth {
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
		if first < pruned {
			break
		}
		records, err := log.Entries(first, min(first+proof.TileWidth, end))
		if err != nil {
			return batch, err
		}
		batch.Records = append(batch.Records, records...)
	}
	return batch, nil
}

func copyAll[Row any](to, from Store, what string, list func(Store, Row) ([]Row, error),
	batch func([]Row) Batch) error {
	var after Row
	for {
		rows, err := copyBatch(to, from, what, func(s Store) ([]Row, error) { return list(s, after) }, batch)
		if err != nil || len(rows) == 0 {
			return err
		}
		after = rows[len(rows)-1]
	}
}

// copyBatch writes what read gives, and requires the copy to give the same.
func copyBatch[T any](to, from Store, what string, read func(Store) (T, error), batch func(T) Batch) (T, error) {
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
