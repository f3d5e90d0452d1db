package voids

import "slices"

// A twoByTwo counts the hands of one stratum, and those that have a trait.
type twoByTwo struct{ all, with counts }

const (
	negligible = 1e-40 // weights below this are dropped
	leastP     = 1e-30 // so no p-value is given as less than this
)

// exactTest is Fisher's two-sided test, over several strata. Voids are few, so
// no approximation would hold. Given each stratum's totals, its voided hands
// with the trait are hypergeometric, and their sum is the convolution.
func exactTest(strata []twoByTwo) float64 {
	null, observed := distribution{weights: []float64{1}}, 0
	for _, s := range strata {
		null = null.plus(hypergeometric(s))
		observed += int(s.with.voided)
	}
	var total, below, above float64
	for i, weight := range null.weights {
		total += weight
		if null.least+i <= observed {
			below += weight
		}
		if null.least+i >= observed {
			above += weight
		}
	}
	return max(leastP, min(1, 2*min(below, above)/total))
}

// A distribution gives the relative weights of least, least+1, and so on. The
// largest is at least 1.
type distribution struct {
	least   int
	weights []float64
}

// hypergeometric works outward from the mode, by the ratio of neighbours.
func hypergeometric(s twoByTwo) distribution {
	voided, with := float64(s.all.voided), float64(s.with.voided)+float64(s.with.played)
	hands := voided + float64(s.all.played)
	nextOver := func(count int) float64 { // P(count+1) / P(count)
		x := float64(count)
		return (with - x) * (voided - x) / ((x + 1) * (hands - with - voided + x + 1))
	}
	least, most := int(max(0, voided+with-hands)), int(min(voided, with))
	d := distribution{int((voided + 1) * (with + 1) / (hands + 2)), []float64{1}}
	mode := d.least
	for weight := 1.0; d.least > least && weight > negligible; {
		d.least--
		weight /= nextOver(d.least)
		d.weights = append(d.weights, weight)
	}
	slices.Reverse(d.weights)
	for count, weight := mode, 1.0; count < most && weight > negligible; count++ {
		weight *= nextOver(count)
		d.weights = append(d.weights, weight)
	}
	return d
}

// plus is the distribution of the sum of two independent counts.
func (d distribution) plus(e distribution) distribution {
	sum := make([]float64, len(d.weights)+len(e.weights)-1)
	for i, a := range d.weights {
		for j, b := range e.weights {
			sum[i+j] += a * b
		}
	}
	result, peak := distribution{least: d.least + e.least}, slices.Max(sum)
	for _, weight := range sum { // it rises, then falls
		if weight/peak > negligible {
			result.weights = append(result.weights, weight/peak)
		} else if result.weights == nil {
			result.least++
		}
	}
	return result
}
