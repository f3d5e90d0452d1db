package rig

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// FaceDownHoldem is the protocol's default face-down game.
var FaceDownHoldem = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}

// History is what the players of FaceDown.Steps say: a line before each street and the showdown, and one after.
const History = "all call\nall check the flop\nall check the turn\nall check the river\nthe pot is paid\n"

// A FaceDown is a face-down hand, with the secrets of its seats.
type FaceDown struct {
	*client.FaceDownHand

	Tickets []facedown.Ticket
	Seeds   []*shuffle.Seed
	Keys    []*ecdh.PrivateKey
}

// NewFaceDown gives each seat a pledge and a key. It takes no step.
func NewFaceDown(table string, n uint64, seats int) *FaceDown {
	h := &FaceDown{FaceDownHand: &client.FaceDownHand{Table: table, Number: n}}
	for range seats {
		var seed shuffle.Seed
		rand.Read(seed[:])
		key, err := ecdh.X25519().GenerateKey(nil)
		if err != nil {
			panic(err)
		}
		ticket := facedown.Ticket{Pledge: new(facedown.Pledge(seed)), Key: new(envelope.PublicKey(key))}
		h.Tickets, h.Seeds, h.Keys = append(h.Tickets, ticket), append(h.Seeds, &seed), append(h.Keys, key)
	}
	return h
}

// Steps returns the seven steps of a hand of hold'em: the commit, the deal, three streets, a showdown of seats 0 and
// 1, and the close.
func (h *FaceDown) Steps() []client.FaceDownStep {
	lines := strings.SplitAfter(History, "\n")
	steps := []client.FaceDownStep{h.Commit(FaceDownHoldem, "", h.Tickets...), h.Deal(h.Seeds...)}
	for i, move := range []facedown.Move{
		{Kind: facedown.Up, Count: 3}, {Kind: facedown.Up, Count: 1}, {Kind: facedown.Up, Count: 1},
		{Kind: facedown.Show, First: 0, Count: 4},
	} {
		steps = append(steps, h.Draw(i+1, strings.Join(lines[:i+1], ""), move))
	}
	return append(steps, h.Close(History))
}

// Open returns the cards in a seat's envelopes, and requires that they are the ones that the records give it.
func (h *FaceDown) Open(t testing.TB, seat int) (cards []facedown.Opening) {
	t.Helper()
	feed := h.Feed(seat, "")
	for i, step := range h.Records.Steps[1:] {
		var opened []facedown.Opening
		if sealed := feed.Steps[i].Envelope; sealed != nil {
			var err error
			opened, err = envelope.Open(h.Keys[seat], h.Records.Commit.Game, step.ID, sealed)
			Check(t, err)
		}
		Check(t, h.Records.CheckCards(feed.Locks, opened, facedown.DealtTo(step.Moves, seat)))
		cards = append(cards, opened...)
	}
	return cards
}

// SeatFile returns the hand file as a seat has it, with its own cards.
func (h *FaceDown) SeatFile(t testing.TB, seat int, history string) proof.FaceDownFile {
	t.Helper()
	file := h.File(history)
	for _, card := range h.Open(t, seat) {
		if !slices.Contains(file.Cards, card) {
			file.Cards = append(file.Cards, card)
		}
	}
	return file
}

// DoFaceDown takes steps through the Go client, and requires that they succeed.
func (a *Appliance) DoFaceDown(steps ...client.FaceDownStep) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), Patience)
	defer cancel()
	Check(a.t, a.Client.DoFaceDown(ctx, steps...))
}

// PlayFaceDown plays all the Steps of a hand with three seats, of which seat 2 never shows its cards.
func (a *Appliance) PlayFaceDown(table string, n uint64) *FaceDown {
	a.t.Helper()
	hand := NewFaceDown(table, n, 3)
	a.DoFaceDown(hand.Steps()...)
	return hand
}
