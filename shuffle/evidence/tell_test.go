package evidence

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestTheBoardIsToldStreetByStreet(t *testing.T) {
	const show = 0
	for want, draws := range map[string][]int{
		"flop: 3; turn: 1; river: 1":                                                  {3, 1, 1},
		"flop: 3; turn: 1; river: 1; turn, run 2: 1; river, run 2: 1":                 {3, show, 4},
		"flop: 3; turn: 1; river: 1; river, run 2: 1; river, run 3: 1":                {3, 1, show, 1, 1, 1},
		"flop: 3; turn: 1; river: 1; flop, run 2: 3; turn, run 2: 1; river, run 2: 1": {show, 5, 5},
		"flop: 3; turn: 1; river: 1; board: 1":                                        {5, 1, show},
		"flop: 3; board: 3; board: 2":                                                 {3, 3, 2},
		"board: 2":                                                                    {2},
	} {
		l := house.New()
		h := l.FaceDown("t", 1).Commit().Deal()
		for _, count := range draws {
			if count == show {
				h.Show(0)
			} else {
				h.Up(count)
			}
		}
		c := must.Get(Judge(l.Trust, must.Get(json.Marshal(h.Close(proof.Played).File(0)))))
		var told, cards []string
		for step := 2; step < 2+len(draws); step++ {
			for _, phrase := range c.Tell(step) {
				if street, list, ok := strings.Cut(phrase, ": "); ok {
					told, cards = append(told, fmt.Sprint(street, ": ", len(strings.Fields(list)))), append(cards, list)
				}
			}
		}
		if got := strings.Join(told, "; "); got != want || strings.Join(cards, " ") != names(c.FaceDown.Cards[6:]) {
			t.Errorf("%v is told as %s, with %v", draws, got, cards)
		}
	}
}
