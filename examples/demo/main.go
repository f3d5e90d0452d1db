// Command demo deals, verifies and audits a few hands. `make demo` runs it on a
// development appliance, which it then removes.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: demo CUTCARD SOCKET TRUST_FILE")
	}
	if err := run(&demo{program: os.Args[1], socket: os.Args[2], trustFile: os.Args[3]}); err != nil {
		log.Fatal("the demo failed: ", err)
	}
}

type demo struct {
	program, socket, trustFile string
	trust                      *proof.Trust
	client                     *client.Client
}

func run(d *demo) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	text, err := os.ReadFile(d.trustFile)
	if err != nil {
		return err
	}
	fmt.Printf("\nIts trust file, which players and game servers pin:\n%s", text)
	if d.trust, err = proof.ParseTrust(text); err != nil {
		return err
	}
	d.client = client.New(d.socket, d.trust)
	for _, part := range []func(context.Context) error{d.faceDown, d.holdem, d.shoe, d.audit} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	heading("Done; cleaning up")
	return nil
}

func (d *demo) holdem(ctx context.Context) error {
	heading("Hold'em whose whole deck is revealed at the end")
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	hand := &client.Hand{Table: "holdem-1", Number: 1}
	const mine = "lucky 7" // a real player's seed is random
	if err := d.play(ctx, hand, game, mine, "", "Glück 🍀"); err != nil {
		return err
	}
	if err := d.verify(hand.File, 0, "--seed", mine); err != nil {
		return err
	}
	heading("The same hand, with another server seed slipped into its reveal")
	forged, otherSeed := *hand.File.Reveal, hand.ServerSeed
	otherSeed[0] ^= 1
	forged.Record = strings.Replace(forged.Record, hand.ServerSeed.String(), otherSeed.String(), 1)
	return d.verify(proof.HandFile{Commit: hand.File.Commit, Deal: hand.File.Deal, Reveal: &forged}, 1)
}

func (d *demo) shoe(ctx context.Context) error {
	heading("A six-deck Spanish shoe")
	hand := &client.Hand{Table: "spanish-1", Number: 1}
	game := shuffle.Game{Deck: shuffle.Spanish, Decks: 6, Layout: shuffle.Shoe}
	if err := d.play(ctx, hand, game, "cut here"); err != nil {
		return err
	}
	return d.verify(hand.File, 0, "--seed", "cut here")
}

func (d *demo) play(ctx context.Context, hand *client.Hand, game shuffle.Game, seeds ...string) error {
	if err := d.client.Do(ctx, client.Commit(hand, game)); err != nil {
		return err
	}
	fmt.Println("commit  seed hash", hand.SeedHash)
	if err := d.client.Do(ctx, client.Deal(hand, seeds...)); err != nil {
		return err
	}
	if game.Layout == shuffle.Shoe {
		fmt.Printf("deal    players' seeds %q: %d cards, beginning %v\n", seeds, len(hand.Cards), hand.Cards[:8])
	} else {
		fmt.Printf("deal    players' seeds %q: seats %v, board %v\n", seeds, hand.Seats, hand.Board)
	}
	if err := d.client.Do(ctx, client.Reveal(hand)); err != nil {
		return err
	}
	fmt.Println("reveal  server seed", hand.ServerSeed)
	return nil
}

func (d *demo) verify(file proof.HandFile, wantExit int, flags ...string) error {
	text, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return d.verifyText(proof.ASCIIJSON(text), wantExit, flags...)
}

func (d *demo) verifyText(text []byte, wantExit int, flags ...string) error {
	path := filepath.Join(filepath.Dir(d.trustFile), "hand.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return err
	}
	return d.cutcard(wantExit, "verify", path, flags...)
}

func (d *demo) audit(context.Context) error {
	heading("Auditing the whole log")
	return d.cutcard(0, "audit", d.socket)
}

func (d *demo) cutcard(wantExit int, command, subject string, flags ...string) error {
	fmt.Printf("\n$ cutcard %s --trust trust %s", command, filepath.Base(subject))
	for i := 0; i < len(flags); i += 2 {
		fmt.Printf(" %s %q", flags[i], flags[i+1])
	}
	fmt.Println()
	cmd := exec.Command(d.program, append([]string{command, "--trust", d.trustFile, subject}, flags...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantExit {
		return fmt.Errorf("cutcard %s should have exited %d: %w", command, wantExit,
			cmp.Or(err, errors.New("it passed")))
	}
	return nil
}

func heading(text string) { fmt.Printf("\n== %s ==\n", text) }
