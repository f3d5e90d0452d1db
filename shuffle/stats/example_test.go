package stats_test

import (
	"crypto/sha256"
	"fmt"
	"log"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

func Example() {
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	battery, err := stats.New(game.Deck, game.Decks)
	if err != nil {
		log.Fatal(err)
	}
	for n := range stats.MinShuffles {
		cards, err := game.Shuffle(sha256.Sum256(fmt.Append(nil, "example ", n)))
		if err != nil {
			log.Fatal(err)
		}
		if err := battery.Add("table-1", cards); err != nil {
			log.Fatal(err)
		}
	}
	results, err := battery.Results()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("pass:", stats.Adjust(results) >= stats.Alpha)
	// Output: pass: true
}

func ExampleShowdown() {
	board := []shuffle.Card{0, 14, 28, 48, 50} // 2c 3d 4h Js Ks
	straight := []shuffle.Card{3, 4}           // 5c 6c
	kings := []shuffle.Card{11, 24}            // Kc Kd
	fmt.Println(stats.Showdown(straight, board) > stats.Showdown(kings, board))
	// Output: true
}
