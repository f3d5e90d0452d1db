package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cutcard/cutcard/examples/internal/checkdown"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

func (d *demo) faceDown(ctx context.Context) error {
	table, err := checkdown.Open(d.client, d.trust, filepath.Dir(d.trustFile), "face-down-1", 2)
	if err != nil {
		return err
	}
	defer table.Close()
	if err := d.honestHand(ctx, table); err != nil {
		return err
	}
	return d.peek(ctx, table)
}

func dealFaceDown(ctx context.Context, table *checkdown.Table) error {
	err := table.Begin(ctx)
	for err == nil && table.Hand.Records.Deal == nil {
		err = table.Advance(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Println("commit  the appliance shuffles and locks the deck:", table.Hand.Records.Commit.LocksHash)
	fmt.Println("deal    the players cut it, and each gets an envelope that only they can open")
	for seat, view := range table.Views {
		fmt.Printf("        seat %d sees %v, and the game server sees %v\n", seat, view.Mine, table.Hand.CardsOf(seat))
	}
	return nil
}

func (d *demo) honestHand(ctx context.Context, table *checkdown.Table) error {
	heading("Hold'em, face down")
	err := dealFaceDown(ctx, table)
	for err == nil && table.Hand.Records.Close == nil {
		err = table.Advance(ctx)
	}
	if err != nil {
		return err
	}
	fmt.Println("draws   each street comes only after its betting:", table.Views[0].Board)
	return d.verifyEvidence(table, 0)
}

func (d *demo) peek(ctx context.Context, table *checkdown.Table) error {
	heading("The next hand, in which the game server peeks")
	if err := dealFaceDown(ctx, table); err != nil {
		return err
	}
	hand := table.Hand
	look := facedown.Move{Kind: facedown.Show, First: 0, Count: 2}
	if err := d.client.DoFaceDown(ctx, hand.Draw(1, "", look)); err != nil {
		return err
	}
	fmt.Println("peek    by a logged draw, it learns that seat 0 has", hand.FaceUp[0].Card, hand.FaceUp[1].Card)
	// Every later record names that draw, so the hand cannot go on or end without it.
	if err := d.client.DoFaceDown(ctx, hand.Void("", "misdeal")); err != nil {
		return err
	}
	if err := table.Tell(); err != nil {
		return err
	}
	for _, finding := range table.Views[0].Findings {
		if finding.Code == "peek" {
			fmt.Println("caught  seat 0's client says:", finding.Message)
			return d.verifyEvidence(table, 1)
		}
	}
	return errors.New("the player's client missed the peek")
}

func (d *demo) verifyEvidence(table *checkdown.Table, wantExit int) error {
	text, err := table.Players[0].Evidence(table.Hand.Number)
	if err != nil {
		return err
	}
	return d.verifyText(text, wantExit)
}
