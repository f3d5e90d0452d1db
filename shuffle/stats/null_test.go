package stats

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/cutcard/cutcard/shuffle"
)

// everyOrder yields each different order of a small shoe once.
func everyOrder(s shape) iter.Seq[order] {
	return func(yield func(order) bool) {
		left := slices.Repeat([]int{s.copies}, s.kinds)
		var extend func(order)
		extend = func(dealt order) {
			if len(dealt) == s.size() {
				yield(dealt)
			}
			for card := range left {
				if left[card] > 0 {
					left[card]--
					extend(append(dealt, uint8(card)))
					left[card]++
				}
			}
		}
		extend(make(order, 0, s.size()))
	}
}

func fixedOrder(s shape) order {
	cards := make(order, s.size())
	for i := range cards {
		cards[i] = uint8(i * 3 % s.kinds)
	}
	return cards
}

func histograms(s shape) []*histogram {
	return []*histogram{samePlace(s), sameOpening(s), untilEverySuit(s), untilEveryRank(s), risingRuns(s), colourRuns(s)}
}

func near(got, want float64) bool { return math.Abs(got-want) <= 1e-9*max(1, math.Abs(want)) }

func TestNullsMatchACountOfEveryOrder(t *testing.T) {
	for _, s := range []shape{{8, 1}, {4, 2}, {4, 3}} {
		tests, previous, orders := histograms(s), fixedOrder(s), 0.0
		for cards := range everyOrder(s) {
			orders++
			for _, h := range tests {
				h.add(cards, previous)
			}
		}
		for _, h := range tests {
			for value, p := range h.null {
				if !near(p*orders, float64(h.counts[value])) {
					t.Errorf("%v, %s: %d orders give %d, but the null says %g", s, h.name, h.counts[value], value, p*orders)
				}
			}
		}
	}
}

func TestNullsOfRealShoes(t *testing.T) {
	for _, s := range []shape{{52, 1}, {48, 6}, {36, 2}, {52, 8}} {
		n, k, m := float64(s.size()), float64(s.kinds), float64(s.copies)
		means := map[string]float64{
			"overlaps: same card in the same place":         m,
			"overlaps: opening cards":                       k / 16,
			"runs: rising":                                  1 + (n-m)/2,
			"runs: red and black":                           1 + n/2,
			"coupon collector: first suits across shuffles": 25.0 / 3,
		}
		for _, h := range append(histograms(s), newFirstSuits(s).histogram) {
			var total, mean float64
			for value, p := range h.null {
				total, mean = total+p, mean+p*float64(value)
			}
			if want, known := means[h.name]; !near(total, 1) || slices.Min(h.null) < 0 || known && !near(mean, want) {
				t.Errorf("%v, %s: total %g, least %g, mean %g", s, h.name, total, slices.Min(h.null), mean)
			}
		}
	}
}

// A chi-square's mean is its degrees of freedom, and these statistics have that
// mean for one shuffle as for many. So a wrong scale shows exactly.
func TestQuadraticStatisticsHaveTheirMeans(t *testing.T) {
	for _, s := range []shape{{8, 1}, {4, 2}} {
		t.Run(fmt.Sprint(s), func(t *testing.T) {
			sc, orders := suitScore(s), 0.0
			sums, want := map[string]float64{}, map[string]int{}
			for cards := range everyOrder(s) {
				orders++
				for _, test := range []test{newPositions(s, deckOf(shuffle.Standard)), &neighbours{score: sc}, newInterplay(sc)} {
					test.add(cards, nil)
					r := test.results()[0]
					sums[r.Name], want[r.Name] = sums[r.Name]+r.Statistic, r.DF
				}
				across := newSerial(sc)
				across.add(cards, fixedOrder(s))
				sums["serial"], want["serial"] = sums["serial"]+across.statistic(), s.size()
			}
			for name, sum := range sums {
				if !near(sum/orders, float64(want[name])) {
					t.Errorf("%s has the mean %g, want %d", name, sum/orders, want[name])
				}
			}
		})
	}
}

func TestWhatCardsHaveInCommonMatchesACountOfEveryOrder(t *testing.T) {
	for _, s := range []shape{{8, 1}, {4, 2}} {
		all, orders := newCommon(s), 0.0
		var squares [relationCount][5]float64 // by distance
		for cards := range everyOrder(s) {
			orders++
			all.add(cards, nil)
			one := newCommon(s)
			one.add(cards, nil)
			one.count()
			for i := range squares {
				for distance, sum := range one.byDistance(i)[:5] {
					squares[i][distance] += square(sum)
				}
			}
		}
		all.count()
		for i, r := range s.relations() {
			if i == nextRank { // it takes three ranks
				continue
			}
			chance := float64(r.mates) / float64(s.size()-1)
			if least, most := slices.Min(all.counts[i]), slices.Max(all.counts[i]); least != most || !near(float64(most), chance*orders) {
				t.Errorf("%v, %s: counts of %d to %d, want %g", s, r.name, least, most, chance*orders)
			}
			for distance := 1; distance <= 4; distance++ {
				mean, variance := s.distanceMoments(distance, chance)
				if got := squares[i][distance]/orders - square(mean); !near(got, variance) {
					t.Errorf("%v, %s, distance %d: the variance is %g, not %g", s, r.name, distance, got, variance)
				}
			}
		}
	}
}

func TestEveryCardHasItsMates(t *testing.T) {
	for _, s := range []shape{{52, 1}, {48, 2}, {36, 3}} {
		one, cards := newCommon(s), make(order, s.size())
		for i := range cards {
			cards[i] = uint8(i % s.kinds)
		}
		one.add(cards, nil)
		one.count()
		for i, r := range s.relations() {
			var pairs int64
			for _, count := range one.counts[i] {
				pairs += count
			}
			if want := int64(s.size() * r.mates / 2); pairs != want {
				t.Errorf("%v, %s: %d pairs, want %d", s, r.name, pairs, want)
			}
		}
	}
}

func TestChiSquareTail(t *testing.T) {
	// With two degrees of freedom the tail is exp(−x/2); with one, erfc(√(x/2)).
	if p := chiSquare("", 10, 2).P; !near(p, math.Exp(-5)) {
		t.Errorf("2 degrees: %g", p)
	}
	if p := chiSquare("", 8, 1).P; !near(p, math.Erfc(2)) {
		t.Errorf("1 degree: %g", p)
	}
}
