package client

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
)

// A Step is one step of a hand, for Client.Do.
type Step struct {
	hand   *Hand
	kind   wire.Kind
	params wire.Params
}

// Commit fixes a hand's seed and game.
func Commit(hand *Hand, game shuffle.Game) Step {
	return Step{hand, wire.Commit, wire.Params{Deck: &game.Deck, Decks: &game.Decks, Layout: &game.Layout}}
}

// Deal logs a hand's seats and releases its deck. It takes each seat's seed in
// order from the small blind, and "" for a seat that gave none.
func Deal(hand *Hand, playerSeeds ...string) Step {
	seats := make([]wire.Seat, len(playerSeeds))
	for i, seed := range playerSeeds {
		if seed != "" {
			seats[i].Seed = &seed
		}
	}
	return Step{hand, wire.Deal, wire.Params{Seats: seats}}
}

// Reveal closes a hand as played, and makes its seed public.
func Reveal(hand *Hand) Step { return Step{hand: hand, kind: wire.Reveal} }

// Void closes a hand unplayed, whether or not it was dealt, and makes its seed
// public. The reason is 1 to 32 of a-z, 0-9 and -.
func Void(hand *Hand, reason string) Step { return Step{hand, wire.Reveal, wire.Params{Void: &reason}} }

// WithContext logs a hash of the game server's choosing with the step.
func (s Step) WithContext(hash shuffle.Hash) Step {
	s.params.Context = &hash
	return s
}

func (s Step) encode() ([]byte, error) {
	if err := s.hand.checkReuse(); err != nil {
		return nil, err
	}
	op, err := json.Marshal(&wire.Op{Op: s.kind, Table: s.hand.Table, Hand: s.hand.Number, Params: s.params})
	if err != nil {
		return nil, &Error{string(wire.BadRequest), "a seed or a name is not valid UTF-8"}
	}
	return op, nil
}

func (Step) refused(reply *wire.Reply) *wire.Error { return reply.Error }

func (s Step) failed(err error) error {
	return fmt.Errorf("%s hand %d of table %s: %w", s.kind, s.hand.Number, s.hand.Table, err)
}
