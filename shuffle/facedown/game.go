// Package facedown holds the cards of a face-down hand, which is version 2 of Cutcard's protocol. The appliance
// shuffles and locks a [Deck], the players' seeds make the [Cut], and each card that a [Move] gives out comes as an
// [Opening], which anyone can check against the [Locks].
//
// The package is deterministic. Package envelope encrypts openings, and package proof has the records.
package facedown

import (
	"fmt"
	"strconv"

	"github.com/cutcard/cutcard/shuffle"
)

// Numbers is a deck of the pieces 0, 1, 2 and so on, for seat draws, keno, tiles and decks of a game's own.
const Numbers shuffle.Deck = "numbers"

// A Layout says which moves a game allows.
type Layout string

// The layouts of a face-down hand.
const (
	Flop Layout = "flop" // hold'em and Omaha: nothing is dealt face down after the hole cards
	Free Layout = "free" // stud, draw and shoes: any move
)

// The limits of a hand.
const (
	MaxSeats = 64
	MaxMoves = 64 // in one draw

	maxPieces  = 512
	maxDecks   = 8
	maxJokers  = 16
	boardCards = 5
)

// A Game is the deck and the layout that a commit fixes.
type Game struct {
	Deck   shuffle.Deck `json:"deck"`
	Count  int          `json:"count"` // how many decks, or how many numbers
	Jokers int          `json:"jokers"`
	Layout Layout       `json:"layout"`
	Hole   int          `json:"hole"` // the cards that the deal gives each seat
}

// cardNames has the names of one of each deck, in unshuffled order.
var cardNames = map[shuffle.Deck][]string{
	shuffle.Standard: namesOf(shuffle.Standard),
	shuffle.Spanish:  namesOf(shuffle.Spanish),
	shuffle.Short:    namesOf(shuffle.Short),
}

func namesOf(deck shuffle.Deck) (names []string) {
	cards, _ := shuffle.Game{Deck: deck, Decks: 1, Layout: shuffle.Shoe}.Unshuffled() // it knows its own decks
	for _, card := range cards {
		names = append(names, card.String())
	}
	return names
}

// Check reports whether the game's parts go together. A deck or layout that this version does not know gives
// shuffle.ErrUnknownGame, whatever else is wrong.
func (g Game) Check() error {
	numbers := g.Deck == Numbers
	switch {
	case !numbers && cardNames[g.Deck] == nil:
		return fmt.Errorf("%w: deck %.32q is not standard, spanish, short or numbers", shuffle.ErrUnknownGame, g.Deck)
	case g.Layout != Flop && g.Layout != Free:
		return fmt.Errorf("%w: layout %.32q is not flop or free", shuffle.ErrUnknownGame, g.Layout)
	case numbers && (g.Count < 2 || g.Count > maxPieces):
		return fmt.Errorf("the size of a deck of numbers must be 2 to %d, not %d", maxPieces, g.Count)
	case numbers && g.Jokers != 0:
		return fmt.Errorf("a deck of numbers has no jokers, not %d", g.Jokers)
	case !numbers && (g.Count < 1 || g.Count > maxDecks):
		return fmt.Errorf("the number of decks must be 1 to %d, not %d", maxDecks, g.Count)
	case g.Jokers < 0 || g.Jokers > maxJokers:
		return fmt.Errorf("the number of jokers must be 0 to %d, not %d", maxJokers, g.Jokers)
	case g.Hole < 0 || g.Hole > g.Size():
		return fmt.Errorf("hole must be 0 to the deck's %d cards, not %d", g.Size(), g.Hole)
	case g.Layout == Flop && g.Hole == 0:
		return fmt.Errorf("the layout %s needs at least one hole card", Flop)
	}
	return nil
}

// CheckSeats reports whether the game can be dealt to that many seats.
func (g Game) CheckSeats(seats int) error {
	if err := g.Check(); err != nil {
		return err
	}
	least, board := 0, 0
	if g.Layout == Flop {
		least, board = 2, boardCards
	}
	if seats < least || seats > MaxSeats {
		return fmt.Errorf("the layout %s takes %d to %d seats, not %d", g.Layout, least, MaxSeats, seats)
	}
	if needed := seats*g.Hole + board; needed > g.Size() {
		return fmt.Errorf("%d seats with %d hole cards need %d cards in the layout %s, and the deck has %d",
			seats, g.Hole, needed, g.Layout, g.Size())
	}
	return nil
}

// Size returns the number of pieces in the deck of a game that passes Check.
func (g Game) Size() int {
	if g.Deck == Numbers {
		return g.Count
	}
	return len(cardNames[g.Deck])*g.Count + g.Jokers
}

// Name returns what a piece is called, such as "As", "joker" or "17". It is empty if the deck has no such piece.
func (g Game) Name(piece int) string {
	names := cardNames[g.Deck]
	switch {
	case piece < 0 || piece >= g.Size():
		return ""
	case g.Deck == Numbers:
		return strconv.Itoa(piece)
	case piece >= len(names)*g.Count:
		return "joker"
	}
	return names[piece%len(names)]
}
