package client_test

import (
	"context"
	"crypto/ecdh"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/internal/testservice"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func ExampleClient_Do() {
	appliance := testservice.Start() // stands in for cutcardd
	defer appliance.Stop()
	c := client.New(appliance.Socket, appliance.Trust)
	defer c.Close()
	ctx := context.Background()

	hand := &client.Hand{Table: "holdem-7", Number: 1}
	must.Do(c.Do(ctx, client.Commit(hand, shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem})))
	must.Do(c.Do(ctx, client.Deal(hand, "lucky 7", "")))
	fmt.Println(len(hand.Seats), "seats, and a board of", len(hand.Board))
	must.Do(c.Do(ctx, client.Reveal(hand)))
	fmt.Println(appliance.Trust.Verify(hand.File).Verdict)
	// Output:
	// 2 seats, and a board of 5
	// valid
}

func ExampleClient_LoadFaceDown() {
	appliance := testservice.Start() // stands in for cutcardd
	defer appliance.Stop()
	c := client.New(appliance.Socket, appliance.Trust)
	defer c.Close()
	ctx := context.Background()

	keno := facedown.Game{Deck: facedown.Numbers, Count: 80, Layout: facedown.Free}
	lost := &client.FaceDownHand{Table: "keno", Number: 1}
	twenty := facedown.Move{Kind: facedown.Up, Count: 20}
	must.Do(c.DoFaceDown(ctx, lost.Commit(keno, "").WithRef("game-4711"), lost.Deal(), lost.Draw(1, "", twenty)))

	// After a restart, the game server asks what it left open.
	for _, table := range must.Get(c.OpenTables(ctx)) {
		hand := &client.FaceDownHand{Table: table.Name, Number: table.Open[0]}
		must.Do(c.LoadFaceDown(ctx, hand))
		fmt.Println(hand.Records.Commit.Ref, "has the same numbers:", slices.Equal(hand.FaceUp, lost.FaceUp))
		must.Do(c.DoFaceDown(ctx, hand.Void("", "restart")))
		fmt.Println(hand.Records.Close.Outcome)
	}
	// Output:
	// game-4711 has the same numbers: true
	// voided
}

func ExampleClient_DoFaceDown() {
	appliance := testservice.Start() // stands in for cutcardd
	defer appliance.Stop()
	c := client.New(appliance.Socket, appliance.Trust)
	defer c.Close()
	ctx := context.Background()

	// A player's client makes these, and sends the ticket. Package player does it properly.
	seed, key := shuffle.Seed{7}, must.Get(ecdh.X25519().GenerateKey(nil))
	ticket := facedown.Ticket{Pledge: new(facedown.Pledge(seed)), Key: new(envelope.PublicKey(key))}

	// Seat 1 is the house's bot, and has no ticket.
	game := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	hand := &client.FaceDownHand{Table: "holdem-7", Number: 1}
	must.Do(c.DoFaceDown(ctx, hand.Commit(game, "Ann and a bot, blinds 1/2", ticket, facedown.Ticket{})))
	// Ann checks hand.Feed(0, ""), and only then sends her seed.
	must.Do(c.DoFaceDown(ctx, hand.Deal(&seed, nil)))
	fmt.Println("the game server sees", len(hand.CardsOf(0)), "of Ann's cards, and", len(hand.CardsOf(1)), "of the bot's")

	history := "seat 0 calls\nseat 1 checks\n"
	must.Do(c.DoFaceDown(ctx, hand.Draw(1, history, facedown.Move{Kind: facedown.Up, Count: 3})))
	fmt.Println(len(hand.FaceUp), "cards are face up")

	history += "seat 1 folds\nseat 0 wins 4\n"
	must.Do(c.DoFaceDown(ctx, hand.Close(history)))
	fmt.Println(appliance.Trust.VerifyFaceDown(hand.File(history)).Verdict)
	// Output:
	// the game server sees 0 of Ann's cards, and 2 of the bot's
	// 3 cards are face up
	// valid
}
