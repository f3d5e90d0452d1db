package sequencer

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	rowsInALook = 1024
	// On the box's own disk, a start waits for every open table but only so many rows in all.
	rowsBeforeDealing = 4 * rowsInALook
)

var errRows = fmt.Errorf("%w: a table's row is missing, changed or out of date", store.ErrDamaged)

// A rowCheck adds up the store's rows in order of name, to compare them with the head's digests.
type rowCheck struct {
	openOnly bool
	after    string
	digests  state.Digests // of the rows up to after
	done     bool
}

func (s *Sequencer) addUpSome(c *rowCheck, visit func(store.Table, state.Digest)) error {
	rows, err := s.cfg.Store.List(c.after, c.openOnly, rowsInALook)
	if err != nil {
		return err
	}
	for _, row := range rows {
		// An old row that came twice would cancel itself out, under its own name or one that gives the same sum.
		if row.Name <= c.after || proof.CheckTable(row.Name) != nil {
			return errRows
		}
		sum := s.sealer.Sum(row)
		c.digests.Toggle(sum, row.OpenSince != 0)
		c.after = row.Name
		visit(row, sum)
	}
	c.done = len(rows) == 0
	return s.role.keepUp()
}

// checkRows is part of a load. It may leave idle tables to checkMoreRows.
func (s *Sequencer) checkRows(head *state.Summary) error {
	s.rows.forget()
	s.rowCheck = rowCheck{openOnly: head.RowsSound && !s.rows.idleToo}
	for !s.rowCheck.done {
		if err := s.addUpSome(&s.rowCheck, s.rows.note); err != nil {
			return err
		}
	}
	switch {
	case !s.rowCheck.openOnly:
		head.OpenTables, head.RowsSound = s.rowCheck.digests.OpenTables, true // format 1 has neither
	case s.rowCheck.digests.OpenTables != head.OpenTables:
		return errRows
	default:
		s.rowCheck = rowCheck{}
	}
	for n := 0; n <= rowsBeforeDealing; n += rowsInALook {
		if err := s.goOnChecking(head.Digests); err != nil {
			return err
		}
	}
	return nil
}

func (s *Sequencer) goOnChecking(want state.Digests) error {
	if !s.rowCheck.done {
		if err := s.addUpSome(&s.rowCheck, func(store.Table, state.Digest) {}); err != nil {
			return err
		}
	}
	if s.rowCheck.done && s.rowCheck.digests != want {
		return errRows
	}
	return nil
}

// checkMoreRows runs between batches. Once it has failed, no start deals before it has checked every row.
func (s *Sequencer) checkMoreRows() {
	if s.rowCheck.done || s.View().mode != dealing {
		return
	}
	defer s.nudge()
	if err := s.goOnChecking(s.summary.Digests); err != nil {
		s.summary.RowsSound = false
		_ = s.failed(partStore, errors.Join(err, s.persist(s.newBatch()))) // it is in the view
	}
}

// replace keeps a check under way in step with a write.
func (c *rowCheck) replace(name string, change state.Digests) {
	if name <= c.after {
		c.digests.Add(change)
	}
}
