package stats

import (
	"math/bits"

	"github.com/cutcard/cutcard/shuffle"
)

// A strength orders poker hands by the usual high ranking: a category, the ranks
// that make it, then the kickers. A game that ranks hands otherwise makes a
// test less keen, but no less valid.
type strength uint64

func (s strength) category() int { return int(s >> 32) }

// The categories.
const (
	highCard = iota
	onePair
	twoPair
	threeOfAKind
	straight
	flush
	fullHouse
	fourOfAKind
	straightFlush
)

// Ranks, as in a card's id.
const (
	ten, jack, ace = 8, 9, 12
	rankCount      = 13
)

// A cardSet has 16 bits for each suit, one for each rank.
type cardSet uint64

func setOf(cards ...shuffle.Card) (set cardSet) {
	for _, card := range cards {
		set |= 1 << (16*(card/rankCount) + card%rankCount)
	}
	return set
}

// Showdown returns the strength of a seat's best poker hand, by the usual high ranking. Only the
// order of strengths has a meaning: the greater wins. The cards must be of one deck, with at most
// five on the board. A seat with more than two cards uses exactly two, as in Omaha, and then the
// board must have five.
func Showdown(hole, board []shuffle.Card) uint64 {
	if len(hole) <= holdemCards {
		return uint64(evaluate(setOf(hole...) | setOf(board...)))
	}
	var best strength
	unused, wholeBoard := pairsOf(board), setOf(board...)
	for _, two := range pairsOf(hole) {
		for _, without := range unused {
			best = max(best, evaluate(two|wholeBoard&^without))
		}
	}
	return uint64(best)
}

func pairsOf(cards []shuffle.Card) []cardSet {
	pairs := make([]cardSet, 0, 10)
	for i, a := range cards {
		for _, b := range cards[:i] {
			pairs = append(pairs, setOf(a, b))
		}
	}
	return pairs
}

// A holding is up to seven cards, as the sets of ranks that come at least so often, and those of a flush.
type holding struct{ once, twice, thrice, fourTimes, suited uint16 }

func (h *holding) include(ranks uint16) {
	h.fourTimes |= h.thrice & ranks
	h.thrice |= h.twice & ranks
	h.twice |= h.once & ranks
	h.once |= ranks
}

func holdingFrom(cards cardSet) (h holding) {
	for range suits {
		ranks := uint16(cards)
		if h.include(ranks); bits.OnesCount16(ranks) >= 5 {
			h.suited = ranks
		}
		cards >>= 16
	}
	return h
}

// evaluate returns the best five of up to seven cards.
func evaluate(cards cardSet) strength { return holdingFrom(cards).strength() }

func (h holding) category() int {
	switch {
	case h.suited != 0 && straightsIn(h.suited) != 0:
		return straightFlush
	case h.fourTimes != 0:
		return fourOfAKind
	case h.thrice != 0 && bits.OnesCount16(h.twice) > 1:
		return fullHouse
	case h.suited != 0:
		return flush
	case straightsIn(h.once) != 0:
		return straight
	case h.thrice != 0:
		return threeOfAKind
	}
	return min(bits.OnesCount16(h.twice), twoPair)
}

func (h holding) strength() strength {
	var ranks, kickers uint16
	category := h.category()
	switch category {
	case straightFlush:
		ranks = highest(straightsIn(h.suited), 1)
	case fourOfAKind:
		ranks, kickers = h.fourTimes, highest(h.once&^h.fourTimes, 1)
	case fullHouse:
		ranks = highest(h.thrice, 1)
		kickers = highest(h.twice&^ranks, 1)
	case flush:
		ranks = highest(h.suited, 5)
	case straight:
		ranks = highest(straightsIn(h.once), 1)
	case threeOfAKind:
		ranks, kickers = h.thrice, highest(h.once&^h.thrice, 2)
	default: // no pair, one or two: the category is their number
		ranks = highest(h.twice, 2)
		kickers = highest(h.once&^ranks, 5-2*category)
	}
	return strength(category)<<32 | strength(ranks)<<16 | strength(kickers)
}

func highest(ranks uint16, n int) uint16 {
	for bits.OnesCount16(ranks) > n {
		ranks &= ranks - 1
	}
	return ranks
}

// straightsIn returns a bit for each straight, higher for a higher one.
func straightsIn(ranks uint16) uint16 {
	r := withLowAce(ranks)
	return r & (r >> 1) & (r >> 2) & (r >> 3) & (r >> 4)
}

func withLowAce(ranks uint16) uint16 { return ranks<<1 | ranks>>ace }
