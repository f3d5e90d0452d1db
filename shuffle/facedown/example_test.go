package facedown_test

import (
	"fmt"
	"log"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// The appliance locks a deck, the seats cut it, and anyone can check the flop. Real seeds are random.
func Example() {
	game := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	deck, err := facedown.NewDeck(game, shuffle.Seed{1})
	if err != nil {
		log.Fatal(err)
	}
	locks, commitID := deck.Locks(), shuffle.Hash{2}
	cut := facedown.NewCut(game, commitID, []*shuffle.Seed{{3}, {4}})

	play, _, err := game.Deal(2)
	if err != nil {
		log.Fatal(err)
	}
	_, moves, err := play.Draw([]facedown.Move{{Kind: facedown.Up, Count: 3}})
	if err != nil {
		log.Fatal(err)
	}
	flop := deck.Open(cut, facedown.FaceUp(moves))
	for _, card := range flop {
		fmt.Println(card.Position, locks.Check(game, cut, card))
	}
	flop[0].Piece = flop[1].Piece
	fmt.Println(locks.Check(game, cut, flop[0]))
	// Output:
	// 4 <nil>
	// 5 <nil>
	// 6 <nil>
	// the card at position 4 is not the one that was locked there
}
