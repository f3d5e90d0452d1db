package envelope_test

import (
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
)

// A seat makes a key for one hand, and only that key opens its cards.
func Example() {
	private, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		log.Fatal(err)
	}
	game := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	dealID, cards := shuffle.Hash{1}, []facedown.Opening{{Position: 0, Piece: 51}, {Position: 1, Piece: 0}}
	sealed, err := envelope.Seal(envelope.PublicKey(private), dealID, cards)
	if err != nil {
		log.Fatal(err)
	}
	opened, err := envelope.Open(private, game, dealID, sealed)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(opened[0].Card, opened[1].Card)
	// Output: As 2c
}
