package checkdown

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/player"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Table is a game server's table. Its players would be on their own devices, and each call to one a message.
type Table struct {
	Hand    *client.FaceDownHand
	History string

	Players []*player.Player
	Views   []player.View // each player's screen, which a game server never sees

	name, dir string
	appliance *client.Client
}

// Open seats the players. Their files and the hands' histories are kept in dir.
func Open(appliance *client.Client, trust *proof.Trust, dir, name string, seats int) (*Table, error) {
	t := &Table{Views: make([]player.View, seats), name: name, dir: dir, appliance: appliance}
	for seat := range seats {
		file := filepath.Join(dir, fmt.Sprintf("%s-seat-%d.db", name, seat))
		p, err := player.Open(file, player.Config{Trust: trust, Table: name, Rules: rules})
		if err != nil {
			t.Close()
			return nil, err
		}
		t.Players = append(t.Players, p)
	}
	return t, nil
}

// Close closes the players' files.
func (t *Table) Close() {
	for _, p := range t.Players {
		_ = p.Close() // every change is already on disk
	}
}

// Begin takes up the hand that an earlier run left open, or else makes ready for the next.
func (t *Table) Begin(ctx context.Context) error {
	state, err := t.appliance.Table(ctx, t.name)
	if err != nil {
		return err
	}
	t.Hand, t.History = &client.FaceDownHand{Table: t.name, Number: state.NextHand - uint64(len(state.Open))}, ""
	if len(state.Open) == 0 {
		return nil
	}
	saved, err := os.ReadFile(t.historyFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	t.History = string(saved)
	if err := t.appliance.LoadFaceDown(ctx, t.Hand); err != nil {
		return err
	}
	return t.Tell()
}

// Advance does the one thing that the hand needs next, and tells the players. It stops if any of them objects.
func (t *Table) Advance(ctx context.Context) error {
	for seat, view := range t.Views {
		if view.Terms.Hand == t.Hand.Number && len(view.Findings) > 0 {
			return fmt.Errorf("seat %d will not play on: %s", seat, view.Findings[0].Message)
		}
	}
	var err error
	switch {
	case t.Hand.Records.Commit == nil:
		err = t.commit(ctx)
	case t.Hand.Records.Deal == nil:
		err = t.deal(ctx)
	default:
		err = t.play(ctx)
	}
	if err != nil {
		return err
	}
	return t.Tell()
}

// Tell sends each player their feed.
func (t *Table) Tell() (err error) {
	for seat, p := range t.Players {
		if t.Views[seat], err = p.Follow(t.terms(seat), t.Hand.Feed(seat, t.History)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) terms(seat int) player.Terms {
	setup := fmt.Sprintf("%d bots at %s, with no stakes", len(t.Players), t.name)
	return player.Terms{Hand: t.Hand.Number, Game: game, Seats: len(t.Players), Seat: seat, Setup: setup}
}

func (t *Table) commit(ctx context.Context) error {
	var seats []facedown.Ticket
	for _, p := range t.Players {
		tickets, err := p.Tickets()
		if err != nil {
			return err
		}
		seats = append(seats, tickets[0])
	}
	return t.appliance.DoFaceDown(ctx, t.Hand.Commit(game, t.terms(0).Setup, seats...))
}

func (t *Table) deal(ctx context.Context) error {
	var seeds []*shuffle.Seed
	for _, view := range t.Views {
		seeds = append(seeds, view.Seed)
	}
	return t.appliance.DoFaceDown(ctx, t.Hand.Deal(seeds...))
}

func (t *Table) play(ctx context.Context) error {
	lines := strings.Split(t.History, "\n")
	at := player.Point{Terms: t.terms(0), History: lines[:len(lines)-1]}
	for _, draw := range t.Hand.Records.Steps[2:] {
		at.Moves = append(at.Moves, draw.Moves...)
	}
	due, err := rules(at)
	switch {
	case err != nil:
		return err
	case due.Over:
		return t.appliance.DoFaceDown(ctx, t.Hand.Close(t.History))
	case due.Moves != nil:
		return t.appliance.DoFaceDown(ctx, t.Hand.Draw(t.Hand.Records.Play.Draws+1, t.History, due.Moves...))
	}
	seat := len(at.History) % len(t.Players)
	line, err := t.Players[seat].Act(t.Views[seat], "checks")
	if err != nil {
		return err
	}
	return t.record(line)
}

// record stores a line before anyone is shown it or its hash is logged. The appliance cannot give it back.
func (t *Table) record(line string) error {
	file, err := os.OpenFile(t.historyFile(), os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := fmt.Fprintln(file, line); err != nil {
		return err
	}
	t.History += line + "\n"
	return nil
}

func (t *Table) historyFile() string {
	return filepath.Join(t.dir, fmt.Sprintf("%s-hand-%d.txt", t.name, t.Hand.Number))
}
