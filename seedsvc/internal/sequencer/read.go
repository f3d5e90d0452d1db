package sequencer

import (
	"context"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

// A View is the log as of a released checkpoint. It never changes.
type View struct {
	Checkpoint string // signed

	tree     *tree.Tree
	summary  state.Summary
	loads    int           // Sequencer.loads when it was made
	since    int64         // where the tenure began
	replaced chan struct{} // closed when there is another

	mode mode
	part string // that stopped the dealing
	why  error  // unless it is dealing
}

// idle says why no step is sequenced after this view for now, or returns nil.
func (v *View) idle() error {
	if v.mode == dealing {
		return nil
	}
	return v.why
}

// View returns the latest released view.
func (s *Sequencer) View() *View { return s.released.Load() }

// Checkpoint returns the log's latest, which a standby does not know.
func (s *Sequencer) Checkpoint() (string, error) {
	view := s.View()
	if err := s.role.current(view); err != nil {
		return "", wire.Retry(err)
	}
	return view.Checkpoint, nil
}

// pruned returns the latest minimum index. The store may lack what is below it, whatever an older view says.
func (s *Sequencer) pruned() int64 { return s.View().summary.Pruned }

// VKey returns the log's verifier key.
func (s *Sequencer) VKey() string { return s.key.vkey }

// Tile returns a released tile or entry bundle.
func (s *Sequencer) Tile(tile tlog.Tile) ([]byte, error) {
	view := s.View()
	if err := s.role.current(view); err != nil {
		return nil, wire.Retry(err)
	}
	released := view.tree
	if !released.Has(tile) {
		return nil, wire.NotFound.Errorf("the log has %d records, which do not reach that tile", released.Size())
	}
	gone := func() bool { return tile.L <= 0 && tile.N < s.pruned()/bundleLength }
	if !gone() {
		data, err := released.Read(tile)
		if err == nil {
			return data, nil
		}
		if !gone() { // or else it was pruned during the read
			return nil, s.unreadable(err)
		}
	}
	return nil, wire.Archived.Errorf(
		"the records before %d have left the appliance; read them from its archive", s.pruned())
}

// Tables lists tables in order of name.
func (s *Sequencer) Tables(ctx context.Context, after string, openOnly bool, limit int) ([]state.Ledger, error) {
	rows, _, err := s.readRows(ctx, func() ([]store.Table, int64, error) {
		rows, err := s.cfg.Store.List(after, openOnly, limit)
		if err != nil || !openOnly {
			return rows, 0, err
		}
		// A table that is missing may have been closed by any record in the store.
		head, err := s.cfg.Store.Head()
		return rows, head.Size - 1, err
	})
	ledgers := make([]state.Ledger, len(rows))
	for i, row := range rows {
		ledgers[i] = row.Ledger
	}
	return ledgers, err
}

// Table says where one table stands.
func (s *Sequencer) Table(ctx context.Context, name string) (state.Ledger, error) {
	row, _, err := s.readRow(ctx, name)
	if err != nil {
		return state.Ledger{}, err
	}
	return row.Ledger, nil
}

// Hand finds a hand in the released log.
func (s *Sequencer) Hand(ctx context.Context, at hand.Request) (*hand.Logged, error) {
	row, view, err := s.readRow(ctx, at.Table)
	if err != nil {
		return nil, err
	}
	if err := at.CheckKind(&row.Ledger); err != nil {
		return nil, err
	}
	if next := row.Committed + 1; at.Hand >= next {
		return nil, wire.NotFound.Errorf("table %s has no hand %d; its next hand is %d", at.Table, at.Hand, next)
	}
	return (&reader{Sequencer: s, view: view}).open(locate(row, at.Hand))
}

func (s *Sequencer) readRow(ctx context.Context, name string) (*state.Row, *View, error) {
	rows, view, err := s.readRows(ctx, func() ([]store.Table, int64, error) {
		rows, err := s.cfg.Store.Table(name)
		return rows, 0, err
	})
	if err != nil {
		return nil, nil, err
	}
	if len(rows) != 1 || rows[0].Name != name {
		return nil, nil, wire.NotFound.Errorf("there is no table %s; committing its hand 1 creates it", name)
	}
	return rows[0], view, nil
}

type rowQuery func() (rows []store.Table, latest int64, err error)

// readRows applies the release rule to reads. The store shows a batch before
// it is marked and signed, and may show one that a failed write will take back.
// So rows are held until a view covers them, and the index that read names.
func (s *Sequencer) readRows(ctx context.Context, read rowQuery) ([]*state.Row, *View, error) {
	before := s.View()
	if err := s.role.current(before); err != nil {
		return nil, nil, wire.Retry(err)
	}
	stored, latest, err := read()
	if err != nil {
		return nil, nil, s.unreadable(err)
	}
	if err := s.role.current(s.View()); err != nil { // the read may have reached another server
		return nil, nil, wire.Retry(err)
	}
	rows := make([]*state.Row, len(stored))
	for i := range stored {
		if rows[i], err = s.sealer.OpenRow(stored[i]); err != nil {
			return nil, nil, s.unreadable(err)
		}
		latest = max(latest, rows[i].Latest())
	}
	for view := before; view.loads == before.loads; view = s.View() {
		if latest < view.tree.Size() {
			return rows, view, nil
		}
		if err := view.idle(); err != nil {
			return nil, nil, wire.Retry(err)
		}
		if err := await(ctx, view.replaced); err != nil {
			return nil, nil, err
		}
	}
	// After a recovery, the rows' indexes may belong to other records.
	return nil, nil, wire.Retry(errors.New("the appliance recovered from a fault during the read"))
}

// unreadable reports a failed read. Dealing goes on, since it never builds on
// what it could not authenticate.
func (s *Sequencer) unreadable(err error) error {
	s.cfg.Metrics.Failures.WithLabelValues(partStore).Inc()
	s.cfg.Logger.Error("cannot read the store", "cause", err)
	return wire.Unavailable.Errorf("store trouble: %v; tell the appliance's operator", err)
}
