package shuffle_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle"
)

func TestVectors(t *testing.T) {
	text, err := os.ReadFile("testdata/shuffles.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []struct {
		Name, Origin, Table, Cards     string
		ServerSeed, PrevSeed, DeckSeed shuffle.Seed
		SeedHash                       shuffle.Hash
		Seats                          []*string
		Deck                           shuffle.Deck
		Decks, Rejections              int
	}
	if err := json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)); err != nil || len(vectors) == 0 {
		t.Fatal("no vectors:", err)
	}
	for _, v := range vectors {
		t.Run(v.Name, func(t *testing.T) {
			if v.Origin != "" && shuffle.Genesis(v.Origin, v.Table) != v.PrevSeed {
				t.Error("wrong genesis")
			}
			if v.ServerSeed.Hash() != v.SeedHash {
				t.Error("wrong seed hash")
			}
			seats := make([]shuffle.Hash, len(v.Seats))
			for i, seed := range v.Seats {
				if seed != nil {
					seats[i] = shuffle.SeatHash(v.SeedHash, *seed)
				}
			}
			if got := shuffle.DeckSeed(v.ServerSeed, v.PrevSeed, seats); got != v.DeckSeed {
				t.Errorf("deck seed %s, want %s", got, v.DeckSeed)
			}
			cards, err := shuffle.Game{Deck: v.Deck, Decks: v.Decks, Layout: shuffle.Shoe}.Shuffle(v.DeckSeed)
			if got := fmt.Sprintf("%v", cards); err != nil || got != "["+v.Cards+"]" {
				t.Errorf("cards %s (%v), want %s", got, err, v.Cards)
			}
			rejections := 0
			for swap := range shuffle.Swaps(v.DeckSeed, len(cards)) {
				rejections += swap.Rejected
			}
			if rejections != v.Rejections {
				t.Errorf("%d words rejected, want %d", rejections, v.Rejections)
			}
		})
	}
}

func TestSeatLimits(t *testing.T) {
	for _, c := range []struct {
		game        shuffle.Game
		least, most int
	}{
		{shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}, 2, 23},
		{shuffle.Game{Deck: shuffle.Spanish, Decks: 1, Layout: shuffle.Holdem}, 2, 21},
		{shuffle.Game{Deck: shuffle.Short, Decks: 1, Layout: shuffle.Holdem}, 2, 15},
		{shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Omaha}, 2, 11},
		{shuffle.Game{Deck: shuffle.Short, Decks: 1, Layout: shuffle.Omaha}, 2, 7},
		{shuffle.Game{Deck: shuffle.Spanish, Decks: 8, Layout: shuffle.Shoe}, 0, 64},
	} {
		cards, _ := c.game.Shuffle(shuffle.Seed{})
		for seats := -1; seats < 70; seats++ {
			_, _, err := c.game.Split(cards, seats)
			if fits := c.least <= seats && seats <= c.most; fits != (err == nil) {
				t.Errorf("%v with %d seats: %v", c.game, seats, err)
			}
		}
	}
}

func TestBadGames(t *testing.T) {
	for game, unknown := range map[shuffle.Game]bool{
		{Deck: "tarot", Decks: 1, Layout: shuffle.Shoe}:            true,
		{Deck: shuffle.Standard, Decks: 1, Layout: "stud"}:         true,
		{Deck: shuffle.Standard, Decks: 0, Layout: shuffle.Shoe}:   false,
		{Deck: shuffle.Standard, Decks: 9, Layout: shuffle.Shoe}:   false,
		{Deck: shuffle.Standard, Decks: 2, Layout: shuffle.Holdem}: false,
	} {
		if _, err := game.Shuffle(shuffle.Seed{}); err == nil || errors.Is(err, shuffle.ErrUnknownGame) != unknown {
			t.Errorf("%v: %v", game, err)
		}
	}
}

func FuzzParseCard(f *testing.F) {
	for _, name := range []string{"2c", "As", "as", "10h", ""} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if card, err := shuffle.ParseCard(name); err == nil && card.String() != name {
			t.Errorf("%q reads as %s", name, card)
		}
	})
}

func FuzzSeedText(f *testing.F) {
	f.Add(strings.Repeat("aB", 32))
	f.Add(strings.Repeat("a", 63) + "x")
	f.Fuzz(func(t *testing.T, text string) {
		var seed shuffle.Seed
		if err := seed.UnmarshalText([]byte(text)); err == nil && seed.String() != strings.ToLower(text) {
			t.Errorf("%q reads as %s", text, seed)
		} else if err != nil && len(text) >= 32 && strings.Contains(err.Error(), text[:32]) && !strings.Contains(text, " ") {
			t.Errorf("the error quotes the seed: %v", err)
		}
	})
}

func BenchmarkShuffle(b *testing.B) {
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	for b.Loop() {
		if _, err := game.Shuffle(shuffle.Seed{}); err != nil {
			b.Fatal(err)
		}
	}
}
