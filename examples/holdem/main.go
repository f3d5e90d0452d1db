// Holdem deals face-down hold'em to bots at several tables. After a restart it asks
// the appliance where each table stands, reads the history that it saved, and carries on.
//
//	holdem [-tables N] [-hands N] [-crash N] [-dir FOLDER] SOCKET TRUST_FILE
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"sync"
	"time"

	"github.com/cutcard/cutcard/examples/internal/checkdown"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// patience is how long one hand may take, with the client's repeats.
const patience = time.Minute

var (
	tables = flag.Uint("tables", 3, "how many tables to run")
	hands  = flag.Uint64("hands", 3, "the number of each table's last hand")
	crash  = flag.Uint64("crash", 0, "drop everything after the flop of this hand")
	dir    = flag.String("dir", "holdem-state", "the `FOLDER` for the histories and the bots' secrets")
)

func main() {
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() != 2 {
		log.Fatal("usage: holdem [-tables N] [-hands N] [-crash N] [-dir FOLDER] SOCKET TRUST_FILE")
	}
	trustText, err := os.ReadFile(flag.Arg(1))
	if err != nil {
		log.Fatal(err)
	}
	trust, err := proof.ParseTrust(trustText)
	if err != nil {
		log.Fatalf("%s: %v", flag.Arg(1), err)
	}
	if err := os.MkdirAll(*dir, 0o700); err != nil {
		log.Fatal(err)
	}

	// The tables share one client, which merges their calls into batches.
	appliance := client.New(flag.Arg(0), trust)
	failures := make([]error, *tables)
	var running sync.WaitGroup
	for i := range *tables {
		running.Go(func() { failures[i] = runTable(appliance, trust, fmt.Sprint("holdem-", i+1), 2+int(i%5)) })
	}
	running.Wait()
	if err := errors.Join(failures...); err != nil {
		log.Fatal(err)
	}
}

func runTable(appliance *client.Client, trust *proof.Trust, name string, seats int) error {
	table, err := checkdown.Open(appliance, trust, *dir, name, seats)
	if err != nil {
		return err
	}
	defer table.Close()
	for more := true; more && err == nil; {
		more, err = playHand(table, trust)
	}
	return err
}

func playHand(table *checkdown.Table, trust *proof.Trust) (more bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if err := table.Begin(ctx); err != nil || table.Hand.Number > *hands {
		return false, err
	}
	hand := table.Hand
	playUntil := func(draws int) (err error) {
		for err == nil && hand.Records.Play.Draws < draws && hand.Records.Close == nil {
			err = table.Advance(ctx)
		}
		return err
	}
	say := func(what string, cards any) { fmt.Printf("%s hand %d %s: %v\n", hand.Table, hand.Number, what, cards) }

	if err := playUntil(1); err != nil {
		return false, err
	}
	var hole [][]string // as the bots see them; the dealer cannot
	for _, view := range table.Views {
		hole = append(hole, view.Mine)
	}
	say("hole", hole)
	say("flop", table.Views[0].Board[:3])
	if hand.Number == *crash {
		return false, nil
	}
	if err := playUntil(math.MaxInt); err != nil {
		return false, err
	}
	say("turn and river", table.Views[0].Board[3:])
	// This is what anyone can do with the hand file.
	say(string(trust.VerifyFaceDown(hand.File(table.History)).Verdict), table.Views[0].Board)
	return true, nil
}
