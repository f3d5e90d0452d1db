package voids

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/stats"
)

const (
	maxTraits  = 8
	boardCards = 5
)

// A place is whose cards are compared: a seat, or part of a shoe.
type place struct {
	kind   *placeKind
	number int
}

type placeKind struct {
	name   string // # stands for the number
	traits []string
}

func (p place) String() string { return strings.Replace(p.kind.name, "#", strconv.Itoa(p.number), 1) }

// traits has a bit for each trait of a place's kind, the first lowest.
type traits = byte

func traitsOf(has ...bool) (set traits) {
	for i, holds := range has {
		if holds {
			set |= 1 << i
		}
	}
	return set
}

// placeOf names the ith set of traits that is tallied for a hand of the stratum.
func (s stratum) placeOf(i int) place {
	switch {
	case s.poker():
		return place{[]*placeKind{seat, chairByPlayed, chairByNumber}[i/s.seats], i % s.seats}
	case s.Deck == facedown.Numbers:
		return place{number, i + 1}
	case i < openingCards:
		return place{shoeCard, i + 1}
	}
	return place{kind: shoeHalf}
}

// observed is how many sets of traits observe returns.
func (s stratum) observed() int {
	if s.poker() {
		return s.seats
	}
	if s.Deck == facedown.Numbers {
		return min(openingCards, s.Decks)
	}
	return openingCards + 1
}

func (s stratum) observe(h Hand) (seen []traits) {
	if s.Deck == facedown.Numbers {
		for _, piece := range h.Pieces[:s.observed()] {
			highest := s.Decks - 1
			seen = append(seen, traitsOf(piece == 0, piece == highest, 2*piece < highest, piece%2 == 0))
		}
		return seen
	}
	if !s.poker() {
		return observeShoe(h.Cards)
	}
	cards, dealt := h.Cards, s.seats*s.Hole
	return observePoker(slices.Collect(slices.Chunk(cards[:dealt], s.Hole)), cards[dealt:][:boardCards])
}

// A trait is something that a cheat might care about.
var (
	pokerTraits = []string{
		"wins or splits at showdown", "makes a straight or better", "holds a pair", "holds a pair of jacks or better",
		"holds an ace", "holds two cards above nine", "holds no card above nine", "holds two of a suit",
	}
	halfTraits    = []string{"has most of the aces", "has most of the cards above nine"}
	numberTraits  = []string{"is the lowest", "is the highest", "is in the lower half", "is even"}
	number        = &placeKind{"number # drawn", numberTraits}
	seat          = &placeKind{"seat #", pokerTraits}
	chairByPlayed = &placeKind{"chair #, if only played hands move the button", pokerTraits}
	chairByNumber = &placeKind{"chair #, if every hand moves the button", pokerTraits}
	shoeCard      = &placeKind{"card # of the shoe", []string{"is an ace", "is a ten to a king", "is a two to a six"}}
	shoeHalf      = &placeKind{"first half of the shoe", halfTraits}
)

// Ranks, as in a card's id.
const (
	six, ten, jack, ace = 4, 8, 9, 12
	rankCount           = 13
)

func rank(card shuffle.Card) int { return int(card) % rankCount }
func suit(card shuffle.Card) int { return int(card) / rankCount }

// lowestStraight is the strength of Ad 2c 3c 4c 5c.
var lowestStraight = stats.Showdown(nil, []shuffle.Card{rankCount + ace, 0, 1, 2, 3})

func observePoker(hole [][]shuffle.Card, board []shuffle.Card) []traits {
	strengths := make([]uint64, len(hole))
	for i, cards := range hole {
		strengths[i] = stats.Showdown(cards, board)
	}
	best, seen := slices.Max(strengths), make([]traits, len(hole))
	for i, cards := range hole {
		var ranks, paired, suits uint
		high := 0
		for _, card := range cards {
			paired |= ranks & (1 << rank(card))
			ranks, suits = ranks|1<<rank(card), suits|1<<suit(card)
			if rank(card) >= ten {
				high++
			}
		}
		seen[i] = traitsOf(
			strengths[i] == best, strengths[i] >= lowestStraight, paired != 0, paired>>jack != 0,
			ranks>>ace != 0, high >= 2, high == 0, bits.OnesCount(suits) < len(cards),
		)
	}
	return seen
}

// openingCards is how many of a shoe's cards are compared one by one. The log
// does not say which seat got which.
const openingCards = 8

func observeShoe(cards []shuffle.Card) []traits {
	var seen []traits
	for _, card := range cards[:openingCards] {
		r := rank(card)
		seen = append(seen, traitsOf(r == ace, r >= ten && r < ace, r <= six))
	}
	mostlyEarly := func(leastRank int) bool {
		lead := 0
		for i, card := range cards {
			switch {
			case rank(card) < leastRank:
			case i < len(cards)/2:
				lead++
			default:
				lead--
			}
		}
		return lead > 0
	}
	return append(seen, traitsOf(mostlyEarly(ace), mostlyEarly(ten)))
}
