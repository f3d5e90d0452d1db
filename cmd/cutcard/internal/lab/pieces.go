package lab

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// pieceCounts counts each piece at each position. It is for what the battery does not know: jokers and numbers.
type pieceCounts struct {
	game     facedown.Game
	shuffles int64
	counts   []uint32 // by position, then piece
}

func newPieceCounts(game facedown.Game) *pieceCounts {
	return &pieceCounts{game: game, counts: make([]uint32, game.Size()*game.Size())}
}

func (p *pieceCounts) add(pieces []int) {
	p.shuffles++
	for position, piece := range pieces {
		p.counts[position*len(pieces)+piece]++
	}
}

// Each count is binomial, and the p-value allows for both tails of every one.
func (p *pieceCounts) result() stats.Result {
	size, trials := p.game.Size(), float64(p.shuffles)
	chance, least, most := 1/float64(size), slices.Min(p.counts), slices.Max(p.counts)
	count, tail := most, mathext.RegIncBeta(float64(most), trials-float64(most)+1, chance)
	if low := mathext.RegIncBeta(trials-float64(least), float64(least)+1, 1-chance); low < tail {
		count, tail = least, low
	}
	cell := slices.Index(p.counts, count)
	return stats.Result{
		Name: "piece by position: worst cell", Statistic: float64(count), P: min(1, tail*2*float64(len(p.counts))),
		Measures: "whether one card, joker or number favours or avoids one position",
		Worst: fmt.Sprintf("%s is card %d: %d times, where %.1f were expected",
			p.game.Name(cell%size), cell/size+1, count, trials*chance),
	}
}
