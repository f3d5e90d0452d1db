// Package revealed holds the rules of a revealed hand, which is protocol version 1:
// the game server gets the deck at the deal, and everyone the seed at the reveal.
package revealed

import (
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
)

// Parse checks a request, and fills in its defaults.
func Parse(op *wire.Op) (hand.Step, error) {
	at := hand.Request{Kind: state.Revealed, Table: op.Table, Hand: op.Hand, Context: op.Context}
	hasGame := op.Deck != nil || op.Decks != nil || op.Layout != nil
	switch op.Op {
	case wire.Commit:
		if op.Seats == nil && op.Void == nil {
			game := shuffle.Game{
				Deck: wire.Or(op.Deck, shuffle.Standard), Decks: wire.Or(op.Decks, 1),
				Layout: wire.Or(op.Layout, shuffle.Holdem),
			}
			return &Commit{Request: at, Game: game}, game.Check()
		}
	case wire.Deal:
		if !hasGame && op.Void == nil {
			seeds, err := playerSeeds(op.Seats)
			return Deal{at, seeds}, err
		}
	case wire.Reveal:
		if !hasGame && op.Seats == nil {
			reason, err := hand.Reason(op.Void)
			return Reveal{at, reason}, err
		}
	case wire.Draw, wire.Close:
		fallthrough
	default:
		return nil, fmt.Errorf("op must be commit, deal or reveal, not %.20q", op.Op)
	}
	return nil, fmt.Errorf("this %s has a member of another step: "+
		"a commit takes deck, decks and layout, a deal seats, and a reveal void", op.Op)
}

func playerSeeds(seats []wire.Seat) ([]string, error) {
	seeds := make([]string, len(seats))
	for i, seat := range seats {
		seeds[i] = wire.Or(seat.Seed, "")
		if seat.Seed != nil && (seeds[i] == "" || len(seeds[i]) > wire.MaxPlayerSeed) {
			return nil, fmt.Errorf("the seed of seat %d has %d bytes, and must have 1 to %d; "+
				"leave it out for a seat that gave none", i, len(seeds[i]), wire.MaxPlayerSeed)
		}
	}
	return seeds, nil
}
