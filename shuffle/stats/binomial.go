package stats

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// A search looks among many counts for the least likely one. That finds a fault
// in one place, which thousands of sound counts would hide in a sum.
type search struct {
	tails           float64 // how many the p-value must allow for
	p, deviations   float64
	count, expected float64
	what            func() string
}

// binomials considers counts of one event in different places, each out of that many trials.
func (s *search) binomials(counts []int64, trials int64, chance float64, what func(place int) string) {
	if trials == 0 || chance <= 0 || chance >= 1 {
		return
	}
	s.tails += 2 * float64(len(counts))
	least, most := 0, 0
	for place, count := range counts {
		if count < counts[least] {
			least = place
		} else if count > counts[most] {
			most = place
		}
	}
	null := distuv.Binomial{N: float64(trials), P: chance}
	for _, place := range []int{most, least} {
		count := float64(counts[place])
		s.consider(binomialTail(null, count), count, null.Mean(), null.Variance(), func() string { return what(place) })
	}
}

// normal considers a sum that is large enough to be close to normal.
func (s *search) normal(count, expected, variance float64, what func() string) {
	s.tails += 2
	s.consider(math.Erfc(math.Abs(count-expected)/math.Sqrt(2*variance))/2, count, expected, variance, what)
}

func (s *search) consider(p, count, expected, variance float64, what func() string) {
	// Gross faults all have a p-value of 0.
	deviations := math.Abs(count-expected) / math.Sqrt(variance)
	if s.what == nil || p < s.p || p == s.p && deviations > s.deviations {
		s.p, s.deviations, s.count, s.expected, s.what = p, deviations, count, expected, what
	}
}

// result has the least likely count as its statistic.
func (s *search) result(name string) Result {
	if s.what == nil {
		return Result{Name: name, P: 1}
	}
	return Result{
		Name: name, Statistic: s.count, P: min(1, s.p*s.tails), Worst: tallied(s.what(), s.count, s.expected),
	}
}

func tallied(what string, count, expected float64) string {
	return fmt.Sprintf("%s: %.0f times, where %.1f were expected", what, count, expected)
}

// binomialTail is the exact chance of that count, or one further from the mean on its side.
func binomialTail(null distuv.Binomial, count float64) (sum float64) {
	outward := math.Copysign(1, count-null.Mean())
	for term := null.Prob(count); term > sum*1e-17; term = null.Prob(count) {
		sum, count = sum+term, count+outward
	}
	return sum
}
