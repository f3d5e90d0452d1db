package stats_test

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var long = flag.Bool("long", false, "run at full size, as `make lab-long` does")

func size(quick, full int) int {
	if *long {
		return full
	}
	return quick
}

var oneDeck = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Shoe}

// A dealer returns the next shuffle.
type dealer func() []shuffle.Card

func seeded(seed int) *rand.Rand {
	var key [32]byte
	binary.BigEndian.PutUint64(key[:], uint64(seed))
	return rand.New(rand.NewChaCha8(key))
}

// honest is the production shuffle, of seeds from a seeded generator.
func honest(game shuffle.Game, r *rand.Rand) dealer {
	return func() []shuffle.Card {
		var seed shuffle.Seed
		for i := 0; i < len(seed); i += 8 {
			binary.BigEndian.PutUint64(seed[i:], r.Uint64())
		}
		return must.Get(game.Shuffle(seed))
	}
}

// swapping is Fisher–Yates with the given choice of the other position.
func swapping(game shuffle.Game, other func(i int) int) dealer {
	return func() []shuffle.Card {
		cards := must.Get(game.Unshuffled())
		for i := len(cards) - 1; i >= 1; i-- {
			j := other(i)
			cards[i], cards[j] = cards[j], cards[i]
		}
		slices.Reverse(cards)
		return cards
	}
}

func uniform(game shuffle.Game, r *rand.Rand) dealer {
	return swapping(game, func(i int) int { return r.IntN(i + 1) })
}

func run(game shuffle.Game, shuffles int, deal dealer) []stats.Result {
	battery := must.Get(stats.New(game.Deck, game.Decks))
	for range shuffles {
		if err := battery.Add("", deal()); err != nil {
			panic(err)
		}
	}
	return must.Get(battery.Results())
}

func failures(results []stats.Result) (names []string) {
	for _, r := range results {
		if r.P*float64(len(results)) < stats.Alpha {
			names = append(names, r.Name)
		}
	}
	return names
}

func wantCaught(t *testing.T, results []stats.Result, by string) {
	t.Helper()
	failed := failures(results)
	t.Logf("adjusted p %.3g; %d of %d tests fail: %s", stats.Adjust(results), len(failed), len(results), strings.Join(failed, "; "))
	if stats.Adjust(results) >= stats.Alpha || !slices.Contains(failed, by) {
		t.Errorf("not caught by %q", by)
	}
}

func TestClassicFaultsAreCaught(t *testing.T) {
	r := seeded(1)
	seedBits := size(20, 32)
	for _, fault := range []struct {
		name, by string
		quick    int
		deal     dealer
	}{
		{"Sattolo", "card by position", 1000, swapping(oneDeck, r.IntN)},
		{"swap with any position", "card by position", 3000, swapping(oneDeck, func(int) int { return r.IntN(52) })},
		{"byte modulo n", "card by position", 15_000, swapping(oneDeck, func(i int) int { return r.IntN(256) % (i + 1) })},
		{fmt.Sprintf("%d-bit seeds", seedBits), "duplicates", 4000, func() []shuffle.Card {
			var seed shuffle.Seed
			binary.BigEndian.PutUint64(seed[:], r.Uint64N(1<<seedBits))
			return must.Get(oneDeck.Shuffle(seed))
		}},
	} {
		t.Run(fault.name, func(t *testing.T) {
			wantCaught(t, run(oneDeck, size(fault.quick, 1_000_000), fault.deal), fault.by)
		})
	}
}

// Each test must be able to fail, for a shoe as for a deck.
func TestEveryTestCatchesItsFault(t *testing.T) {
	type cards = []shuffle.Card
	rank := func(c shuffle.Card) int { return int(c) % 13 }
	suit := func(c shuffle.Card) int { return int(c) / 13 }
	// bring swaps to position at the first card from there on that is wanted.
	bring := func(c cards, at int, wanted func(shuffle.Card) bool) {
		if i := slices.IndexFunc(c[at:], wanted); i >= 0 {
			c[at], c[at+i] = c[at+i], c[at]
		}
	}
	echo := func(of func(shuffle.Card) int) func(c, previous cards) {
		return func(c, previous cards) {
			bring(c, 0, func(card shuffle.Card) bool { return of(card) == of(previous[0]) })
		}
	}
	follow := func(of func(shuffle.Card) int, at int) func(c, _ cards) {
		return func(c, _ cards) { bring(c, at, func(card shuffle.Card) bool { return of(card) == of(c[0]) }) }
	}
	sortStart := func(by func(shuffle.Card) int) func(c, _ cards) {
		return func(c, _ cards) { slices.SortFunc(c[:len(c)/2], func(a, b shuffle.Card) int { return by(a) - by(b) }) }
	}
	id := func(c shuffle.Card) int { return int(c) }
	faults := map[string]func(c, previous cards){
		"card by position": sortStart(rank),
		"card by position: too even": func(c, previous cards) {
			copy(c, previous[1:])
			c[len(c)-1] = previous[0]
		},
		"card by position: worst cell": func(c, _ cards) {
			if rank(c[30]) == 0 {
				bring(c, 0, func(card shuffle.Card) bool { return card == 51 })
			}
		},
		"overlaps: same card in the same place": echo(id),
		"overlaps: opening cards":               echo(id),
		"coupon collector: suits":               follow(suit, 1),
		"coupon collector: ranks":               sortStart(rank),
		"coupon collector: first suits across shuffles": func(c, previous cards) {
			bring(c, 0, func(card shuffle.Card) bool { return suit(card) != suit(previous[0]) })
		},
		"runs: rising":        sortStart(id),
		"runs: red and black": sortStart(suit),
		"serial correlation: ranks across shuffles": echo(rank),
		"serial correlation: suits across shuffles": echo(suit),
		"serial correlation: ranks of neighbours":   sortStart(rank),
		"serial correlation: suits of neighbours":   sortStart(suit),
		"interplay correlation: ranks":              follow(rank, 9),
		"interplay correlation: suits":              follow(suit, 9),
		"in common: rank":                           follow(rank, 30),
		"in common: suit":                           follow(suit, 30),
		"in common: colour":                         follow(suit, 30),
		"in common: rank and suit":                  follow(id, 30),
		"in common: neighbouring ranks":             sortStart(id),
		"poker: hold'em starting hands":             follow(rank, 1),
		"poker: Omaha starting hands":               follow(suit, 3),
		"poker: flops":                              sortStart(suit),
		"poker: boards":                             sortStart(rank),
		"poker: made hands by seat":                 follow(rank, 16),
		"poker: winners by seat":                    follow(rank, 16),
		"duplicates": func(c, previous cards) {
			if c[0] == 0 {
				copy(c, previous)
			}
		},
	}
	for _, game := range []shuffle.Game{oneDeck, {Deck: shuffle.Standard, Decks: 2, Layout: shuffle.Shoe}} {
		for _, result := range run(game, stats.MinShuffles, uniform(game, seeded(2))) {
			t.Run(fmt.Sprint(game.Decks, "/", result.Name), func(t *testing.T) {
				if result.Measures == "" {
					t.Error("nothing says what it measures")
				}
				deal := uniform(game, seeded(3))
				previous := deal()
				wantCaught(t, run(game, stats.MinShuffles, func() cards {
					next := deal()
					faults[result.Name](next, previous)
					previous = next
					return next
				}), result.Name)
			})
		}
	}
}

func wantNamed(t *testing.T, results []stats.Result, test, worst string) {
	t.Helper()
	wantCaught(t, results, test)
	if got := results[slices.IndexFunc(results, func(r stats.Result) bool { return r.Name == test })]; !strings.HasPrefix(got.Worst, worst) {
		t.Errorf("%s names %q, want %q", test, got.Worst, worst)
	}
}

// Every card is still equally likely at every position, and no rank or suit is favoured.
func TestTooManyPairsInTheFirstTwoCards(t *testing.T) {
	decks, pairs := size(10_000, 100_000), size(866, 8655)
	r := seeded(6)
	deal, paired := uniform(oneDeck, r), r.Perm(decks)
	results := run(oneDeck, decks, func() []shuffle.Card {
		wanted := paired[0] < pairs
		paired = paired[1:]
		for {
			if c := deal(); c[0]%13 == c[1]%13 == wanted {
				return c
			}
		}
	})
	figures := fmt.Sprintf(": %d times, where %.1f were expected", pairs, float64(decks)/17)
	wantNamed(t, results, "in common: rank", "cards 1 and 2 have the same rank"+figures)
	wantNamed(t, results, "poker: hold'em starting hands", "seat 0 (cards 1 to 2) holds a pair"+figures)
}

// Each dealer deals again, one time in so many, until it likes the cards.
func TestTheFaultIsNamed(t *testing.T) {
	type cards = []shuffle.Card
	suited := func(c ...shuffle.Card) bool {
		return !slices.ContainsFunc(c, func(card shuffle.Card) bool { return card/13 != c[0]/13 })
	}
	r := seeded(7)
	for _, fault := range []struct {
		test, worst string
		oneIn       int
		likes       func(c cards) bool
	}{
		{"card by position: worst cell", "As is card 7:", 20, func(c cards) bool { return c[6] == 51 }},
		{"in common: suit", "cards 3 and 48 have the same suit:", 5, func(c cards) bool { return suited(c[2], c[47]) }},
		{"in common: rank", "cards at a distance of 1 have the same rank:", 3, func(c cards) bool {
			return len(slices.CompactFunc(slices.Clone(c), func(a, b shuffle.Card) bool { return a%13 == b%13 })) < 49
		}},
		{"interplay correlation: ranks", "cards 5 and 20:", 2, func(c cards) bool { return c[4]%13 == c[19]%13 }},
		{"poker: hold'em starting hands", "seat 3 (cards 7 to 8) holds AA:", 40, func(c cards) bool {
			return c[6]%13 == 12 && c[7]%13 == 12
		}},
		{"poker: flops", "the flop of 6-seat hold'em (cards 13 to 15) has 3 or more of one suit:", 10, func(c cards) bool {
			return suited(c[12:15]...)
		}},
		{"poker: made hands by seat", "seat 2 of 9-seat hold'em makes a flush", 10, func(c cards) bool {
			return suited(c[4], c[5], c[18], c[20], c[22])
		}},
		{"poker: winners by seat", "seat 1 of 3-seat hold'em wins outright:", 4, func(c cards) bool {
			board := c[6:11]
			return stats.Showdown(c[2:4], board) > max(stats.Showdown(c[:2], board), stats.Showdown(c[4:6], board))
		}},
	} {
		deal := uniform(oneDeck, r)
		wantNamed(t, run(oneDeck, 2000, func() cards {
			c := deal()
			for cheating := r.IntN(fault.oneIn) == 0; cheating && !fault.likes(c); {
				c = deal()
			}
			return c
		}), fault.test, fault.worst)
	}
}

func TestHonestSamplesPass(t *testing.T) {
	samples, shuffles, allowed := size(5, 200), size(2000, 20_000), size(1, 6)
	failed := 0
	for seed := range samples {
		if results := run(oneDeck, shuffles, honest(oneDeck, seeded(seed))); stats.Adjust(results) < stats.Alpha {
			t.Logf("seed %d fails %q", seed, failures(results))
			failed++
		}
	}
	t.Logf("%d of %d samples of %d decks fail", failed, samples, shuffles)
	if failed > allowed {
		t.Errorf("at most %d may fail", allowed)
	}
}

// The docs say that a pass shows nothing of unpredictability.
func TestGuessableSeedsPass(t *testing.T) {
	n := 0
	results := run(oneDeck, 2000, func() []shuffle.Card {
		n++
		return must.Get(oneDeck.Shuffle(sha256.Sum256(fmt.Append(nil, n))))
	})
	if failed := failures(results); failed != nil {
		t.Errorf("%q fail", failed)
	}
}

// The smallest sample is where the chi-square approximations are at their worst.
func TestPValuesAreUniform(t *testing.T) {
	for i, c := range []struct {
		deck           shuffle.Deck
		decks, samples int
	}{
		{shuffle.Standard, 1, size(16, 4000)},
		{shuffle.Short, 2, size(10, 2000)},
		{shuffle.Spanish, 6, size(0, 500)},
		{shuffle.Standard, 8, size(2, 500)},
	} {
		game := shuffle.Game{Deck: c.deck, Decks: c.decks, Layout: shuffle.Shoe}
		deal, byTest, failed := uniform(game, seeded(1000+i)), map[string][]float64{}, 0
		for range c.samples {
			results := run(game, stats.MinShuffles, deal)
			for _, r := range results {
				if r.DF > 0 { // the others are upper bounds
					byTest[r.Name] = append(byTest[r.Name], r.P)
				}
			}
			if stats.Adjust(results) < stats.Alpha {
				failed++
			}
		}
		widest := 0.0
		for name, ps := range byTest {
			gap := gapFromUniform(ps)
			widest = max(widest, gap)
			// Chance exceeds this once in 10,000, by the Dvoretzky–Kiefer–Wolfowitz bound.
			if gap > math.Sqrt(math.Log(2/1e-4)/2/float64(len(ps))) {
				t.Errorf("%v, %s: the p-values stray %.3f from uniform", game, name, gap)
			}
		}
		t.Logf("%d × %s: %d of %d samples fail; the widest gap from uniform is %.3f", c.decks, c.deck, failed, c.samples, widest)
		if expected := stats.Alpha * float64(c.samples); float64(failed) > expected+3*math.Sqrt(expected)+1 {
			t.Errorf("%v fails too often", game)
		}
	}
}

// gapFromUniform is the Kolmogorov–Smirnov distance.
func gapFromUniform(ps []float64) (gap float64) {
	slices.Sort(ps)
	for i, p := range ps {
		gap = max(gap, p-float64(i)/float64(len(ps)), float64(i+1)/float64(len(ps))-p)
	}
	return gap
}

func TestOnlyShufflesOfTheDeckAreAdded(t *testing.T) {
	battery := must.Get(stats.New(shuffle.Spanish, 1))
	good := must.Get(shuffle.Game{Deck: shuffle.Spanish, Decks: 1, Layout: shuffle.Shoe}.Unshuffled())
	with := func(card shuffle.Card) []shuffle.Card { return append(slices.Clone(good[1:]), card) }
	for _, bad := range [][]shuffle.Card{nil, good[1:], with(good[1]), with(must.Get(shuffle.ParseCard("Ts"))), with(255)} {
		if battery.Add("", bad) == nil {
			t.Errorf("added %v", bad)
		}
	}
	if err := battery.Add("", good); err != nil || battery.Shuffles() != 1 || battery.Counts(51)[47] != 1 {
		t.Errorf("%v; %d shuffles, counts %v", err, battery.Shuffles(), battery.Counts(51))
	}
	if _, err := battery.Results(); !errors.Is(err, stats.ErrTooFew) {
		t.Errorf("one shuffle gave %v", err)
	}
}

// Hands that take longer with some cards change the order across tables.
func TestShufflesAreComparedWithinTheirTable(t *testing.T) {
	battery, deal := must.Get(stats.New(shuffle.Standard, 1)), uniform(oneDeck, seeded(4))
	for range 20 {
		round, tables := make([][]shuffle.Card, 100), make([]int, 100)
		for table := range round {
			round[table], tables[table] = deal(), table
		}
		slices.SortFunc(tables, func(a, b int) int { return int(round[a][0]%13) - int(round[b][0]%13) })
		for _, table := range tables {
			if err := battery.Add(fmt.Sprint(table), round[table]); err != nil {
				t.Fatal(err)
			}
		}
	}
	if results := must.Get(battery.Results()); len(results) != 27 || failures(results) != nil {
		t.Errorf("of %d tests, these fail: %q", len(results), failures(results))
	}
}

// The most extreme sample must still give numbers.
func TestOneShuffleOverAndOver(t *testing.T) {
	cards := must.Get(oneDeck.Unshuffled())
	results := run(oneDeck, stats.MinShuffles, func() []shuffle.Card { return cards })
	wantCaught(t, results, "duplicates")
	for _, r := range results {
		if !(r.P >= 0 && r.P <= 1) {
			t.Errorf("%s has p = %g", r.Name, r.P)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	battery, deal := must.Get(stats.New(shuffle.Standard, 1)), uniform(oneDeck, seeded(5))
	decks := make([][]shuffle.Card, 4096)
	for i := range decks {
		decks[i] = deal()
	}
	for i := 0; b.Loop(); i++ {
		_ = battery.Add("", decks[i%len(decks)])
	}
}
