// Command demo deals, verifies and audits a few hands on a development
// appliance, which it then removes. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: demo BIN-FOLDER")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal("the demo failed: ", err)
	}
}

type demo struct {
	bin, dir string
	client   *client.Client
}

func run(bin string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	dir, err := os.MkdirTemp("", "cutcard-demo")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	heading("Starting a development appliance on SoftHSM")
	daemon := exec.CommandContext(ctx, filepath.Join(bin, "cutcardd"), "dev", "--dir", dir)
	daemon.Stderr, daemon.Cancel = os.Stderr, func() error { return daemon.Process.Signal(syscall.SIGTERM) }
	if err := daemon.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = daemon.Wait() // it prints its own errors
		cancel()
	}()
	defer func() { cancel(); <-exited }()

	d := &demo{bin: bin, dir: dir}
	for _, part := range []func(context.Context) error{d.connect, d.holdem, d.shoe, d.audit} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	heading("Done; cleaning up")
	return nil
}

func (d *demo) connect(ctx context.Context) error {
	socket := filepath.Join(d.dir, "game.sock")
	for _, err := os.Stat(socket); err != nil; _, err = os.Stat(socket) {
		if ctx.Err() != nil {
			return errors.New("the appliance did not start")
		}
		time.Sleep(20 * time.Millisecond)
	}
	text, err := os.ReadFile(filepath.Join(d.dir, "trust"))
	if err != nil {
		return err
	}
	fmt.Printf("\nIts trust file, which players and game servers pin:\n%s", text)
	trust, err := proof.ParseTrust(text)
	d.client = client.New(socket, trust)
	return err
}

func (d *demo) holdem(ctx context.Context) (err error) {
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	var hand *client.Hand
	for n := uint64(1); n <= 3; n++ {
		heading(fmt.Sprint("Hold'em, hand ", n))
		hand = &client.Hand{Table: "holdem-1", Number: n}
		mine := fmt.Sprint("lucky ", 7*n) // a real player's seed is random
		if err := d.play(ctx, hand, game, mine, "", "Glück 🍀"); err != nil {
			return err
		}
		if err := d.verify(hand.File, 0, "--seed", mine); err != nil {
			return err
		}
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
	if err := d.play(ctx, hand, shuffle.Game{Deck: shuffle.Spanish, Decks: 6, Layout: shuffle.Shoe}, "cut here"); err != nil {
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
	path := filepath.Join(d.dir, "hand.json")
	if err = errors.Join(err, os.WriteFile(path, text, 0o600)); err != nil {
		return err
	}
	return d.cutcard(wantExit, "verify", path, flags...)
}

func (d *demo) audit(context.Context) error {
	heading("Auditing the whole log")
	return d.cutcard(0, "audit", filepath.Join(d.dir, "game.sock"))
}

func (d *demo) cutcard(wantExit int, command, subject string, flags ...string) error {
	fmt.Printf("\n$ cutcard %s --trust trust %s", command, filepath.Base(subject))
	for i := 0; i < len(flags); i += 2 {
		fmt.Printf(" %s %q", flags[i], flags[i+1])
	}
	fmt.Println()
	cmd := exec.Command(filepath.Join(d.bin, "cutcard"), append([]string{command, "--trust", filepath.Join(d.dir, "trust"), subject}, flags...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != wantExit {
		return errors.Join(fmt.Errorf("cutcard %s should have exited %d", command, wantExit), err)
	}
	return nil
}

func heading(text string) { fmt.Printf("\n== %s ==\n", text) }
