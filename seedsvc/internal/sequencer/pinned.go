package sequencer

import (
	"crypto/sha256"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A pinnedStore gives the writer only each table's current row. An older one is
// sealed just as well, and whoever can write to the store could put it back, or
// hide a table, to have a hand dealt or committed twice. The head's digest shows
// that only at the next load.
type pinnedStore struct {
	store.Store
	pins map[string]pin
	// Tables with no open hand hold no secret, and are pinned only in a shared
	// database. On the box's own disk they cost no memory.
	idleToo bool
}

func (p *pinnedStore) covers(row store.Table) bool { return p.idleToo || row.OpenSince != 0 }

func (p *pinnedStore) pin(row store.Table) {
	if p.covers(row) {
		p.pins[row.Name] = pinOf(row)
	} else {
		delete(p.pins, row.Name)
	}
}

type pin struct {
	openSince int64
	sealed    [sha256.Size]byte
}

func pinOf(row store.Table) pin { return pin{row.OpenSince, sha256.Sum256(row.Sealed)} }

func (p *pinnedStore) Append(batch store.Batch) error {
	for _, row := range batch.Tables { // after an error, load pins all afresh
		p.pin(row)
	}
	return p.Store.Append(batch)
}

// TablesToChange puts a row that cannot be opened in the place of each wrong or
// missing one, which stops that table alone.
func (p *pinnedStore) TablesToChange(names []string) ([]store.Table, error) {
	rows, err := p.Store.TablesToChange(names)
	if err != nil {
		return nil, err
	}
	found := make(map[string]store.Table, len(rows))
	for _, row := range rows {
		found[row.Name] = row
	}
	rows = rows[:0]
	for _, name := range names {
		row, stored := found[name]
		switch pinned, exists := p.pins[name]; {
		case stored && exists && pinOf(row) == pinned, stored && !exists && !p.covers(row):
			rows = append(rows, row)
		case stored || exists:
			rows = append(rows, store.Table{Name: name})
		}
	}
	return rows, nil
}
