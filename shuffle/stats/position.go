package stats

import (
	"fmt"

	"gonum.org/v1/gonum/mathext"

	"github.com/cutcard/cutcard/shuffle"
)

// positions counts each card at each position.
type positions struct {
	shape
	cards    []shuffle.Card
	shuffles int64
	counts   []int64 // by position, then card
}

func newPositions(s shape, cards []shuffle.Card) *positions {
	return &positions{shape: s, cards: cards, counts: make([]int64, s.size()*s.kinds)}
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

	var cells search
	cells.binomials(t.counts, t.shuffles, 1/float64(t.kinds), func(cell int) string {
		return fmt.Sprintf("%v is card %d", t.cards[cell%t.kinds], cell/t.kinds+1)
	})
	worstCell := cells.result("card by position: worst cell")
	uneven.Worst = worstCell.Worst
	return []Result{uneven, tooEven, worstCell}
}

func chiSquare(name string, statistic float64, df int) Result {
	statistic = max(statistic, 0) // rounding can take a projection below zero
	return Result{Name: name, Statistic: statistic, DF: df, P: mathext.GammaIncRegComp(float64(df)/2, statistic/2)}
}

func square(x float64) float64 { return x * x }
