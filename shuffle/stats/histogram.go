package stats

import (
	"fmt"
	"math/bits"
)

// A histogram compares the values of a measure with their exact distribution.
// The values are independent, so Pearson's test applies as it stands.
type histogram struct {
	name    string
	null    []float64
	counts  []int64
	measure func(current, previous order) int
	paired  bool // the measure needs the previous shuffle
}

// minExpected is well above the usual 5, since the verdict reads far into the
// chi-square's tail.
const minExpected = 25

// minPairs is the fewest consecutive shuffles that are compared.
const minPairs = MinShuffles / 2

func newHistogram(name string, null []float64, measure func(current, previous order) int) *histogram {
	return &histogram{name: name, null: null, counts: make([]int64, len(null)), measure: measure}
}

func pairedHistogram(name string, null []float64, measure func(current, previous order) int) *histogram {
	return &histogram{name: name, null: null, counts: make([]int64, len(null)), measure: measure, paired: true}
}

func (h *histogram) add(current, previous order) {
	if previous != nil || !h.paired {
		h.counts[h.measure(current, previous)]++
	}
}

func (h *histogram) results() []Result {
	var total float64
	for _, count := range h.counts {
		total += float64(count)
	}
	if h.paired && total < minPairs {
		return nil
	}
	// Pool neighbouring values into bins, leaving enough for the last.
	var pearson, observed, expected, largest float64
	var worst string
	bins, first, remaining := 0, 0, total
	for value, p := range h.null {
		observed += float64(h.counts[value])
		expected += p * total
		remaining -= p * total
		if min(expected, remaining) >= minExpected || value == len(h.null)-1 {
			term := square(observed-expected) / expected
			if pearson += term; term > largest {
				largest, worst = term, tallied(h.span(first, value), observed, expected)
			}
			bins, first, observed, expected = bins+1, value+1, 0, 0
		}
	}
	if bins < 2 {
		return nil
	}
	result := chiSquare(h.name, pearson, bins-1)
	result.Worst = worst
	return []Result{result}
}

func (h *histogram) span(first, last int) string {
	switch {
	case last == len(h.null)-1:
		return fmt.Sprintf("a count of %d or more", first)
	case first == last:
		return fmt.Sprintf("a count of %d", first)
	}
	return fmt.Sprintf("a count of %d to %d", first, last)
}

// The overlap tests pair each shuffle with the one before. Pairs share a
// shuffle, yet their values are independent: each measure has one distribution
// whatever the earlier shuffle is.

// samePlace counts the positions at which two shuffles agree.
func samePlace(s shape) *histogram {
	return pairedHistogram("overlaps: same card in the same place", matchesNull(s), func(current, previous order) int {
		same := 0
		for i, card := range current {
			if card == previous[i] {
				same++
			}
		}
		return same
	})
}

// sameOpening counts the cards that two shuffles' openings share. An opening is
// the first quarter of the different cards, so that it is a uniform subset in a
// shoe too.
func sameOpening(s shape) *histogram {
	size := s.kinds / 4
	opening := func(cards order) (set uint64) {
		for i := 0; bits.OnesCount64(set) < size; i++ {
			set |= 1 << cards[i]
		}
		return set
	}
	return pairedHistogram("overlaps: opening cards", sharedNull(s.kinds, size), func(current, previous order) int {
		return bits.OnesCount64(opening(current) & opening(previous))
	})
}

func untilEverySuit(s shape) *histogram {
	return collector("coupon collector: suits", s, suits, func(card int) int { return card / s.ranks() })
}

func untilEveryRank(s shape) *histogram {
	return collector("coupon collector: ranks", s, s.ranks(), func(card int) int { return card % s.ranks() })
}

// collector counts the cards dealt until each of the equal groups has shown.
func collector(name string, s shape, groups int, groupOf func(card int) int) *histogram {
	var bit [maxKinds]uint
	for card := range s.kinds {
		bit[card] = 1 << groupOf(card)
	}
	return newHistogram(name, collectorNull(s.size(), groups), func(current, _ order) (dealt int) {
		for seen := uint(0); seen != 1<<groups-1; dealt++ {
			seen |= bit[current[dealt]]
		}
		return dealt
	})
}

// firstSuits counts the shuffles until each suit has been dealt first. It runs
// across tables: dropping each table's unfinished wait would favour short ones.
type firstSuits struct {
	*histogram
	ranks, waited int
	seen          uint
}

// longestWait stands for itself and every longer wait.
const longestWait = 100

func newFirstSuits(s shape) *firstSuits {
	waits := newHistogram("coupon collector: first suits across shuffles", waitNull(), nil)
	return &firstSuits{histogram: waits, ranks: s.ranks()}
}

func (t *firstSuits) add(current, _ order) {
	t.seen |= 1 << (int(current[0]) / t.ranks)
	t.waited++
	if t.seen == 1<<suits-1 || t.waited == longestWait {
		t.counts[t.waited]++
		t.seen, t.waited = 0, 0
	}
}

// risingRuns counts the stretches in which card ids do not fall.
func risingRuns(s shape) *histogram {
	return newHistogram("runs: rising", risingNull(s), func(current, _ order) int {
		runs := 1
		for i, card := range current[1:] {
			if card < current[i] {
				runs++
			}
		}
		return runs
	})
}

// colourRuns counts the stretches of one colour.
func colourRuns(s shape) *histogram {
	var red [maxKinds]int
	for card := s.ranks(); card < 3*s.ranks(); card++ { // diamonds and hearts
		red[card] = 1
	}
	return newHistogram("runs: red and black", colourNull(s.size()), func(current, _ order) int {
		runs := 1
		for i, card := range current[1:] {
			runs += red[card] ^ red[current[i]]
		}
		return runs
	})
}
