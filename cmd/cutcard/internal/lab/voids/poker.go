package voids

import (
	"math/bits"

	"github.com/cutcard/cutcard/shuffle"
)

// A strength orders poker hands by the usual high ranking: a category, the ranks
// that make it, then the kickers. A game that ranks hands otherwise makes the
// comparison less keen, but no less valid.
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

// A cardSet has 16 bits for each suit, one for each rank.
type cardSet uint64

func setOf(cards ...shuffle.Card) (set cardSet) {
	for _, card := range cards {
		set |= 1 << (16*suit(card) + rank(card))
	}
	return set
}

// showdown returns a seat's best hand. Omaha uses exactly two hole cards.
func showdown(hole, board []shuffle.Card) (best strength) {
	if len(hole) == 2 {
		return evaluate(setOf(hole...) | setOf(board...))
	}
	unused, wholeBoard := pairsOf(board), setOf(board...)
	for _, two := range pairsOf(hole) {
		for _, without := range unused {
			best = max(best, evaluate(two|wholeBoard&^without))
		}
	}
	return best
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

// evaluate returns the best five of up to seven cards.
func evaluate(cards cardSet) strength {
	var once, twice, thrice, fourTimes, suited uint16 // sets of ranks
	for ; cards != 0; cards >>= 16 {
		ranks := uint16(cards)
		fourTimes |= thrice & ranks
		thrice |= twice & ranks
		twice |= once & ranks
		once |= ranks
		if bits.OnesCount16(ranks) >= 5 {
			suited = ranks
		}
	}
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
	r := ranks<<1 | ranks>>ace // an ace also counts as low
	return highest(r&(r>>1)&(r>>2)&(r>>3)&(r>>4), 1)
}
