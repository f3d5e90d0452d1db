package sequencer

import (
	"crypto/sha256"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// currentRows gives the writer only each table's current row. An older one is
// sealed just as well, and whoever can write to the store could put it back, or
// hide a table, to have a hand dealt or committed twice. The summary's digest
// shows that only at the next load.
type currentRows struct {
	store  store.Store
	prints map[string]fingerprint
	// Tables with no open hand have no card to deal, and are noted only in a shared
	// database. On the box's own disk they cost no memory.
	idleToo bool
}

type fingerprint struct {
	openSince int64
	sealed    [sha256.Size]byte
}

func fingerprintOf(row store.Table) fingerprint {
	return fingerprint{row.OpenSince, sha256.Sum256(row.Sealed)}
}

func (c *currentRows) covers(row store.Table) bool { return c.idleToo || row.OpenSince != 0 }

func (c *currentRows) note(rows ...store.Table) {
	for _, row := range rows {
		if c.covers(row) {
			c.prints[row.Name] = fingerprintOf(row)
		} else {
			delete(c.prints, row.Name)
		}
	}
}

// read puts a row that cannot be opened in the place of each wrong or missing one, which stops that table alone.
func (c *currentRows) read(names []string) (map[string]store.Table, error) {
	rows, err := c.store.TablesToChange(names)
	if err != nil {
		return nil, err
	}
	found := make(map[string]store.Table, len(rows))
	for _, row := range rows {
		found[row.Name] = row
	}
	for _, name := range names {
		row, stored := found[name]
		want, noted := c.prints[name]
		if noted && (!stored || fingerprintOf(row) != want) || !noted && stored && c.covers(row) {
			found[name] = store.Table{Name: name}
		}
	}
	return found, nil
}
