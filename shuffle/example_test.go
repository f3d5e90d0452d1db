package shuffle_test

import (
	"fmt"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// This works out the cards of a table's first hand, once its seed has been revealed.
func Example() {
	serverSeed := shuffle.Seed(must.Get(shuffle.ParseHex("4bb25d4438d6dd241102ea5d48944a1048c0efcb7da18645fea9ccf737729d7d")))
	seats := []shuffle.Hash{shuffle.SeatHash(serverSeed.Hash(), "lucky 7"), {}} // seat 1 gave no seed
	deckSeed := shuffle.DeckSeed(serverSeed, shuffle.Genesis("poker.example/log1", "t-0"), seats)

	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	hole, _, err := game.Split(must.Get(game.Shuffle(deckSeed)), len(seats))
	fmt.Println(hole, err)
	// Output: [[9s Qs] [Tc 8c]] <nil>
}
