package stats

import (
	"fmt"
	"math/bits"
)

// common counts, for every two positions, how often their cards have something
// in common. It compares 64 shuffles at a time, one in each bit of a word.
type common struct {
	shape
	codes     [maxKinds]uint16
	planes    [][codeBits]uint64 // by position, then bit of the card's code
	waiting   uint               // shuffles in planes
	shuffles  int64
	positions [][2]int               // every two of them, the earlier first
	counts    [relationCount][]int64 // by relation, then as positions
}

// A card's code has its rank, the rank above (the lowest, for an ace), its suit and its colour.
const (
	rankAt, aboveAt, suitAt, colourAt = 0, 4, 8, 10
	codeBits                          = 11
)

const (
	sameRank = iota
	nextRank
	sameSuit
	sameColour
	sameCard
	relationCount
)

func newCommon(s shape) *common {
	t := &common{shape: s, planes: make([][codeBits]uint64, s.size())}
	for card := range s.kinds {
		rank, suit := card%s.ranks(), card/s.ranks()
		colour := (suit ^ suit>>1) & 1
		t.codes[card] = uint16(rank<<rankAt | (rank+1)%s.ranks()<<aboveAt | suit<<suitAt | colour<<colourAt)
	}
	for later := range s.size() {
		for earlier := range later {
			t.positions = append(t.positions, [2]int{earlier, later})
		}
	}
	for relation := range t.counts {
		t.counts[relation] = make([]int64, len(t.positions))
	}
	return t
}

func (t *common) add(current, _ order) {
	for position, card := range current {
		code, plane := uint64(t.codes[card]), &t.planes[position]
		for bit := range plane {
			plane[bit] = plane[bit]<<1 | code>>bit&1
		}
	}
	t.shuffles++
	if t.waiting++; t.waiting == 64 {
		t.count()
	}
}

func (t *common) count() {
	used := uint64(1)<<t.waiting - 1
	for pair, at := range t.positions {
		a, b := &t.planes[at[0]], &t.planes[at[1]]
		rank := equal(a[rankAt:aboveAt], b[rankAt:])
		suit := equal(a[suitAt:colourAt], b[suitAt:])
		for relation, holds := range [relationCount]uint64{
			sameRank:   rank,
			nextRank:   equal(a[aboveAt:suitAt], b[rankAt:]) | equal(b[aboveAt:suitAt], a[rankAt:]),
			sameSuit:   suit,
			sameColour: ^(a[colourAt] ^ b[colourAt]),
			sameCard:   rank & suit,
		} {
			t.counts[relation][pair] += int64(bits.OnesCount64(holds & used))
		}
	}
	t.waiting = 0
}

// equal has a bit set for each shuffle in which the planes of a match those that b begins with.
func equal(a, b []uint64) uint64 {
	var differ uint64
	for i := range a {
		differ |= a[i] ^ b[i]
	}
	return ^differ
}

// A relation is something that two cards can have in common.
type relation struct {
	name, phrase string
	mates        int // how many other cards of the shoe stand in it to any one card
}

func (s shape) relations() [relationCount]relation {
	return [...]relation{
		sameRank:   {"rank", "have the same rank", suits*s.copies - 1},
		nextRank:   {"neighbouring ranks", "are one rank apart", 2 * suits * s.copies},
		sameSuit:   {"suit", "have the same suit", s.size()/suits - 1},
		sameColour: {"colour", "have the same colour", s.size()/2 - 1},
		sameCard:   {"rank and suit", "are the same card", s.copies - 1},
	}
}

// Each relation is searched twice: at each two positions, where the count is binomial, and over
// all positions at one distance, which adds up a fault that is slight but everywhere.
func (t *common) results() (results []Result) {
	t.count()
	for i, r := range t.relations() {
		if r.mates == 0 {
			continue
		}
		chance := float64(r.mates) / float64(t.size()-1)
		var places, distances search
		places.binomials(t.counts[i], t.shuffles, chance, func(pair int) string {
			return fmt.Sprintf("cards %d and %d %s", t.positions[pair][0]+1, t.positions[pair][1]+1, r.phrase)
		})
		sums := t.byDistance(i)
		for distance := 1; distance <= t.size()/2; distance++ { // further ones have too few pairs to be normal
			mean, variance := t.distanceMoments(distance, chance)
			distances.normal(sums[distance], mean*float64(t.shuffles), variance*float64(t.shuffles), func() string {
				return fmt.Sprintf("cards at a distance of %d %s", distance, r.phrase)
			})
		}
		results = append(results, either(places.result("in common: "+r.name), distances.result("in common: "+r.name)))
	}
	return results
}

// either makes one test of two.
func either(a, b Result) Result {
	if b.P < a.P {
		a = b
	}
	a.P = min(1, 2*a.P)
	return a
}

func (t *common) byDistance(relation int) []float64 {
	sums := make([]float64, t.size())
	for pair, at := range t.positions {
		sums[at[1]-at[0]] += float64(t.counts[relation][pair])
	}
	return sums
}

// distanceMoments is for one shuffle's related pairs at a distance of up to n/2. Every card has as
// many mates as any other, so the pairs vary only in the n(n−3)/2 dimensions that interplay uses,
// and equally in each. The variance is that of one dimension, times the squared length there of
// the pairs at this distance, of which 2d positions are in one and the rest in two.
func (s shape) distanceMoments(distance int, chance float64) (mean, variance float64) {
	n, d := float64(s.size()), float64(distance)
	pairs := n - d
	length := pairs - (2*d+4*(n-2*d))/(n-2) + 2*square(pairs)/((n-1)*(n-2))
	return pairs * chance, length * chance * (1 - chance) * (n - 1) / (n - 3)
}
