package stats

import (
	"math"
	"math/big"
)

// Each function here returns an exact distribution, indexed by value. They
// count in whole numbers, as the alternating sums would cancel in floating point.

// matchesNull is the number of positions at which a shuffle agrees with a fixed
// order. The ways to force j matches are the coefficients of the rook
// polynomial of one copies × copies block for each card. Each leaves (n−j)!
// orders, and inclusion–exclusion turns "these j match" into "exactly j match".
func matchesNull(s shape) []float64 {
	block := make([]*big.Int, s.copies+1)
	for j := range block {
		block[j] = product(choose(s.copies, j), choose(s.copies, j), factorial(j))
	}
	ways := []*big.Int{big.NewInt(1)}
	for range s.kinds {
		ways = multiply(ways, block)
	}
	n := s.size()
	for j := range ways {
		ways[j].Mul(ways[j], factorial(n-j))
	}
	// Inclusion–exclusion is the substitution of x−1 for x.
	for done := range n {
		for j := n - 1; j >= done; j-- {
			ways[j].Sub(ways[j], ways[j+1])
		}
	}
	return normalise(ways)
}

// sharedNull is the overlap of two subsets of one size: hypergeometric.
func sharedNull(kinds, size int) []float64 {
	ways := make([]*big.Int, size+1)
	for shared := range ways {
		ways[shared] = product(choose(size, shared), choose(kinds-size, size-shared))
	}
	return normalise(ways)
}

// collectorNull is the number of cards dealt, without replacement, until each
// of the equal groups has shown. The sets of t cards that touch every group are
// the coefficient of x^t in ((1+x)^size − 1)^groups.
func collectorNull(n, groups int) []float64 {
	group := binomials(n / groups)
	group[0].SetInt64(0)
	complete := []*big.Int{big.NewInt(1)}
	for range groups {
		complete = multiply(complete, group)
	}
	null := make([]float64, n+1)
	before := new(big.Rat)
	for t, all := range binomials(n) {
		by := new(big.Rat).SetFrac(complete[t], all)
		null[t], _ = before.Sub(by, before).Float64()
		before = by
	}
	return null
}

// waitNull is the number of independent draws until all four suits have shown.
func waitNull() []float64 {
	longer := func(draws int) float64 {
		t := float64(draws)
		return 4*math.Pow(0.75, t) - 6*math.Pow(0.5, t) + 4*math.Pow(0.25, t)
	}
	null := make([]float64, longestWait+1)
	for t := suits; t < longestWait; t++ {
		null[t] = longer(t-1) - longer(t)
	}
	null[longestWait] = longer(longestWait - 1)
	return null
}

// risingNull is the number of rising runs: the Eulerian numbers for a deck, and
// Simon Newcomb's for a shoe. By MacMahon's identity, the orders with r runs
// are the coefficient of x^r in (1−x)^(n+1) × Σ C(copies+r−1, copies)^kinds x^r.
func risingNull(s shape) []float64 {
	n := s.size()
	ways := make([]*big.Int, n+1)
	for r := range ways {
		ways[r] = new(big.Int).Exp(choose(s.copies+r-1, s.copies), big.NewInt(int64(s.kinds)), nil)
	}
	for range n + 1 {
		for r := n; r > 0; r-- {
			ways[r].Sub(ways[r], ways[r-1])
		}
	}
	return normalise(ways)
}

// colourNull is the number of runs among n cards, half of each colour (Wald and
// Wolfowitz): the ways to cut each colour into its share of the runs.
func colourNull(n int) []float64 {
	cuts := binomials(n/2 - 1)
	ways := zeros(n + 1)
	for runs := 2; runs <= n; runs++ {
		ways[runs].Mul(cuts[runs/2-1], cuts[(runs+1)/2-1])
	}
	return normalise(ways)
}

func choose(n, k int) *big.Int { return new(big.Int).Binomial(int64(n), int64(k)) }
func factorial(n int) *big.Int { return new(big.Int).MulRange(1, int64(n)) }

// binomials returns the coefficients of (1+x)^n.
func binomials(n int) []*big.Int {
	row := zeros(n + 1)
	row[0].SetInt64(1)
	for k := 1; k <= n; k++ {
		row[k].Mul(row[k-1], big.NewInt(int64(n-k+1))).Quo(row[k], big.NewInt(int64(k)))
	}
	return row
}

func product(factors ...*big.Int) *big.Int {
	result := big.NewInt(1)
	for _, factor := range factors {
		result.Mul(result, factor)
	}
	return result
}

func zeros(n int) []*big.Int {
	numbers := make([]*big.Int, n)
	for i := range numbers {
		numbers[i] = new(big.Int)
	}
	return numbers
}

// multiply multiplies two polynomials.
func multiply(a, b []*big.Int) []*big.Int {
	result, term := zeros(len(a)+len(b)-1), new(big.Int)
	for i := range a {
		for j := range b {
			result[i+j].Add(result[i+j], term.Mul(a[i], b[j]))
		}
	}
	return result
}

func normalise(ways []*big.Int) []float64 {
	total := new(big.Int)
	for _, count := range ways {
		total.Add(total, count)
	}
	null := make([]float64, len(ways))
	for value, count := range ways {
		null[value], _ = new(big.Float).Quo(new(big.Float).SetInt(count), new(big.Float).SetInt(total)).Float64()
	}
	return null
}
