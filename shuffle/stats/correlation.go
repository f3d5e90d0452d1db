package stats

import (
	"fmt"
	"math"
)

// A score gives each card a whole number, such that a deck sums to zero.
type score struct {
	shape
	name string
	of   [maxKinds]int64

	// The moments of the scores w, x, y, z at four different positions.
	xx, xy, xxyy, xxyz, wxyz float64
}

func rankScore(s shape) *score {
	return newScore("ranks", s, func(card int) int { return 2*(card%s.ranks()) - (s.ranks() - 1) })
}

func suitScore(s shape) *score {
	return newScore("suits", s, func(card int) int { return 2*(card/s.ranks()) - (suits - 1) })
}

func newScore(name string, s shape, of func(card int) int) *score {
	sc := &score{shape: s, name: name}
	var squares, fourths float64 // summed over the shoe
	for card := range s.kinds {
		sc.of[card] = int64(of(card))
		squares += float64(s.copies) * square(float64(of(card)))
		fourths += float64(s.copies) * square(square(float64(of(card))))
	}
	n := float64(s.size())
	sc.xx = squares / n
	sc.xy = -squares / (n * (n - 1))
	sc.xxyy = (square(squares) - fourths) / (n * (n - 1))
	sc.xxyz = (2*fourths - square(squares)) / (n * (n - 1) * (n - 2))
	sc.wxyz = (3*square(squares) - 6*fourths) / (n * (n - 1) * (n - 2) * (n - 3))
	return sc
}

// serial correlates each position with the same one in the previous shuffle.
type serial struct {
	*score
	pairs int64
	sums  []int64
}

func newSerial(sc *score) *serial { return &serial{score: sc, sums: make([]int64, sc.size())} }

func (t *serial) add(current, previous order) {
	if previous == nil {
		return
	}
	t.pairs++
	for i, card := range current {
		t.sums[i] += t.of[card] * t.of[previous[i]]
	}
}

func (t *serial) results() []Result {
	if t.pairs < minPairs {
		return nil
	}
	result := chiSquare("serial correlation: "+t.name+" across shuffles", t.statistic(), t.size())
	var largest float64
	for position, sum := range t.sums {
		if r := float64(sum) / float64(t.pairs) / t.xx; math.Abs(r) > largest {
			largest = math.Abs(r)
			result.Worst = correlated(fmt.Sprintf("card %d and that of the shuffle before", position+1), r, 0)
		}
	}
	return []Result{result}
}

func correlated(what string, correlation, expected float64) string {
	return fmt.Sprintf("%s: a correlation of %.4f, where %.4f was expected", what, correlation, expected)
}

// A pair adds xx² to each sum's variance and xy² to each covariance. That
// matrix has one eigenvalue for the sums' mean and another for the rest.
func (t *serial) statistic() float64 {
	n := float64(t.size())
	var mean, spread float64
	for _, sum := range t.sums {
		mean += float64(sum) / n
	}
	for _, sum := range t.sums {
		spread += square(float64(sum) - mean)
	}
	variance, covariance := square(t.xx), square(t.xy)
	return (spread/(variance-covariance) + n*square(mean)/(variance+(n-1)*covariance)) / float64(t.pairs)
}

// neighbours correlates each card with the next one dealt.
type neighbours struct {
	*score
	shuffles, sum int64
}

func (t *neighbours) add(current, _ order) {
	var sum int64
	for i, card := range current[1:] {
		sum += t.of[card] * t.of[current[i]]
	}
	t.shuffles, t.sum = t.shuffles+1, t.sum+sum
}

// Two of a shuffle's n−1 products share both cards, one or none.
func (t *neighbours) results() []Result {
	n, shuffles := float64(t.size()), float64(t.shuffles)
	mean := (n - 1) * t.xy
	variance := (n-1)*t.xxyy + 2*(n-2)*t.xxyz + (n-2)*(n-3)*t.wxyz - square(mean)
	statistic := square(float64(t.sum)-shuffles*mean) / (shuffles * variance)
	result := chiSquare("serial correlation: "+t.name+" of neighbours", statistic, 1)
	result.Worst = correlated("each card and the next", float64(t.sum)/shuffles/(n-1)/t.xx, t.xy/t.xx)
	return []Result{result}
}

// interplay correlates every two positions of a shuffle. A shoe is cut into
// stretches of one deck's length, so that the work grows only with its size.
type interplay struct {
	*score
	shuffles int64
	sums     []int64 // by stretch, then position, then earlier position
}

func newInterplay(sc *score) *interplay {
	return &interplay{score: sc, sums: make([]int64, sc.copies*sc.kinds*(sc.kinds-1)/2)}
}

func (t *interplay) add(current, _ order) {
	t.shuffles++
	var scores [maxKinds]int64
	sums := t.sums
	for ; len(current) > 0; current = current[t.kinds:] {
		for i, card := range current[:t.kinds] {
			x, row := t.of[card], sums[:i]
			for j, y := range scores[:len(row)] {
				row[j] += x * y
			}
			scores[i], sums = x, sums[i:]
		}
	}
}

// A stretch's sums are correlated wherever they share a position. Taking out
// the best fit of the form a[i] + a[j] leaves k(k−3)/2 dimensions in which the
// mean is zero and the covariance is xxyy − 2·xxyz + wxyz times the identity.
// What is left of different stretches is uncorrelated.
func (t *interplay) results() []Result {
	k := float64(t.kinds)
	var residue float64
	sums := t.sums
	for range t.copies {
		var total float64
		rows := make([]float64, t.kinds)
		for i := range t.kinds {
			for j, whole := range sums[:i] {
				sum := float64(whole)
				residue += square(sum)
				rows[i], rows[j], total = rows[i]+sum, rows[j]+sum, total+sum
			}
			sums = sums[i:]
		}
		for _, row := range rows {
			residue -= square(row) / (k - 2)
		}
		residue += 2 * square(total) / ((k - 1) * (k - 2))
	}
	variance := float64(t.shuffles) * (t.xxyy - 2*t.xxyz + t.wxyz)
	result := chiSquare("interplay correlation: "+t.name, residue/variance, t.copies*t.kinds*(t.kinds-3)/2)
	result.Worst = t.worst()
	return []Result{result}
}

func (t *interplay) worst() (worst string) {
	largest, sums := 0.0, t.sums
	for later := range t.size() {
		for earlier := later - later%t.kinds; earlier < later; earlier++ {
			mean := float64(sums[0]) / float64(t.shuffles)
			if sums = sums[1:]; math.Abs(mean-t.xy) > largest {
				largest = math.Abs(mean - t.xy)
				worst = correlated(fmt.Sprintf("cards %d and %d", earlier+1, later+1), mean/t.xx, t.xy/t.xx)
			}
		}
	}
	return worst
}
