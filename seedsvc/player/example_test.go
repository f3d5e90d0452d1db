package player_test

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/internal/testservice"
	"github.com/cutcard/cutcard/seedsvc/player"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// In this small game each of two seats gets a card. Seat 0 acts, one card is turned up, and the pot is paid.
var (
	game = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 1}
	turn = facedown.Move{Kind: facedown.Up, Count: 1}
)

func rules(at player.Point) (player.Due, error) {
	for i, line := range at.History {
		acted := i == 0 && (player.IsAction(line, 0) || line == "seat 0 times out")
		paid := i == 1 && len(at.Moves) == 1 && line == "the pot is paid"
		if !acted && !paid {
			return player.Due{}, fmt.Errorf("line %d does not belong there", i+1)
		}
	}
	if len(at.History) == 1 && len(at.Moves) == 0 {
		return player.Due{Moves: []facedown.Move{turn}}, nil
	}
	return player.Due{Over: len(at.History) == 2}, nil
}

func Example() {
	appliance := testservice.Start() // stands in for cutcardd
	defer appliance.Stop()
	server, hand := client.New(appliance.Socket, appliance.Trust), &client.FaceDownHand{Table: "t", Number: 1}
	defer server.Close()
	take := func(step client.FaceDownStep) { must.Do(server.DoFaceDown(context.Background(), step)) }

	config := player.Config{Trust: appliance.Trust, Table: "t", Rules: rules}
	ann := must.Get(player.Open(filepath.Join(appliance.Dir, "ann.db"), config))
	defer ann.Close()
	screen := player.Terms{Hand: 1, Game: game, Seats: 2, Seat: 0, Setup: "Ann and a bot, ante 1"}

	take(hand.Commit(game, screen.Setup, must.Get(ann.Tickets())[0], facedown.Ticket{}))
	view := must.Get(ann.Follow(screen, hand.Feed(0, "")))
	take(hand.Deal(view.Seed, nil))
	view = must.Get(ann.Follow(screen, hand.Feed(0, "")))
	fmt.Println("Ann has", len(view.Mine), "card, and may act:", view.MayAct)
	history := must.Get(ann.Act(view, "bets 10")) + "\n"

	// The game server looks at her card.
	take(hand.Draw(1, history, facedown.Move{Kind: facedown.Show, First: 0, Count: 1}))
	view = must.Get(ann.Follow(screen, hand.Feed(0, history)))
	fmt.Println(view.Findings[0].Code+":", view.Findings[0].Message)

	// Her client keeps the hand until it is reported. The evidence is for `cutcard verify`.
	kept := must.Get(ann.Hands())[0]
	file := must.Get(proof.ParseFaceDownFile(must.Get(ann.Evidence(kept.Terms.Hand))))
	fmt.Println("the evidence has", len(file.Steps), "signed steps, and is", appliance.Trust.VerifyFaceDown(file).Verdict)
	// Output:
	// Ann has 1 card, and may act: true
	// peek: Draw 1 turned your cards face up, although the game did not call for it.
	// the evidence has 2 signed steps, and is open
}

func ExamplePlayer_Sweep() {
	appliance := testservice.Start() // stands in for cutcardd
	defer appliance.Stop()
	publisher := appliance.Publisher() // and this for cutcard-publish
	defer publisher.Close()
	server, hand := client.New(appliance.Socket, appliance.Trust), &client.FaceDownHand{Table: "t", Number: 1}
	defer server.Close()
	ctx := context.Background()

	config := player.Config{Trust: appliance.Trust, Table: "t", Rules: rules, Publisher: publisher.URL}
	ann := must.Get(player.Open(filepath.Join(appliance.Dir, "ann.db"), config))
	defer ann.Close()
	screen := player.Terms{Hand: 1, Game: game, Seats: 2, Seat: 0}
	must.Do(server.DoFaceDown(ctx, hand.Commit(game, "", must.Get(ann.Tickets())[0], facedown.Ticket{})))
	seed := must.Get(ann.Follow(screen, hand.Feed(0, ""))).Seed
	must.Do(server.DoFaceDown(ctx, hand.Deal(seed, nil)))
	must.Get(ann.Follow(screen, hand.Feed(0, "")))

	// Ann leaves. The game server looks at her card, and tells her nothing.
	must.Do(ann.Leave())
	look := facedown.Move{Kind: facedown.Show, First: 0, Count: 1}
	must.Do(server.DoFaceDown(ctx, hand.Draw(1, "", look), hand.Void("", "misdeal")))

	must.Do(ann.Sweep(ctx))
	for _, finding := range must.Get(ann.Hands())[0].Findings {
		fmt.Println(finding.Code, "is a failure:", finding.Failure)
	}
	// Output:
	// given-up is a failure: false
	// peek is a failure: true
}

func ExampleIsAction() {
	const line = "seat 2 raises to 60 #5f1c0d9e7a3b4c68a1d2e3f405162738"
	fmt.Println(player.IsAction(line, 2), player.IsAction(line, 1), player.IsAction("seat 2 times out", 2))
	// Output: true false false
}
