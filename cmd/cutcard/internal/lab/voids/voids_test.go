package voids

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

var (
	holdem = Game{Deck: shuffle.Standard, Decks: 1, Hole: 2}
	omaha  = Game{Deck: shuffle.Standard, Decks: 1, Hole: 4}
	shoe   = Game{Deck: shuffle.Spanish, Decks: 2}
)

func shuffled(r *rand.Rand, game Game) []shuffle.Card {
	cards, _ := shuffle.Game{Deck: game.Deck, Decks: game.Decks, Layout: shuffle.Shoe}.Unshuffled()
	r.Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
	return cards
}

func TestExactTest(t *testing.T) {
	tea := twoByTwo{counts{4, 4}, counts{played: 0, voided: 4}} // Fisher's lady: 1 way in 70
	for _, c := range []struct {
		strata []twoByTwo
		want   float64
	}{
		{[]twoByTwo{tea}, 2.0 / 70},
		{[]twoByTwo{{counts{4, 4}, counts{played: 3, voided: 1}}}, 2 * 17.0 / 70},
		{[]twoByTwo{tea, tea}, 2.0 / 70 / 70},
		{[]twoByTwo{tea, {counts{4, 4}, counts{played: 1, voided: 3}}}, 2 * 33.0 / 70 / 70},
		{[]twoByTwo{{counts{9, 3}, counts{}}}, 1},
		{[]twoByTwo{{counts{9, 3}, counts{9, 3}}}, 1},
		{[]twoByTwo{{counts{1e6, 1e4}, counts{played: 1e5, voided: 1e4}}}, leastP},
	} {
		if got := exactTest(c.strata); math.Abs(got/c.want-1) > 1e-9 {
			t.Errorf("%v: p = %g, want %g", c.strata, got, c.want)
		}
	}
}

// play deals at four tables. They honestly void 1 hand in 50, and table t2 also
// voids those that it dislikes.
func play(t *testing.T, r *rand.Rand, game Game, hands uint64, dislikes func(h Hand, played int) bool) ([]stats.Result, []Row) {
	t.Helper()
	var c Comparison
	for table := range 4 {
		played := 0
		for n := range hands {
			h := Hand{Table: fmt.Sprint("t", table), Number: n + 1, Game: game, Seats: 6, Cards: shuffled(r, game)}
			if h.Voided = r.IntN(50) == 0 || table == 2 && dislikes(h, played); !h.Voided {
				played++
			}
			if err := c.Add(h); err != nil {
				t.Fatal(err)
			}
		}
	}
	return c.Results()
}

func wins(h Hand, seat int) bool {
	return stratum{h.Game, h.Seats}.observe(h)[seat]&1 != 0
}

func TestCheatsAreFoundAndNamed(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, c := range []struct {
		game         Game
		place, trait string
		dislikes     func(h Hand, played int) bool
	}{
		{holdem, "seat 1", "holds an ace", func(h Hand, _ int) bool { return rank(h.Cards[2]) == ace && r.IntN(2) == 0 }},
		{holdem, "seat 0", "holds a pair of jacks or better", func(h Hand, _ int) bool {
			return rank(h.Cards[0]) >= jack && rank(h.Cards[0]) == rank(h.Cards[1])
		}},
		{omaha, "seat 4", "wins or splits at showdown", func(h Hand, _ int) bool { return r.IntN(3) == 0 && wins(h, 4) }},
		{holdem, "chair 5, if only played hands move the button", "wins or splits at showdown", func(h Hand, played int) bool {
			return r.IntN(3) == 0 && wins(h, 5-played%6)
		}},
		{holdem, "chair 5, if every hand moves the button", "wins or splits at showdown", func(h Hand, _ int) bool {
			return r.IntN(3) == 0 && wins(h, 5-int(h.Number-1)%6)
		}},
		{shoe, "card 1 of the shoe", "is an ace", func(h Hand, _ int) bool { return rank(h.Cards[0]) == ace }},
	} {
		results, rows := play(t, r, c.game, 1000, c.dislikes)
		found := rows[slices.IndexFunc(rows, func(row Row) bool { return row.Table != "" })]
		if stats.Adjust(results) > 1e-4 || found.Table != "t2" || found.Place != c.place || found.Trait != c.trait {
			t.Errorf("%s %s: got %v and %+v", c.place, c.trait, results, found)
		}
	}
}

func TestHonestVoidsPass(t *testing.T) {
	r, failed := rand.New(rand.NewPCG(3, 3)), 0
	for range 50 {
		if results, _ := play(t, r, holdem, 200, func(Hand, int) bool { return false }); stats.Adjust(results) < stats.Alpha {
			failed++
		}
	}
	if failed > 2 {
		t.Errorf("%d of 50 honest logs fail", failed)
	}
}

// Pooled, seat 0 would win far fewer of the voided hands.
func TestVoidingMoreAtAFullTableIsNoCheating(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var c Comparison
	for n := range uint64(4000) {
		h := Hand{Table: "t", Number: n + 1, Game: holdem, Seats: 2, Cards: shuffled(r, holdem), Voided: r.IntN(100) == 0}
		if r.IntN(2) == 0 {
			h.Seats, h.Voided = 9, r.IntN(3) == 0
		}
		if err := c.Add(h); err != nil {
			t.Fatal(err)
		}
	}
	if results, rows := c.Results(); len(results) != 2 || stats.Adjust(results) < stats.Alpha {
		t.Errorf("%v, %+v", results, rows[0])
	}
}

func TestATableOfOneHandTakesLittleMemory(t *testing.T) {
	heap := func() int64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	const tables = 10_000
	var c Comparison
	cards, before := shuffled(rand.New(rand.NewPCG(5, 5)), holdem), heap()
	for n := range tables {
		if err := c.Add(Hand{Table: fmt.Sprint("t", n), Number: 1, Game: holdem, Seats: 9, Cards: cards}); err != nil {
			t.Fatal(err)
		}
	}
	if each := (heap() - before) / int64(len(c.tables)); each > 200 {
		t.Errorf("a table takes %d bytes", each)
	}
	runtime.KeepAlive(&c)
}

func TestRowsBeyondTheLimitAreStillAllowedFor(t *testing.T) {
	const tables, seats = MaxRows/(3*23) + 1, 23
	var c Comparison
	r := rand.New(rand.NewPCG(6, 6))
	for n := range uint64(2 * tables) {
		h := Hand{Table: fmt.Sprint("t", n/2), Number: n%2 + 1, Game: holdem, Seats: seats, Cards: shuffled(r, holdem), Voided: n%2 == 0}
		if err := c.Add(h); err != nil {
			t.Fatal(err)
		}
	}
	results, rows := c.Results()
	if len(rows) != MaxRows || results[1].Statistic != tables*3*seats || !slices.IsSortedFunc(rows, leastLikelyFirst) {
		t.Errorf("%d rows, %v", len(rows), results)
	}
}
