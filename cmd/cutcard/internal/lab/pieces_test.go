package lab

import (
	"math"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle/facedown"
)

func TestAPieceThatFavoursAPositionIsNamed(t *testing.T) {
	counts := newPieceCounts(facedown.Game{Deck: facedown.Numbers, Count: 2})
	for range 9 {
		counts.add([]int{1, 0})
	}
	counts.add([]int{0, 1})
	// Nine or more heads in ten come 11 ways in 1,024, and there are two tails of four cells.
	if r := counts.result(); math.Abs(r.P-8*11.0/1024) > 1e-12 || !strings.HasPrefix(r.Worst, "1 is card 1: 9 times") {
		t.Errorf("%+v", r)
	}
}
