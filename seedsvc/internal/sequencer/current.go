package sequencer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// keptBytes bounds each of two generations of rows in memory. One holds 4,096 tables of six face-down seats.
const keptBytes = 8 << 20

// A table is a row, with what is known of its copy in the store.
type table struct {
	*state.Row
	sum     state.Digest // zero for a new table
	open    bool
	size    int   // as counted against keptBytes
	changed bool  // by the batch under way
	err     error // why it could not be read
}

// currentRows gives the writer only each table's current row. An older one is sealed just as well, and whoever
// can write to the store could put it back, or hide a table, to have a hand dealt or committed twice.
// So a row that is no longer in memory is read back only if it has the sum that was noted for it.
type currentRows struct {
	store  store.Store
	sealer *state.Sealer
	// Tables with no open hand have no card to deal, and are noted only in a shared
	// database. On the box's own disk they cost no memory.
	idleToo bool
	sums    map[string]state.Digest

	newer, older map[string]*table // the rows that were written last
	newerBytes   int
}

// forget comes before each load, since a failed batch has changed the rows in memory.
func (c *currentRows) forget() {
	c.sums, c.newer, c.older, c.newerBytes = map[string]state.Digest{}, map[string]*table{}, nil, 0
}

func (c *currentRows) covers(row store.Table) bool { return c.idleToo || row.OpenSince != 0 }

func (c *currentRows) note(row store.Table, sum state.Digest) {
	if c.covers(row) {
		c.sums[row.Name] = sum
	} else {
		delete(c.sums, row.Name)
	}
}

// keep takes a table that is being written as row.
func (c *currentRows) keep(t *table, row store.Table, sum state.Digest) {
	c.note(row, sum)
	t.sum, t.open, t.changed = sum, row.OpenSince != 0, false
	if c.newer[row.Name] == t {
		c.newerBytes -= t.size
	}
	const overhead = 512
	t.size = overhead + len(row.Sealed)
	if c.newerBytes += t.size; c.newerBytes > keptBytes {
		c.newer, c.older, c.newerBytes = map[string]*table{}, c.newer, t.size
	}
	c.newer[row.Name] = t
}

// read fills in the tables. One whose row is wrong or missing gets an error, which stops that table alone.
func (c *currentRows) read(tables map[string]*table) error {
	var names []string
	for name := range tables {
		t := c.newer[name]
		if t == nil {
			t = c.older[name]
		}
		if tables[name] = t; t == nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	rows, err := c.store.TablesToChange(names)
	if err != nil {
		return err
	}
	found := make(map[string]store.Table, len(rows))
	for _, row := range rows {
		found[row.Name] = row
	}
	for _, name := range names {
		row, stored := found[name]
		tables[name] = c.open(name, row, stored)
	}
	return nil
}

func (c *currentRows) open(name string, row store.Table, stored bool) *table {
	want, noted := c.sums[name]
	if !stored && !noted {
		name = strings.Clone(name) // or the row would keep the request's whole line in memory
		return &table{Row: &state.Row{Ledger: state.Ledger{Name: name}}}
	}
	t := &table{sum: c.sealer.Sum(row), open: row.OpenSince != 0}
	if (noted || c.covers(row)) && t.sum != want {
		t.err = fmt.Errorf("%w: the row of table %s is missing, changed or out of date", store.ErrDamaged, name)
	} else {
		t.Row, t.err = c.sealer.OpenRow(row)
	}
	return t
}
