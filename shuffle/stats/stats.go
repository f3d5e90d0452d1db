// Package stats tests whether shuffles look uniform and independent.
//
// The cards of one shuffle are not independent draws, so the textbook forms of
// these tests do not apply. Each null distribution here is derived for a
// uniform order of a deck, or of a shoe in which cards repeat.
//
// A pass does not show that the shuffles are unpredictable.
package stats

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
)

// Alpha is the most often that an honest sample may fail.
const Alpha = 0.01

// MinShuffles is the smallest sample that is judged.
const MinShuffles = 1000

// ErrTooFew marks a sample of fewer than MinShuffles.
var ErrTooFew = errors.New("the sample is too small")

// A Result is the outcome of one test.
type Result struct {
	Name      string  `json:"name"`
	Statistic float64 `json:"statistic"`
	DF        int     `json:"df,omitzero"` // set if Statistic is a chi-square
	P         float64 `json:"p"`

	// Measures says in a line what the test measures.
	Measures string `json:"measures,omitempty"`
	// Worst names the card, place or value that strays most, if the test has any. An honest sample
	// has one too: it shows a fault only if the test fails. Cards count from 1, and seats from 0.
	Worst string `json:"worst,omitempty"`
}

// Adjust returns one p-value for all the results. It is Bonferroni's, which
// holds however the tests depend on each other.
func Adjust(results []Result) float64 {
	adjusted := 1.0
	for _, r := range results {
		adjusted = min(adjusted, r.P*float64(len(results)))
	}
	return adjusted
}

// A Battery tests shuffles of one deck or shoe as they stream past. It keeps 8
// bytes of each shuffle, and the last shuffle of each table.
type Battery struct {
	shape
	cards     []shuffle.Card // one of each, ascending
	shuffles  int64
	current   order
	previous  map[string]order
	positions *positions
	tests     []test
}

// A shape is what the null distributions depend on.
type shape struct{ kinds, copies int }

const (
	suits    = 4
	maxKinds = 52
)

func (s shape) size() int  { return s.kinds * s.copies }
func (s shape) ranks() int { return s.kinds / suits }

// An order is a shuffle whose cards are renumbered without gaps, as
// ranks × suit + rank.
type order []uint8

type test interface {
	// add takes a shuffle and its table's previous one, which may be nil.
	add(current, previous order)
	results() []Result
}

// New starts a battery for a shoe of that many decks.
func New(deck shuffle.Deck, decks int) (*Battery, error) {
	cards, err := shuffle.Game{Deck: deck, Decks: decks, Layout: shuffle.Shoe}.Unshuffled()
	if err != nil {
		return nil, err
	}
	s := shape{kinds: len(cards) / decks, copies: decks}
	b := &Battery{
		shape: s, cards: cards[:s.kinds], current: make(order, s.size()),
		previous: map[string]order{}, positions: newPositions(s, cards),
	}
	rank, suit := rankScore(s), suitScore(s)
	b.tests = []test{
		b.positions,
		samePlace(s), sameOpening(s),
		untilEverySuit(s), untilEveryRank(s), newFirstSuits(s),
		risingRuns(s), colourRuns(s),
		newSerial(rank), newSerial(suit), &neighbours{score: rank}, &neighbours{score: suit},
		newInterplay(rank), newInterplay(suit),
		&duplicates{}, newCommon(s),
	}
	if decks == 1 {
		b.tests = append(b.tests, newPoker(deck, cards))
	}
	return b, nil
}

// Add takes one shuffle, in dealing order. Tests of consecutive shuffles
// compare it with the previous one of the same table, because the order in
// which different tables finish their hands may depend on the cards. After an
// error the battery is unchanged.
func (b *Battery) Add(table string, cards []shuffle.Card) error {
	if len(cards) != b.size() {
		return fmt.Errorf("the shuffle has %d cards, not %d", len(cards), b.size())
	}
	var number, left [256]uint8
	for i, card := range b.cards {
		number[card], left[card] = uint8(i), uint8(b.copies)
	}
	for i, card := range cards {
		if left[card] == 0 {
			return fmt.Errorf("card %d, %v, is one %[2]v more than the deck holds", i+1, card)
		}
		left[card]--
		b.current[i] = number[card]
	}
	previous := b.previous[table]
	for _, t := range b.tests {
		t.add(b.current, previous)
	}
	if previous == nil {
		b.previous[strings.Clone(table)] = slices.Clone(b.current)
	}
	copy(previous, b.current)
	b.shuffles++
	return nil
}

// Shuffles returns how many shuffles were added.
func (b *Battery) Shuffles() int64 { return b.shuffles }

// Counts returns how often a card was dealt at each position.
func (b *Battery) Counts(card shuffle.Card) []int64 {
	counts := make([]int64, b.size())
	if kind := slices.Index(b.cards, card); kind >= 0 {
		for position := range counts {
			counts[position] = b.positions.counts[position*b.kinds+kind]
		}
	}
	return counts
}

// Results tests the shuffles added so far. If few of them followed another at
// the same table, it leaves out the tests of consecutive shuffles.
func (b *Battery) Results() ([]Result, error) {
	if b.shuffles < MinShuffles {
		return nil, fmt.Errorf("%w: it has %d of the %d shuffles that the tests need",
			ErrTooFew, b.shuffles, MinShuffles)
	}
	var results []Result
	for _, t := range b.tests {
		results = append(results, t.results()...)
	}
	for i := range results {
		results[i].Measures = measures[results[i].Name]
	}
	return results, nil
}
