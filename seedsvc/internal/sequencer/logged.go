package sequencer

import (
	"context"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// located is what a table's row says of one hand.
type located struct {
	hand.Logged
	inPage bool // and so has no Steps yet
}

func locate(row *state.Row, n uint64) *located {
	h := &located{hand.Logged{Table: row.Name, Hand: n}, n <= row.Paged()}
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
	if h.Log = r; !h.inPage {
		return &h.Logged, nil
	}
	page := store.Page{Table: h.Table, N: (h.Hand - 1) / state.PageSize}
	if page.Sealed, err = r.cfg.Store.Page(page.Table, page.N); err != nil {
		return nil, r.unreadable(err)
	}
	hands, err := r.sealer.OpenPage(page)
	if err != nil {
		return nil, r.unreadable(err)
	}
	h.Steps = hands[(h.Hand-1)%state.PageSize]
	return &h.Logged, nil
}

func (r *reader) Read(index int64) (hand.Entry, error) {
	texts, err := r.view.tree.Records(index, index+1)
	if err != nil {
		return hand.Entry{}, r.unreadable(err)
	}
	record, err := proof.ParseAnyRecord(texts[0])
	if err != nil {
		return hand.Entry{}, r.Damaged("record %d: %v", index, err)
	}
	return hand.Entry{Index: index, Text: texts[0], Record: record}, nil
}

func (r *reader) Prove(index int64) (proof.Proof, error) {
	path, err := r.view.tree.Prove(index)
	if err != nil {
		return proof.Proof{}, r.unreadable(err)
	}
	return proof.Proof{Index: index, Path: path, Checkpoint: r.view.Checkpoint}, nil
}

func (r *reader) Damaged(format string, args ...any) error {
	return r.unreadable(fmt.Errorf("%w: %s", store.ErrDamaged, fmt.Sprintf(format, args...)))
}
