package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type moves = []facedown.Move

func up(count int) moves         { return moves{{Kind: facedown.Up, Count: count}} }
func down(count, seat int) moves { return moves{{Kind: facedown.Down, Count: count, Seat: seat}} }
func show(first, count int) moves {
	return moves{{Kind: facedown.Show, First: first, Count: count}}
}

func (b *box) verifyFaceDown(file proof.FaceDownFile, flags ...string) rig.Result {
	path := b.write("hand.json", string(must.Get(json.Marshal(file))))
	return rig.Run(b.t, "cutcard", append([]string{"verify", "--trust", b.TrustFile, path}, flags...)...)
}

func TestFaceDownGames(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	standard := func(layout facedown.Layout, hole int) facedown.Game {
		return facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: layout, Hole: hole}
	}
	paiGow, shoe := standard(facedown.Free, 7), standard(facedown.Free, 0)
	paiGow.Jokers, shoe.Count = 1, 6
	burn := down(1, facedown.Nobody)
	var studRiver moves
	for seat := range 3 {
		studRiver = append(studRiver, down(1, seat)...)
	}

	games := map[string]struct {
		game  facedown.Game
		seats int
		draws []moves
		own   int // how many cards seat 0 is dealt face down
		known int // how many it has seen by the end
	}{
		"holdem":    {standard(facedown.Flop, 2), 9, []moves{up(3), up(1), up(1), show(4, 2)}, 2, 9},
		"omaha-5":   {standard(facedown.Flop, 5), 9, []moves{up(3), up(1), up(1), slices.Concat(show(0, 5), show(40, 5))}, 5, 15},
		"omaha-6":   {standard(facedown.Flop, 6), 7, []moves{up(3), up(1), up(1), show(6, 6)}, 6, 17},
		"run-twice": {standard(facedown.Flop, 2), 2, []moves{up(3), show(0, 4), up(1), up(1), up(1), up(1)}, 2, 11},
		// Three of eight reach the river.
		"stud": {standard(facedown.Free, 2), 8, []moves{up(8), up(8), up(6), up(4), studRiver, slices.Concat(show(2, 2), show(43, 1))}, 3, 32},
		// All eight stay, so the deck runs short and the last card is shared.
		"stud-full": {standard(facedown.Free, 2), 8, []moves{up(8), up(8), up(8), up(8), slices.Concat(burn, up(1)), show(0, 16)}, 2, 49},
		"draw": {standard(facedown.Free, 5), 6, []moves{
			slices.Concat(burn, down(3, 0), down(1, 1), down(2, 4)), slices.Concat(show(5, 4), show(34, 1)),
		}, 8, 13},
		// The dealer's seven, four left over, and then all is shown, so the joker is too.
		"pai-gow": {paiGow, 6, []moves{slices.Concat(down(7, facedown.Nobody), down(4, facedown.Nobody)), show(0, 53)}, 7, 53},
		// In the second round the dealer's hole card stays down.
		"blackjack": {shoe, 3, []moves{burn, slices.Concat(up(7), burn), up(1), slices.Concat(show(8, 1), up(1)), slices.Concat(up(7), burn)}, 0, 17},
		"seat-draw": {facedown.Game{Deck: facedown.Numbers, Count: 180, Layout: facedown.Free}, 3, []moves{up(180)}, 0, 180},
	}
	t.Run("each", func(t *testing.T) {
		for name, c := range games {
			t.Run(name, func(t *testing.T) {
				b, hand, history := &box{Appliance: a, t: t}, rig.NewFaceDown(name, 1, c.seats), ""
				rig.Check(t, a.Client.DoFaceDown(t.Context(), hand.Commit(c.game, name, hand.Tickets...).WithRef("r-"+name), hand.Deal(hand.Seeds...)))
				for i, draw := range c.draws {
					history += fmt.Sprintf("round %d is over\n", i+1)
					rig.Check(t, a.Client.DoFaceDown(t.Context(), hand.Draw(i+1, history, draw...)))
				}
				rig.Check(t, a.Client.DoFaceDown(t.Context(), hand.Close(history)))

				file := hand.SeatFile(t, 0, history)
				if own := hand.Open(t, 0); len(own) != c.own || len(file.Cards) != c.known {
					t.Errorf("seat 0 was dealt %d cards, and knows %d", len(own), len(file.Cards))
				}
				told := b.verifyFaceDown(file, "--seed", hand.Seeds[0].String(), "--commit", hand.Records.Steps[0].ID.String()).
					Want(t, 0, "VALID", "r-"+name)
				words, names := strings.FieldsFunc(told, func(r rune) bool { return strings.ContainsRune(" \n,.;:", r) }), map[string]bool{}
				for _, card := range file.Cards {
					if names[card.Card] = true; !slices.Contains(words, card.Card) {
						t.Errorf("verify does not show %s:\n%s", card.Card, told)
					}
				}
				if name == "pai-gow" && !names["joker"] || name == "seat-draw" && len(names) != 180 {
					t.Errorf("the cards are %v", names)
				}

				at := map[int]int{}
				for seat := range c.seats {
					for _, card := range hand.SeatFile(t, seat, history).Cards {
						if other, seen := at[card.Piece]; seen && other != card.Position {
							t.Errorf("%s is at positions %d and %d", card.Card, other, card.Position)
						}
						at[card.Piece] = card.Position
					}
				}
				file.Cards[0].Piece, file.Cards[0].Card = file.Cards[1].Piece, ""
				b.verifyFaceDown(file).Want(t, 1, "INVALID")
			})
		}
	})
	if total := a.Audit(a.Socket).Total; total != (proof.Counts{Played: int64(len(games))}) {
		t.Errorf("the log has %+v", total)
	}
}
