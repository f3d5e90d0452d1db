package sequencer

import (
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Dealt returns the result of the hand's deal again, if it had one.
func (h *Hand) Dealt() (Result, bool) {
	return Result{Entry: h.Deal, Game: h.Commit.Record.(*proof.Commit).Game, DeckSeed: h.deckSeed}, h.Deal.Record != nil
}

// Repeat answers an op that got ErrPast: with the logged record if the op is the
// same in every parameter, and otherwise with a conflict.
func (h *Hand) Repeat(op *Op) Result {
	result, dealt := h.Dealt()
	switch {
	case op.Kind == wire.Commit:
		result = Result{Entry: h.Commit}
	case op.Kind == wire.Reveal:
		result = Result{Entry: h.Reveal}
	case !dealt:
		return Result{Err: wire.OutOfOrder.Errorf("table %s: hand %d closed without a deal; go on with the next hand", op.Table, op.Hand)}
	}
	if other := difference(op, result.Record); other != "" {
		return Result{Err: wire.Conflict.Errorf("table %s: hand %d already had its %s, with %s; repeat that request exactly, or GET the hand to see it",
			op.Table, op.Hand, op.Kind, other)}
	}
	return result
}

func difference(op *Op, logged proof.Record) string {
	var context *shuffle.Hash
	switch r := logged.(type) {
	case *proof.Commit:
		if context = r.Context; r.Game != op.Game {
			return "another game"
		}
	case *proof.Deal:
		if context = r.Context; len(r.Seats) != len(op.Seats) || !slices.Equal(r.Seats, seatHashes(r.SeedHash, op.Seats)) {
			return "other seats"
		}
	case *proof.Reveal:
		if context = r.Context; r.Reason != op.Void {
			return "another outcome or reason"
		}
	default:
		return "a record that cannot be found"
	}
	if (context == nil) != (op.Context == nil) || context != nil && *context != *op.Context {
		return "another context"
	}
	return ""
}
