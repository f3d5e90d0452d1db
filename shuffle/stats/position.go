package stats

import (
	"slices"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

// positions counts each card at each position.
type positions struct {
	shape
	shuffles int64
	counts   []int64 // by position, then card
}

func newPositions(s shape) *positions {
	return &positions{shape: s, counts: make([]int64, s.size()*s.kinds)}
}

func (t *positions) add(current, _ order) {
	t.shuffles++
	for position, card := range current {
		t.counts[position*t.kinds+int(card)]++
	}
}

// With n positions and k cards, one shuffle's table of indicators has the
// covariance n/(n−1) × (I − J/n) ⊗ (I − J/k)/k, where J is all ones. So
// Pearson's sum is a chi-square on (n−1)(k−1) degrees of freedom only once it
// is scaled by (n−1)/n. Unscaled, it fails honest samples too often.
func (t *positions) results() []Result {
	expected := float64(t.shuffles) / float64(t.kinds)
	var pearson float64
	for _, count := range t.counts {
		pearson += square(float64(count)-expected) / expected
	}
	n := t.size()
	uneven := chiSquare("card by position", pearson*float64(n-1)/float64(n), (n-1)*(t.kinds-1))

	tooEven := uneven
	tooEven.Name = "card by position: too even"
	tooEven.P = mathext.GammaIncReg(float64(uneven.DF)/2, uneven.Statistic/2)

	return []Result{uneven, tooEven, t.worstCell()}
}

// worstCell finds one card that favours one position, which thousands of sound
// cells would hide in the sum. Each count is binomial, and the p-value allows
// for both tails of every cell.
func (t *positions) worstCell() Result {
	null := distuv.Binomial{N: float64(t.shuffles), P: 1 / float64(t.kinds)}
	tail := func(count, outward float64) (sum float64) {
		for x := count; null.Prob(x) > sum*1e-17; x += outward {
			sum += null.Prob(x)
		}
		return sum
	}
	least, most := float64(slices.Min(t.counts)), float64(slices.Max(t.counts))
	count, p := most, tail(most, 1)
	if low := tail(least, -1); low < p {
		count, p = least, low
	}
	return Result{Name: "card by position: worst cell", Statistic: count, P: min(1, p*2*float64(len(t.counts)))}
}

func chiSquare(name string, statistic float64, df int) Result {
	statistic = max(statistic, 0) // rounding can take a projection below zero
	return Result{name, statistic, df, mathext.GammaIncRegComp(float64(df)/2, statistic/2)}
}

func square(x float64) float64 { return x * x }
