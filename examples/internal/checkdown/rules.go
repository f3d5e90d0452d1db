// Package checkdown is the smallest game of face-down hold'em: every seat checks on every street, and all show their
// cards. It has a game server's side and the players' side, for the examples to share.
package checkdown

import (
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/player"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

var game = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}

// rules serve both sides: they tell the dealer what to draw, and the players what may be drawn.
func rules(at player.Point) (player.Due, error) {
	seats := at.Terms.Seats
	draws := []facedown.Move{
		{Kind: facedown.Up, Count: 3}, {Kind: facedown.Up, Count: 1}, {Kind: facedown.Up, Count: 1},
		{Kind: facedown.Show, First: 0, Count: seats * game.Hole},
	}
	linesDue := min(len(at.Moves)+1, len(draws)) * seats
	for i, line := range at.History {
		if i >= linesDue || !player.IsAction(line, i%seats) {
			return player.Due{}, fmt.Errorf("line %d is not the action of the seat whose turn it was", i+1)
		}
	}
	switch {
	case len(at.History) < linesDue:
		return player.Due{}, nil
	case len(at.Moves) < len(draws):
		return player.Due{Moves: draws[len(at.Moves):][:1]}, nil
	}
	return player.Due{Over: true}, nil
}
