package sequencer

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A View is the log as of a released checkpoint. It never changes.
type View struct {
	Checkpoint string // signed

	tree     *tree.Tree
	head     state.Head
	loads    int           // Sequencer.loads when it was made
	trouble  *fault        // why there may be no later view for a while
	replaced chan struct{} // closed when there is another
}

// View returns the latest released view.
func (s *Sequencer) View() *View { return s.released.Load() }

// Checkpoint returns the log's latest, which a standby does not know.
func (s *Sequencer) Checkpoint() (string, error) {
	view := s.View()
	if err := s.current(view); err != nil {
		return "", unavailable(err)
	}
	return view.Checkpoint, nil
}

// VKey returns the log's verifier key.
func (s *Sequencer) VKey() string { return s.key.vkey }

// Prove places a record under a view's checkpoint.
func (s *Sequencer) Prove(view *View, index int64) (proof.Proof, error) {
	path, err := view.tree.Prove(index)
	if err != nil {
		return proof.Proof{}, s.unreadable(err)
	}
	return proof.Proof{Index: index, Path: path, Checkpoint: view.Checkpoint}, nil
}

// Tile returns a released tile or entry bundle.
func (s *Sequencer) Tile(tile tlog.Tile) ([]byte, error) {
	view := s.View()
	if err := s.current(view); err != nil {
		return nil, unavailable(err)
	}
	released := view.tree
	if !released.Has(tile) {
		return nil, wire.NotFound.Errorf("the log has %d records, which do not reach that tile", released.Size())
	}
	data, err := released.Read(tile)
	if err != nil {
		return nil, s.unreadable(err)
	}
	return data, nil
}

// A NamedTable is a table's released state. It holds unrevealed seeds.
type NamedTable struct {
	Name string
	*state.Table
}

// Tables lists tables in order of name.
func (s *Sequencer) Tables(ctx context.Context, after string, openOnly bool, limit int) ([]NamedTable, error) {
	tables, _, err := s.readTables(ctx, func() ([]store.Table, int64, error) {
		rows, err := s.cfg.Store.List(after, openOnly, limit)
		if err != nil || !openOnly {
			return rows, 0, err
		}
		// A table that is missing may have been closed by any record in the store.
		head, err := s.cfg.Store.Head()
		return rows, head.Size - 1, err
	})
	return tables, err
}

// Table returns one table, and a view that holds all of its records.
func (s *Sequencer) Table(ctx context.Context, name string) (NamedTable, *View, error) {
	tables, view, err := s.readTables(ctx, func() ([]store.Table, int64, error) {
		rows, err := s.cfg.Store.Table(name)
		return rows, 0, err
	})
	if err != nil {
		return NamedTable{}, nil, err
	}
	if len(tables) != 1 || tables[0].Name != name {
		return NamedTable{}, nil, wire.NotFound.Errorf("there is no table %s; committing its hand 1 creates it", name)
	}
	return tables[0], view, nil
}

// readTables applies the release rule to reads. The store shows a batch before
// it is marked and signed, and may show one that a failed write will take back.
// So rows are held until a view covers them, and the index that read names.
func (s *Sequencer) readTables(ctx context.Context, read func() ([]store.Table, int64, error)) ([]NamedTable, *View, error) {
	before := s.View()
	if err := s.current(before); err != nil {
		return nil, nil, unavailable(err)
	}
	rows, latest, err := read()
	if err != nil {
		return nil, nil, s.unreadable(err)
	}
	if err := s.current(s.View()); err != nil { // the read may have reached another server
		return nil, nil, unavailable(err)
	}
	tables := make([]NamedTable, len(rows))
	for i, row := range rows {
		table, err := s.sealer.OpenTable(row)
		if err != nil {
			return nil, nil, s.unreadable(err)
		}
		tables[i], latest = NamedTable{row.Name, table}, max(latest, table.Latest())
	}
	for view := before; view.loads == before.loads; view = s.View() {
		if latest < view.tree.Size() {
			return tables, view, nil
		}
		if view.trouble != nil {
			return nil, nil, unavailable(view.trouble)
		}
		if err := await(ctx, view.replaced); err != nil {
			return nil, nil, err
		}
	}
	// After a recovery, the rows' indexes may belong to other records.
	return nil, nil, unavailable(errors.New("the appliance recovered from a fault during the read"))
}

// A Hand is the released steps of a hand. One not taken has no Record.
type Hand struct {
	Commit, Deal, Reveal Entry
	View                 *View

	deckSeed shuffle.Seed
}

// Hand reads a hand from the log.
func (s *Sequencer) Hand(ctx context.Context, name string, n uint64) (*Hand, error) {
	table, view, err := s.Table(ctx, name)
	if err != nil {
		return nil, err
	}
	if n > table.Committed {
		return nil, wire.NotFound.Errorf("table %s has no hand %d; its next hand is %d", name, n, table.Committed+1)
	}
	hand, err := s.readHand(view, table, n)
	if err != nil {
		return nil, s.unreadable(fmt.Errorf("table %s, hand %d: %w", name, n, err))
	}
	return hand, nil
}

func (s *Sequencer) readHand(view *View, table NamedTable, n uint64) (*Hand, error) {
	steps, err := s.stepsOf(table, n)
	if err != nil {
		return nil, err
	}
	h := &Hand{View: view}
	commit, errCommit := readEntry[*proof.Commit](view, steps.Commit, &h.Commit)
	deal, errDeal := readEntry[*proof.Deal](view, steps.Deal, &h.Deal)
	reveal, errReveal := readEntry[*proof.Reveal](view, steps.Reveal, &h.Reveal)
	if err := errors.Join(errCommit, errDeal, errReveal); err != nil {
		return nil, err
	}
	ours := func(step proof.Step) bool { return step.Table == table.Name && step.Hand == n }
	if commit == nil || !ours(commit.Step) || deal != nil && !ours(deal.Step) || reveal != nil && !ours(reveal.Step) {
		return nil, fmt.Errorf("%w: its index points to another hand", store.ErrDamaged)
	}
	switch {
	case deal != nil && reveal != nil:
		h.deckSeed = shuffle.DeckSeed(reveal.ServerSeed, reveal.PrevSeed, deal.Seats)
	case deal != nil && n == table.Closed+1 && table.Open[0].Seed.Hash() == deal.SeedHash:
		h.deckSeed = shuffle.DeckSeed(table.Open[0].Seed, table.PrevSeed, deal.Seats)
	case deal != nil:
		return nil, fmt.Errorf("%w: its seed is not the committed one", store.ErrDamaged)
	}
	return h, nil
}

func (s *Sequencer) stepsOf(table NamedTable, n uint64) (steps state.Steps, err error) {
	if n > table.Paged() {
		return *table.StepsOf(n), nil
	}
	page := store.Page{Table: table.Name, N: (n - 1) / state.PageSize}
	if page.Sealed, err = s.cfg.Store.Page(page.Table, page.N); err != nil {
		return steps, err
	}
	hands, err := s.sealer.OpenPage(page)
	if err != nil {
		return steps, err
	}
	return hands[(n-1)%state.PageSize], nil
}

// readEntry returns nil for index 0, a step not taken.
func readEntry[R proof.Record](view *View, index int64, entry *Entry) (none R, err error) {
	if index == 0 {
		return none, nil
	}
	texts, err := view.tree.Records(index, index+1)
	if err != nil {
		return none, err
	}
	record, err := proof.ParseRecord(texts[0])
	wanted, ok := record.(R)
	if err != nil || !ok {
		return none, fmt.Errorf("%w: its index points to another kind of record", store.ErrDamaged)
	}
	*entry = Entry{index, texts[0], record}
	return wanted, nil
}

// unreadable reports a failed read. Dealing goes on, since it never builds on
// what it could not authenticate.
func (s *Sequencer) unreadable(err error) error {
	s.cfg.Metrics.Failures.WithLabelValues("store").Inc()
	s.cfg.Logger.Error("cannot read the store", "cause", err)
	return wire.Unavailable.Errorf("store trouble: %v; tell the appliance's operator", err)
}
