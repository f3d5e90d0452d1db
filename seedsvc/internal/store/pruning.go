package store

import "github.com/cutcard/cutcard/shuffle/proof"

// A Pruning is the part of a batch that gives space back. What it deletes need not exist.
type Pruning struct {
	// From and Before are multiples of a bundle's length. The records between them are
	// deleted, with their tiles of leaves. Higher tiles stay: they take a byte for 8 records.
	From, Before int64
	Pages        []Page // to delete, by table and number
	Keep         []Kept
	Unkeep       []int64 // by index
}

// A Kept record outlasts its bundle.
type Kept struct {
	Index  int64
	Proven []byte // the hashes that lead to its bundle's root, and then the record
}

// Empty reports whether there is nothing to do.
func (p Pruning) Empty() bool {
	return p.From == p.Before && len(p.Pages)+len(p.Keep)+len(p.Unkeep) == 0
}

// First implements Log. It goes by the tiles, since PostgreSQL would step over every deleted run
// that is not yet vacuumed. Without a tile of leaves, there is only the last bundle.
func (r Reads) First() (index int64, err error) {
	err = r.Query.Row([]any{&index}, `SELECT coalesce(
		(SELECT min(n) FROM tiles WHERE level = 0) * 256, (SELECT max(first) FROM runs), 0)`)
	return index - index%proof.TileWidth, err
}

// Kept implements Log.
func (r Reads) Kept(from int64, limit int) ([]Kept, error) {
	columns := func(k *Kept) []any { return []any{&k.Index, &k.Proven} }
	return rows(r.Query, columns, "SELECT n, proven FROM kept WHERE n >= $1 ORDER BY n LIMIT $2", from, limit)
}
