package facedown

import (
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var holdem = Game{Deck: shuffle.Standard, Count: 1, Layout: Flop, Hole: 2}

func init() {
	testing.Init()
	must.Do(flag.Set("rapid.seed", "1")) // the command line can still choose another
}

func words[T any](list []T) string { return strings.Trim(fmt.Sprint(list), "[]") }

func TestTheWorkedHand(t *testing.T) {
	var vectors struct {
		Worked struct {
			ServerSeed, SaltOfSlot0   shuffle.Seed
			CommitID                  shuffle.Hash
			Order, Cut, Cards, Commit string
			Locks                     Locks
			Seats                     []struct {
				Seed  *shuffle.Seed
				Cards []Opening
			}
		}
	}
	must.Do(json.Unmarshal(must.Get(os.ReadFile("../testdata/face-down.json")), &vectors, json.MatchCaseInsensitiveNames(true)))
	w := vectors.Worked
	deck := must.Get(NewDeck(holdem, w.ServerSeed))
	if words(deck.order) != w.Order || deck.salts().of(0) != w.SaltOfSlot0 || !slices.Equal(deck.Locks(), w.Locks) {
		t.Fatal("the locked deck is another")
	}
	var seeds []*shuffle.Seed
	for _, seat := range w.Seats {
		if seeds = append(seeds, seat.Seed); !strings.Contains(w.Commit, "seat "+Pledge(*seat.Seed).String()) {
			t.Error("a pledge is another")
		}
	}
	cut := NewCut(holdem, w.CommitID, seeds)
	var names []string
	for _, piece := range deck.Pieces(cut) {
		names = append(names, holdem.Name(piece))
	}
	if words(cut) != w.Cut || words(names) != w.Cards {
		t.Errorf("cut %v, cards %v", cut, names)
	}
	_, moves, err := holdem.Deal(len(seeds))
	for i, seat := range w.Seats {
		if got := deck.Open(cut, DealtTo(must.Get(moves, err), i)); !slices.Equal(got, seat.Cards) {
			t.Errorf("seat %d has %v", i, got)
		}
	}
}

func TestADeckNeverPrints(t *testing.T) {
	deck := must.Get(NewDeck(holdem, shuffle.Seed{1}))
	if got := fmt.Sprintf("%v %+v %#v %d %x", deck, *deck, deck, deck, []*Deck{deck}); strings.ContainsAny(got, "0123456789") {
		t.Error(got)
	}
}

func TestGamesAndTheirPieces(t *testing.T) {
	for cause, game := range map[string]Game{
		"unknown deck": {Deck: "tarot"}, "layout \"holdem\"": {Deck: Numbers, Layout: "holdem"},
		"2 to 512, not 1": {Numbers, 1, 0, Free, 0}, "2 to 512, not 513": {Numbers, 513, 0, Free, 0},
		"no jokers": {Numbers, 9, 1, Free, 0}, "1 to 8, not 0": {shuffle.Short, 0, 0, Free, 0},
		"1 to 8, not 9": {shuffle.Short, 9, 0, Free, 0}, "0 to 16, not 17": {shuffle.Short, 1, 17, Free, 0},
		"36 cards, not 37": {shuffle.Short, 1, 0, Free, 37}, "one hole card": {shuffle.Short, 1, 0, Flop, 0},
	} {
		if err := game.Check(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v", cause, err)
		}
	}
	if holdem.CheckSeats(23) != nil || holdem.CheckSeats(24) == nil || holdem.CheckSeats(1) == nil {
		t.Error("hold'em takes 2 to 23 seats")
	}
	shoe := Game{shuffle.Spanish, 2, 1, Free, 0}
	if got := []string{shoe.Name(-1), shoe.Name(8), shoe.Name(48), shoe.Name(95), shoe.Name(96), shoe.Name(97)}; !slices.Equal(got, []string{"", "Jc", "2c", "As", "joker", ""}) {
		t.Error(got)
	}
}

// The house chooses the pieces, the salts and every lock. A piece has one lock, so only one of its copies can open.
func TestALockedDeckWithACardTwiceNeverOpensBoth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(2, 12).Draw(t, "size")
		game, below := Game{Deck: Numbers, Count: n, Layout: Free}, rapid.IntRange(0, n-1)
		order := rapid.SliceOfN(below, n, n).Draw(t, "order")
		salts := rapid.SliceOfN(rapid.ByteMax(2), n, n).Draw(t, "salts") // often the same
		locks, cut := make(Locks, 64*n), Cut(shuffled(shuffle.Seed{salts[0]}, n))
		for _, slot := range rapid.Permutation(cut).Draw(t, "locking order") {
			*locks.at(slot) = lock(slotLabel, shuffle.Seed{salts[slot]}, order[slot])
			*locks.at(n + order[slot]) = lock(pieceLabel, shuffle.Seed{salts[slot]}, slot)
		}
		var pieces, positions []int
		for try := range n * n * 3 {
			o := Opening{Position: try % n, Piece: try / n % n, Salt: shuffle.Seed{byte(try / n / n)}}
			if locks.Check(game, cut, o) != nil {
				continue
			}
			if slices.Contains(pieces, o.Piece) || slices.Contains(positions, o.Position) {
				t.Fatalf("%+v opens as well", o)
			}
			pieces, positions = append(pieces, o.Piece), append(positions, o.Position)
		}
		if slices.Sort(order); len(pieces) != len(slices.Compact(order)) {
			t.Fatalf("%d pieces open, not one of each", len(pieces))
		}
	})
}

// Whatever is asked, a position leaves the deck once and is turned up once, and a refused draw changes nothing.
func TestMovesAgreeWithAModel(t *testing.T) {
	number := rapid.OneOf(rapid.IntRange(-1, 4), rapid.IntRange(-2, 20), rapid.SampledFrom([]int{math.MinInt, math.MaxInt}))
	move := rapid.Custom(func(t *rapid.T) Move {
		kind := rapid.SampledFrom([]MoveKind{Up, Down, Show, Show, "peek"}).Draw(t, "kind")
		return Move{kind, number.Draw(t, "first"), number.Draw(t, "count"), number.Draw(t, "seat")}
	})
	rapid.Check(t, func(t *rapid.T) {
		game := Game{Numbers, 16, 0, rapid.SampledFrom([]Layout{Flop, Free}).Draw(t, "layout"), 2}
		play, _, err := game.Deal(3)
		down := must.Get(slices.Repeat([]bool{true}, 6), err)
		for _, moves := range rapid.SliceOfN(rapid.SliceOfN(move, 1, 2), 20, 40).Draw(t, "draws") {
			want, allowed := slices.Clone(down), true
			for _, m := range moves {
				allowed = allowed && m.Count > 0 && m.Count <= 16 && model(&want, game, m)
			}
			next, _, err := play.Draw(moves)
			if (err == nil) != allowed || !allowed && next != play {
				t.Fatalf("%v gave %v", moves, err)
			}
			if allowed {
				play, down = next, want
			}
			for position := range 17 {
				if play.Next != len(down) || play.isDown(position) != (position < len(down) && down[position]) {
					t.Fatalf("%+v is not %v", play, down)
				}
			}
		}
	})
}

func model(down *[]bool, game Game, m Move) (allowed bool) {
	if m.Kind == Show {
		if m.First < 0 || m.First > len(*down)-m.Count || slices.Contains((*down)[m.First:][:m.Count], false) {
			return false
		}
		clear((*down)[m.First:][:m.Count])
		return true
	}
	*down = append(*down, slices.Repeat([]bool{m.Kind == Down}, m.Count)...)
	return len(*down) <= 16 && (m.Kind == Up || m.Kind == Down && game.Layout == Free && m.Seat >= -1 && m.Seat < 3)
}

func BenchmarkLocks(b *testing.B) {
	for b.Loop() {
		must.Get(NewDeck(holdem, shuffle.Seed{})).Locks()
	}
}

func BenchmarkOpenFlop(b *testing.B) {
	for b.Loop() {
		must.Get(NewDeck(holdem, shuffle.Seed{})).Open(NewCut(holdem, shuffle.Hash{}, nil), []int{12, 13, 14})
	}
}
