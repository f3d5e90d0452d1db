package stats

import (
	"math/bits"

	"github.com/cutcard/cutcard/shuffle"
)

// A strength orders poker hands by the usual high ranking: a category, the ranks
// that make it, then the kickers. A game that ranks hands otherwise makes a
// test less keen, but no less valid.
type strength uint64

const (
	highCard strength = iota << 32
	onePair
	twoPair
	threeOfAKind
	straight
	flush
	fullHouse
	fourOfAKind
	straightFlush
)

func (s strength) category() int { return int(s >> 32) }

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

func (h holding) strength() strength {
	once, twice, thrice, fourTimes, suited := h.once, h.twice, h.thrice, h.fourTimes, h.suited
	made := func(category strength, ranks, kickers uint16) strength {
		return category | strength(ranks)<<16 | strength(kickers)
	}
	trips, pairs := highest(thrice, 1), highest(twice, 2)
	switch {
	case straightIn(suited) != 0:
		return made(straightFlush, straightIn(suited), 0)
	case fourTimes != 0:
		return made(fourOfAKind, fourTimes, highest(once&^fourTimes, 1))
	case trips != 0 && twice != trips:
		return made(fullHouse, trips, highest(twice&^trips, 1))
	case suited != 0:
		return made(flush, highest(suited, 5), 0)
	case straightIn(once) != 0:
		return made(straight, straightIn(once), 0)
	case trips != 0:
		return made(threeOfAKind, trips, highest(once&^trips, 2))
	case bits.OnesCount16(pairs) == 2:
		return made(twoPair, pairs, highest(once&^pairs, 1))
	case pairs != 0:
		return made(onePair, pairs, highest(once&^pairs, 3))
	}
	return made(highCard, highest(once, 5), 0)
}

func highest(ranks uint16, n int) uint16 {
	for bits.OnesCount16(ranks) > n {
		ranks &= ranks - 1
	}
	return ranks
}

// straightIn returns a bit that is higher for a higher straight, or 0 for none.
func straightIn(ranks uint16) uint16 {
	r := withLowAce(ranks)
	return highest(r&(r>>1)&(r>>2)&(r>>3)&(r>>4), 1)
}

func withLowAce(ranks uint16) uint16 { return ranks<<1 | ranks>>ace }
