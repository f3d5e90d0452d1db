package sequencer

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// located is what a table's row says of one hand.
type located struct {
	hand.Logged
	closed bool
	inPage bool        // and so has no Steps yet
	oldest state.Steps // of the hands in the row
}

func locate(row *state.Row, n uint64) *located {
	h := &located{hand.Logged{Table: row.Name, Hand: n}, n <= row.Closed, n <= row.Paged(), row.Recent[0]}
	if !h.inPage {
		h.Steps = *row.StepsOf(n)
	}
	if n > row.Closed {
		h.Seed = new(row.Secrets[n-row.Closed-1].Seed)
	} else if n == row.Closed {
		h.Seed = new(row.PrevSeed)
	}
	if n == row.Closed+1 {
		h.PrevSeed = new(row.PrevSeed)
	}
	return h
}

// A reader is a hand.Log: it reads only what its view holds, and checks that against the tree.
type reader struct {
	*Sequencer
	view *View
	of   *located // nil for steps that were just taken
}

func (r *reader) repeat(ctx context.Context, client Client, step hand.Step, past *located) (hand.Answer, error) {
	if err := client.Reads.Acquire(ctx, 1); err != nil {
		return hand.Answer{}, wire.Retry(err)
	}
	defer client.Reads.Release(1)
	logged, err := r.open(past)
	if err != nil {
		return hand.Answer{}, err
	}
	return step.Repeat(logged)
}

func (r *reader) open(h *located) (_ *hand.Logged, err error) {
	if h.inPage {
		if h.Steps, err = r.fromPage(h); err != nil {
			return nil, r.unreadable(err)
		}
	}
	own := &reader{r.Sequencer, r.view, h}
	if err := own.archived(); err != nil {
		return nil, err
	}
	h.Log = own
	return &h.Logged, nil
}

// fromPage returns a hand's steps. For a page that was pruned, it returns those of a later
// hand that is archived too: hands close in order, so that shows that the page is not just lost.
func (r *reader) fromPage(h *located) (none state.Steps, _ error) {
	wanted, later := store.Page{Table: h.Table, N: (h.Hand - 1) / state.PageSize}, h.oldest
	pages, err := r.cfg.Store.Pages(wanted, 1)
	if err != nil {
		return none, err
	}
	if len(pages) == 1 && pages[0].Table == h.Table && pages[0].N >= wanted.N {
		hands, err := r.sealer.OpenPage(pages[0])
		if err != nil {
			return none, err
		}
		if later = hands[0]; pages[0].N == wanted.N {
			return hands[(h.Hand-1)%state.PageSize], nil
		}
	}
	if later.Last >= r.pruned() {
		return none, fmt.Errorf("%w: page %d of table %s is missing", store.ErrDamaged, wanted.N, h.Table)
	}
	return later, nil
}

func (r *reader) Read(index int64) (hand.Entry, error) {
	text, err := fromStore(r, index, func() ([]byte, error) {
		texts, err := r.view.tree.Records(index, index+1)
		return slices.Concat(texts...), err
	}, func() ([]byte, error) {
		text, _, err := r.view.tree.Kept(index)
		return text, err
	})
	if err != nil {
		return hand.Entry{}, err
	}
	record, err := proof.ParseAnyRecord(text)
	if err != nil {
		return hand.Entry{}, r.Damaged("record %d: %v", index, err)
	}
	return hand.Entry{Index: index, Text: text, Record: record}, nil
}

func (r *reader) Prove(index int64, buffer tlog.RecordProof) (proof.Proof, error) {
	path, err := fromStore(r, index, func() (tlog.RecordProof, error) {
		return r.view.tree.Prove(index, buffer)
	}, func() (tlog.RecordProof, error) {
		_, path, err := r.view.tree.Kept(index)
		return path, err
	})
	return proof.Proof{Index: index, Path: path, Checkpoint: r.view.Checkpoint}, err
}

// fromStore looks for a record in its bundle, or below the minimum index among the kept ones.
// That index may rise at any moment, and may take the whole hand with it.
func fromStore[T any](r *reader, index int64, inBundle, kept func() (T, error)) (found T, err error) {
	if index >= r.pruned() {
		if found, err = inBundle(); err == nil {
			return found, nil
		}
	}
	if index < r.pruned() {
		if found, err = kept(); err == nil {
			return found, nil
		}
	}
	if archived := r.archived(); archived != nil {
		return found, archived
	}
	return found, r.unreadable(err)
}

// archived refuses a hand whose close is pruned.
func (r *reader) archived() error {
	if h := r.of; h != nil && h.closed && h.Steps.Last < r.pruned() {
		return wire.Archived.Errorf("hand %d of table %s has closed, and its records have left the appliance; "+
			"`cutcard find` gets them from the archive", h.Hand, h.Table)
	}
	return nil
}

func (r *reader) Damaged(format string, args ...any) error {
	return r.unreadable(fmt.Errorf("%w: %s", store.ErrDamaged, fmt.Sprintf(format, args...)))
}
