package shuffle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Deck names a set of cards.
type Deck string

// The decks of protocol version 1.
const (
	Standard Deck = "standard" // 52 cards
	Spanish  Deck = "spanish"  // 48 cards: no tens
	Short    Deck = "short"    // 36 cards: no twos to fives
)

// A Layout says who gets which cards.
type Layout string

// The layouts of protocol version 1.
const (
	Holdem Layout = "holdem" // two cards a seat, then a board of five
	Omaha  Layout = "omaha"  // four cards a seat, then a board of five
	Shoe   Layout = "shoe"   // the game draws in order
)

// A Game is what a commitment fixes besides the seed.
type Game struct {
	Deck   Deck   `json:"deck"`
	Decks  int    `json:"decks"`
	Layout Layout `json:"layout"`
}

// ErrUnknownGame marks a deck or layout that this version does not know.
var ErrUnknownGame = errors.New("unknown deck or layout")

const (
	maxDecks     = 8
	maxShoeSeats = 64
	boardCards   = 5
)

var (
	unshuffled = map[Deck][]Card{
		Standard: deckWithout(""),
		Spanish:  deckWithout("T"),
		Short:    deckWithout("2345"),
	}
	holeCards = map[Layout]int{Holdem: 2, Omaha: 4, Shoe: 0}
)

func deckWithout(droppedRanks string) []Card {
	var cards []Card
	for card := range Card(cardCount) {
		if strings.IndexByte(droppedRanks, card.rank()) < 0 {
			cards = append(cards, card)
		}
	}
	return cards
}

// Check reports whether the deck, their number and the layout go together.
func (g Game) Check() error {
	if _, known := unshuffled[g.Deck]; !known {
		return fmt.Errorf("%w: deck %.32q is not standard, spanish or short", ErrUnknownGame, g.Deck)
	}
	if _, known := holeCards[g.Layout]; !known {
		return fmt.Errorf("%w: layout %.32q is not holdem, omaha or shoe", ErrUnknownGame, g.Layout)
	}
	if g.Decks < 1 || g.Decks > maxDecks {
		return fmt.Errorf("the number of decks must be 1 to %d, not %d", maxDecks, g.Decks)
	}
	if g.Layout != Shoe && g.Decks != 1 {
		return fmt.Errorf("%s is dealt from one deck, not %d; only a shoe holds several", g.Layout, g.Decks)
	}
	return nil
}

// CheckSeats reports whether the game can be dealt to that many seats.
func (g Game) CheckSeats(seats int) error {
	if err := g.Check(); err != nil {
		return err
	}
	least, most := 0, maxShoeSeats
	if g.Layout != Shoe {
		least, most = 2, (len(unshuffled[g.Deck])-boardCards)/holeCards[g.Layout]
	}
	if seats < least || seats > most {
		return fmt.Errorf("%s with a %s deck takes %d to %d seats, not %d", g.Layout, g.Deck, least, most, seats)
	}
	return nil
}

// Unshuffled returns the game's cards by position, before the first swap.
func (g Game) Unshuffled() ([]Card, error) {
	if err := g.Check(); err != nil {
		return nil, err
	}
	return slices.Repeat(unshuffled[g.Deck], g.Decks), nil
}

// Shuffle returns the game's cards in dealing order.
func (g Game) Shuffle(deckSeed Seed) ([]Card, error) {
	cards, err := g.Unshuffled()
	if err != nil {
		return nil, err
	}
	for swap := range Swaps(deckSeed, len(cards)) {
		cards[swap.I], cards[swap.J] = cards[swap.J], cards[swap.I]
	}
	slices.Reverse(cards) // cards come off the end
	return cards, nil
}

// Split returns each seat's cards and the board, from the cards that Shuffle
// returned. Both are nil for a shoe.
func (g Game) Split(cards []Card, seats int) (hole [][]Card, board []Card, err error) {
	if err := g.CheckSeats(seats); err != nil {
		return nil, nil, err
	}
	if want := len(unshuffled[g.Deck]) * g.Decks; len(cards) != want {
		return nil, nil, fmt.Errorf("the game has %d cards, not %d", want, len(cards))
	}
	if g.Layout == Shoe {
		return nil, nil, nil
	}
	each := holeCards[g.Layout]
	dealt := slices.Clone(cards[:seats*each+boardCards])
	return slices.AppendSeq(make([][]Card, 0, seats), slices.Chunk(dealt[:seats*each], each)), dealt[seats*each:], nil
}
