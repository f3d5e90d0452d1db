// Package dealer holds the rules of a face-down hand, which is protocol version 2: the appliance locks the deck, the
// players cut it, and each card goes only to those who may see it. cards.go is the one place where a card is opened.
package dealer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Parse checks a request's form, and fills in its defaults. A new commit will name the given escrow keys.
func Parse(op *wire.FaceDownOp, escrow []facedown.Key) (hand.Step, error) {
	at := hand.Request{Kind: state.FaceDown, Table: op.Table, Hand: op.Hand, Context: op.Context}
	ofCommit := op.Deck != nil || op.Decks != nil || op.Size != nil || op.Jokers != nil || op.Layout != nil ||
		op.Hole != nil || op.Ref != nil ||
		slices.ContainsFunc(op.Seats, func(s wire.FaceDownSeat) bool { return s.Pledge != nil || s.Key != nil })
	ofDeal := slices.ContainsFunc(op.Seats, func(s wire.FaceDownSeat) bool { return s.Seed != nil })
	ofDraw, ofClose := op.Draw != nil || op.Moves != nil, op.Void != nil || op.Missing != nil
	switch op.Op {
	case wire.Commit:
		if !ofDeal && !ofDraw && !ofClose {
			return parseCommit(at, op, escrow)
		}
	case wire.Deal:
		if !ofCommit && !ofDraw && !ofClose {
			return parseDeal(at, op), nil
		}
	case wire.Draw:
		if !ofCommit && !ofClose && op.Seats == nil {
			return parseDraw(at, op)
		}
	case wire.Close:
		if !ofCommit && !ofDraw && op.Seats == nil {
			return parseClose(at, op)
		}
	case wire.Reveal:
		fallthrough
	default:
		return nil, fmt.Errorf("op must be commit, deal, draw or close, not %.20q", op.Op)
	}
	return nil, fmt.Errorf("this %s has a member of another step: a commit takes the game, ref and each seat's "+
		"pledge and key, a deal each seat's seed, a draw moves, and a close void and missing", op.Op)
}

func parseCommit(at hand.Request, op *wire.FaceDownOp, escrow []facedown.Key) (hand.Step, error) {
	game := facedown.Game{
		Deck: wire.Or(op.Deck, shuffle.Standard), Count: wire.Or(op.Decks, 1), Jokers: wire.Or(op.Jokers, 0),
		Layout: wire.Or(op.Layout, facedown.Flop), Hole: wire.Or(op.Hole, 2),
	}
	if game.Layout == facedown.Free {
		game.Hole = wire.Or(op.Hole, 0)
	}
	if numbers := game.Deck == facedown.Numbers; numbers != (op.Size != nil) || numbers && op.Decks != nil {
		return nil, errors.New("the deck numbers needs size, and any other deck takes decks in its place")
	}
	game.Count = wire.Or(op.Size, game.Count)
	if err := game.CheckSeats(len(op.Seats)); err != nil {
		return nil, err
	}
	if op.Ref != nil {
		if err := proof.CheckRef(*op.Ref); err != nil {
			return nil, err
		}
	}
	tickets := make([]facedown.Ticket, len(op.Seats))
	for i, seat := range op.Seats {
		tickets[i] = seat.Ticket
	}
	return &Commit{Request: at, Game: game, Ref: wire.Or(op.Ref, ""), Tickets: tickets, Escrow: escrow}, nil
}

func parseDeal(at hand.Request, op *wire.FaceDownOp) hand.Step {
	seeds := make([]*shuffle.Seed, len(op.Seats))
	for i, seat := range op.Seats {
		seeds[i] = seat.Seed
	}
	return Deal{at, seeds}
}

func parseDraw(at hand.Request, op *wire.FaceDownOp) (hand.Step, error) {
	if wire.Or(op.Draw, 0) < 1 {
		return nil, errors.New("a draw needs its number, from 1")
	}
	if len(op.Moves) < 1 || len(op.Moves) > facedown.MaxMoves {
		return nil, fmt.Errorf("a draw has 1 to %d moves, not %d", facedown.MaxMoves, len(op.Moves))
	}
	moves := make([]facedown.Move, len(op.Moves))
	for i, m := range op.Moves {
		down, show := m.Move == facedown.Down, m.Move == facedown.Show
		if !down && !show && m.Move != facedown.Up {
			return nil, fmt.Errorf("move %d must be up, down or show, not %.20q", i+1, m.Move)
		}
		if m.Count < 1 || down != (m.Seat != nil) || show != (m.Position != nil) {
			return nil, fmt.Errorf("move %d: every move needs a count from 1, only down has a seat, which it needs "+
				"(-1 is nobody), and only show has a position, which it needs", i+1)
		}
		moves[i] = facedown.Move{Kind: m.Move, First: wire.Or(m.Position, 0), Count: m.Count, Seat: wire.Or(m.Seat, 0)}
	}
	return Draw{at, *op.Draw, moves}, nil
}

func parseClose(at hand.Request, op *wire.FaceDownOp) (hand.Step, error) {
	if len(op.Missing) > 0 && op.Void == nil {
		return nil, errors.New("a close that names missing seats needs a reason in void")
	}
	reason, err := hand.Reason(op.Void)
	return Close{at, reason, op.Missing}, err
}
