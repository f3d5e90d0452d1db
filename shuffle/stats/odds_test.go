package stats

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func deckOf(deck shuffle.Deck) []shuffle.Card {
	return must.Get(shuffle.Game{Deck: deck, Decks: 1, Layout: shuffle.Shoe}.Unshuffled())
}

func cardsNamed(names string) (cards []shuffle.Card) {
	for name := range strings.FieldsSeq(names) {
		card, err := shuffle.ParseCard(name)
		if err != nil {
			panic(err)
		}
		cards = append(cards, card)
	}
	return cards
}

func TestEveryFiveCardHand(t *testing.T) {
	var byCategory [9]int
	var visit func(set cardSet, from shuffle.Card, left int)
	visit = func(set cardSet, from shuffle.Card, left int) {
		if left == 0 {
			byCategory[evaluate(set)>>32]++
			return
		}
		for card := from; card < 52; card++ {
			visit(set|setOf(card), card+1, left-1)
		}
	}
	visit(0, 0, 5)
	if want := [9]int{1302540, 1098240, 123552, 54912, 10200, 5108, 3744, 624, 40}; byCategory != want {
		t.Errorf("got %v, want %v", byCategory, want)
	}
}

func TestSevenCardsAreWorthTheirBestFive(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		cards := deckOf(shuffle.Short)
		r.Shuffle(len(cards), func(i, j int) { cards[i], cards[j] = cards[j], cards[i] })
		cards = cards[:7]
		var best strength
		for _, without := range pairsOf(cards) {
			best = max(best, evaluate(setOf(cards...)&^without))
		}
		if got := Showdown(cards[:2], cards[2:]); got != uint64(best) {
			t.Fatalf("%v is %x, want %x", cards, got, best)
		}
	}
}

func TestWhoWins(t *testing.T) {
	for _, c := range []struct{ winner, loser, board string }{
		{"6c 9d", "Ac Kd", "2h 3s 4c 5d Jh"},             // the wheel is the lowest straight
		{"Ac Kd", "Ad Qd", "Ah 7s 4c 9d 2h"},             // kicker
		{"Kc Kd", "Qc Jd", "Qh Js 4c 4d 2h"},             // the higher of two pairs
		{"2c 2d 7s 8s", "Ah Kc Qd 9s", "2h 5h Jh Th 5c"}, // one heart is no flush in Omaha
		{"3c 3d 7s 8s", "Ah Kc Qd 9s", "2h 6h Jh 4h 8c"},
	} {
		board := cardsNamed(c.board)
		if Showdown(cardsNamed(c.winner), board) <= Showdown(cardsNamed(c.loser), board) {
			t.Errorf("%s should beat %s on %s", c.winner, c.loser, c.board)
		}
	}
}

func TestMadeHandsAreCountedExactly(t *testing.T) {
	published := []int64{23294460, 58627800, 31433400, 6461620, 6180020, 4047644, 3473184, 224848, 41584}
	if got := countMadeHands(deckOf(shuffle.Standard)); !slices.Equal(got, published) {
		t.Errorf("got %v, want %v", got, published)
	}
	// Six ranks are few enough to visit every hand.
	cards := slices.DeleteFunc(deckOf(shuffle.Standard), func(c shuffle.Card) bool { return c%13 > 4 && c%13 != ace })
	want := countHands(cards, 7, len(categoryNames), func(hand cardSet) int { return evaluate(hand).category() })
	if got := countMadeHands(cards); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOddsThatPlayersKnow(t *testing.T) {
	odds := oddsOf[shuffle.Standard]()
	for _, c := range []struct {
		events []event
		name   string
		chance float64
	}{
		{odds.holdem, "holds AA", 1.0 / 221},
		{odds.holdem, "holds AKs", 4.0 / 1326},
		{odds.holdem, "holds 72o", 12.0 / 1326},
		{odds.holdem, "holds a pair", 1.0 / 17},
		{odds.holdem, "holds an ace", 198.0 / 1326},
		{oddsOf[shuffle.Short]().holdem, "holds a pair", 3.0 / 35},
		{odds.omaha, "has two pair", 2808.0 / 270725},
		{odds.flops, "has one pair", 3744.0 / 22100},
		{odds.flops, "has 3 or more of one suit", 1144.0 / 22100},
		{odds.flops, "has 3 or more ranks in a row", 12 * 64.0 / 22100},
		{odds.flops, "has 3 or more cards above nine", 1140.0 / 22100},
		{odds.boards, "has 5 or more of one suit", 5148.0 / 2598960},
		{odds.made, "makes four of a kind or better", (224848.0 + 41584) / 133784560},
	} {
		i := slices.IndexFunc(c.events, func(e event) bool { return e.name == c.name })
		if i < 0 || !near(c.events[i].chance, c.chance) {
			t.Errorf("%s is not %g in %v", c.name, c.chance, c.events)
		}
	}
}
