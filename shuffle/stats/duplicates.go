package stats

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

// duplicates counts shuffles that came before, anywhere in the sample. It is
// the test that finds a generator with few seeds, whose shuffles are otherwise
// sound.
type duplicates struct {
	shuffles int64
	// A fingerprint is 9 bytes of a hash. The first chooses the list, so that
	// growing one never copies much.
	seen [256][]uint64
}

func (t *duplicates) add(current, _ order) {
	t.shuffles++
	hash := sha256.Sum256(current)
	t.seen[hash[0]] = append(t.seen[hash[0]], binary.BigEndian.Uint64(hash[1:]))
}

// The smallest deck has 36! > 2^138 orders, so honest repeats are all but
// entirely chance matches of fingerprints, whose number is Poisson.
func (t *duplicates) results() []Result {
	var repeats float64
	for _, list := range t.seen {
		slices.Sort(list)
		for i := 1; i < len(list); i++ {
			if list[i] == list[i-1] {
				repeats++
			}
		}
	}
	result := Result{Name: "duplicates", Statistic: repeats, P: 1}
	if repeats > 0 {
		pairs := float64(t.shuffles) * float64(t.shuffles-1) / 2
		result.P = mathext.GammaIncReg(repeats, pairs*0x1p-72)
	}
	return []Result{result}
}
