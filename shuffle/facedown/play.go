package facedown

import (
	"errors"
	"fmt"
)

// A MoveKind is what a move does.
type MoveKind string

// The moves.
const (
	Up   MoveKind = "up"   // turns the next cards from the top face up
	Down MoveKind = "down" // gives the next cards to one seat, or to Nobody
	Show MoveKind = "show" // turns face up a run of positions that are face down
)

// Nobody is the seat of a burnt card or a dealer's hole card.
const Nobody = -1

// A Move takes the positions from First to First+Count−1.
type Move struct {
	Kind  MoveKind
	First int // the caller's choice for Show; Play sets it for Up and Down
	Count int
	Seat  int // for Down, and otherwise 0
}

// FaceUp returns the positions that the moves turn face up, in the order taken.
func FaceUp(moves []Move) []int {
	return positions(moves, func(m Move) bool { return m.Kind == Up || m.Kind == Show })
}

// DealtTo returns the positions that the moves give to a seat, in rising order.
func DealtTo(moves []Move, seat int) []int {
	return positions(moves, func(m Move) bool { return m.Kind == Down && m.Seat == seat })
}

func positions(moves []Move, wanted func(Move) bool) (list []int) {
	for _, move := range moves {
		for i := 0; i < move.Count && wanted(move); i++ {
			list = append(list, move.First+i)
		}
	}
	return list
}

// Play is how far the cards of a dealt hand have come. Game.Deal and Play.Draw are the rules of the moves: the
// appliance obeys them, and the verifier and the audit hold it to them. A Play holds no secret, and is comparable.
type Play struct {
	Game  Game
	Seats int
	Draws int                 // draws 1 to Draws are taken
	Next  int                 // the positions below Next have left the deck
	Down  [maxPieces / 8]byte // bit p%8 of byte p/8 is set while position p is face down
}

// Deal gives each seat its hole cards. It returns the play after that, and the deal as moves.
func (g Game) Deal(seats int) (Play, []Move, error) {
	if err := g.CheckSeats(seats); err != nil {
		return Play{}, nil, err
	}
	p := Play{Game: g, Seats: seats}
	if g.Hole == 0 {
		return p, nil, nil
	}
	moves := make([]Move, seats)
	for seat := range moves {
		moves[seat] = p.giveDown(g.Hole, seat)
	}
	return p, moves, nil
}

// Draw takes the moves of the next draw, all or none. It returns the play after them, and the moves as the record
// has them.
func (p Play) Draw(moves []Move) (Play, []Move, error) {
	if len(moves) < 1 || len(moves) > MaxMoves {
		return p, nil, fmt.Errorf("a draw has 1 to %d moves, not %d", MaxMoves, len(moves))
	}
	after, placed := p, make([]Move, len(moves))
	for i, move := range moves {
		var err error
		if placed[i], err = after.take(move); err != nil {
			return p, nil, fmt.Errorf("move %d: %w", i+1, err)
		}
	}
	after.Draws++
	return after, placed, nil
}

// isDown reports whether a position has been dealt face down, and has not been shown since.
func (p Play) isDown(position int) bool {
	return position >= 0 && position < maxPieces && p.Down[position/8]&(1<<(position%8)) != 0
}

func (p *Play) take(m Move) (Move, error) {
	if m.Count < 1 {
		return m, errors.New("a move has at least one card")
	}
	if left := p.Game.Size() - p.Next; m.Kind != Show && m.Count > left {
		return m, fmt.Errorf("it takes %d cards, and the deck has %d left", m.Count, left)
	}
	switch m.Kind {
	case Up:
		p.Next += m.Count
		return Move{Kind: Up, First: p.Next - m.Count, Count: m.Count}, nil
	case Down:
		if p.Game.Layout != Free {
			return m, fmt.Errorf("the layout %s allows only up and show", p.Game.Layout)
		}
		if m.Seat < Nobody || m.Seat >= p.Seats {
			return m, fmt.Errorf("there is no seat %d among the hand's %d", m.Seat, p.Seats)
		}
		return p.giveDown(m.Count, m.Seat), nil
	case Show:
		return Move{Kind: Show, First: m.First, Count: m.Count}, p.show(m.First, m.Count)
	}
	return m, fmt.Errorf("%.32q is not up, down or show", m.Kind)
}

func (p *Play) giveDown(count, seat int) Move {
	move := Move{Down, p.Next, count, seat}
	for ; p.Next < move.First+count; p.Next++ {
		p.Down[p.Next/8] |= 1 << (p.Next % 8)
	}
	return move
}

func (p *Play) show(first, count int) error {
	for i := range count {
		position := first + i
		if !p.isDown(position) {
			return fmt.Errorf("position %d is not face down, so it cannot be shown", position)
		}
		p.Down[position/8] &^= 1 << (position % 8)
	}
	return nil
}
