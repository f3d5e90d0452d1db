package client

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDownStep is one step of a face-down hand, for Client.DoFaceDown.
type FaceDownStep struct {
	hand *FaceDownHand
	op   wire.FaceDownOp
	// says reports whether a record is this step, as it was asked for.
	says func(proof.Record) bool
}

// Commit locks the deck, and fixes the game and each seat's ticket. The setup is the game's own text of who sits
// where, the button and the stakes, and its hash is logged.
func (h *FaceDownHand) Commit(game facedown.Game, setup string, seats ...facedown.Ticket) FaceDownStep {
	op := newOp(wire.Commit, wire.FaceDownParams{
		Deck: &game.Deck, Decks: &game.Count, Jokers: &game.Jokers, Layout: &game.Layout, Hole: &game.Hole,
		Seats: make([]wire.FaceDownSeat, len(seats)), Context: hashOf(setup),
	})
	if game.Deck == facedown.Numbers {
		op.Decks, op.Size = nil, &game.Count
	}
	for i, ticket := range seats {
		op.Seats[i].Ticket = ticket
	}
	sameTicket := func(a facedown.Ticket, b wire.FaceDownSeat) bool {
		return equal(a.Pledge, b.Pledge) && equal(a.Key, b.Key)
	}
	return FaceDownStep{h, op, func(record proof.Record) bool {
		commit, ok := record.(*proof.FaceDownCommit)
		return ok && commit.Game == game && slices.EqualFunc(commit.Seats, op.Seats, sameTicket)
	}}
}

// WithRef gives a commit the game's own name for the hand, which is spelled like a table's.
func (s FaceDownStep) WithRef(ref string) FaceDownStep {
	if s.op.Ref = &ref; ref == "" {
		s.op.Ref = nil
	}
	return s
}

// Deal cuts the deck and deals the hole cards. It takes each seat's seed in order, and nil for a seat that gave no
// pledge. If a pledged seed does not come, call Void.
func (h *FaceDownHand) Deal(seeds ...*shuffle.Seed) FaceDownStep {
	op := newOp(wire.Deal, wire.FaceDownParams{Seats: make([]wire.FaceDownSeat, len(seeds))})
	for i, seed := range seeds {
		op.Seats[i].Seed = seed
	}
	sameSeed := func(a *shuffle.Seed, b wire.FaceDownSeat) bool { return equal(a, b.Seed) }
	return FaceDownStep{h, op, func(record proof.Record) bool {
		deal, ok := record.(*proof.FaceDownDeal)
		return ok && slices.EqualFunc(deal.Seeds, op.Seats, sameSeed)
	}}
}

// Draw takes some moves as the hand's draw with that number, counted from 1. The history is all that the game has
// said in public so far, in whole lines, and its hash is logged. Only a facedown.Show needs its First.
func (h *FaceDownHand) Draw(number int, history string, moves ...facedown.Move) FaceDownStep {
	op := newOp(wire.Draw, wire.FaceDownParams{Moves: make([]wire.Move, len(moves)), Context: hashOf(history)})
	op.Draw = &number
	for i, move := range moves {
		op.Moves[i] = moveToWire(move)
	}
	sameMove := func(logged facedown.Move, b wire.Move) bool {
		a := moveToWire(logged)
		return a.Move == b.Move && a.Count == b.Count && equal(a.Seat, b.Seat) && equal(a.Position, b.Position)
	}
	return FaceDownStep{h, op, func(record proof.Record) bool {
		draw, ok := record.(*proof.Draw)
		return ok && draw.Number == number && slices.EqualFunc(draw.Moves, op.Moves, sameMove)
	}}
}

func moveToWire(move facedown.Move) wire.Move {
	asked := wire.Move{Move: move.Kind, Count: move.Count}
	if move.Kind == facedown.Down {
		asked.Seat = &move.Seat
	}
	if move.Kind == facedown.Show {
		asked.Position = &move.First
	}
	return asked
}

// Close ends the hand as played, and logs the hash of its whole history.
func (h *FaceDownHand) Close(history string) FaceDownStep { return h.end(history, nil, nil) }

// Void ends the hand unplayed. The reason is 1 to 32 of a-z, 0-9 and -. Before the deal, missing names the seats
// whose seeds did not come, in rising order.
func (h *FaceDownHand) Void(history, reason string, missing ...int) FaceDownStep {
	return h.end(history, &reason, missing)
}

func (h *FaceDownHand) end(history string, void *string, missing []int) FaceDownStep {
	op := newOp(wire.Close, wire.FaceDownParams{Void: void, Missing: missing, Context: hashOf(history)})
	return FaceDownStep{h, op, func(record proof.Record) bool {
		end, ok := record.(*proof.Close)
		return ok && slices.Equal(end.Missing, missing) && (void == nil && end.Reason == "" || equal(void, &end.Reason))
	}}
}

func newOp(kind wire.Kind, params wire.FaceDownParams) wire.FaceDownOp {
	return wire.FaceDownOp{Op: kind, FaceDownParams: params}
}

func hashOf(text string) *shuffle.Hash { return new(shuffle.Hash(sha256.Sum256([]byte(text)))) }

// matches checks that the log holds the step as it was asked for.
func (s FaceDownStep) matches(logged proof.FaceDownStep) error {
	commit, isCommit := logged.Record.(*proof.FaceDownCommit)
	otherRef := isCommit && commit.Ref != wire.Or(s.op.Ref, "")
	if !s.says(logged.Record) || !equal(logged.Context, s.op.Context) || otherRef {
		return unverified("the log holds the %s with other parameters", s.op.Op)
	}
	return nil
}

func (s FaceDownStep) encode() ([]byte, error) {
	if err := s.hand.checkReuse(); err != nil {
		return nil, err
	}
	s.op.Table, s.op.Hand = s.hand.Table, s.hand.Number
	op, err := json.Marshal(&s.op)
	if err != nil {
		return nil, refusal(wire.BadRequest.Errorf("a name is not valid UTF-8"))
	}
	return op, nil
}

func (FaceDownStep) refused(reply *wire.FaceDownReply) *wire.Error { return reply.Error }

func (s FaceDownStep) failed(err error) error {
	return fmt.Errorf("%s hand %d of table %s: %w", s.op.Op, s.hand.Number, s.hand.Table, err)
}
