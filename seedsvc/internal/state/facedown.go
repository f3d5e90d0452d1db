package state

import (
	"golang.org/x/crypto/cryptobyte"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// A FaceDownHand is what the next step of an open face-down hand needs of its records so far.
type FaceDownHand struct {
	CommitID, LastID shuffle.Hash
	Tickets          []facedown.Ticket
	Seeds            []*shuffle.Seed // one for each seat, all nil until the deal
	Play             facedown.Play   // only its game and seats, until the deal
}

func addFaceDown(b *cryptobyte.Builder, h *FaceDownHand, escrow []facedown.Escrow) {
	b.AddBytes(h.CommitID[:])
	b.AddBytes(h.LastID[:])
	play, game := &h.Play, &h.Play.Game
	addText(b, string(game.Deck))
	addText(b, string(game.Layout))
	numbers := [...]int{game.Count, game.Jokers, game.Hole, play.Seats, play.Draws, play.Next, len(escrow)}
	for _, number := range numbers {
		b.AddUint16(uint16(number))
	}
	b.AddBytes(play.Down[:])
	for seat, ticket := range h.Tickets {
		addOptional(b, ticket.Pledge)
		addOptional(b, ticket.Key)
		addOptional(b, h.Seeds[seat])
	}
	for _, sealed := range escrow {
		b.AddBytes(sealed[:])
	}
}

func readFaceDown(in *cryptobyte.String) (h *FaceDownHand, escrow []facedown.Escrow, ok bool) {
	h = new(FaceDownHand)
	play, game := &h.Play, &h.Play.Game
	ok = in.CopyBytes(h.CommitID[:]) && in.CopyBytes(h.LastID[:]) &&
		readText(in, &game.Deck) && readText(in, &game.Layout)
	var keys int
	numbers := [...]*int{&game.Count, &game.Jokers, &game.Hole, &play.Seats, &play.Draws, &play.Next, &keys}
	for _, number := range numbers {
		var stored uint16
		ok = ok && in.ReadUint16(&stored)
		*number = int(stored)
	}
	if !ok || !in.CopyBytes(play.Down[:]) {
		return nil, nil, false
	}
	h.Tickets, h.Seeds = make([]facedown.Ticket, play.Seats), make([]*shuffle.Seed, play.Seats)
	for seat := range h.Tickets {
		ok = ok && readOptional(in, &h.Tickets[seat].Pledge) && readOptional(in, &h.Tickets[seat].Key) &&
			readOptional(in, &h.Seeds[seat])
	}
	escrow = make([]facedown.Escrow, keys)
	for i := range escrow {
		ok = ok && in.CopyBytes(escrow[i][:])
	}
	return h, escrow, ok
}

func addOptional[T ~[32]byte](b *cryptobyte.Builder, value *T) {
	if value == nil {
		b.AddUint8(0)
		return
	}
	b.AddUint8(uint8(len(*value)))
	b.AddBytes((*value)[:])
}

func readOptional[T ~[32]byte](in *cryptobyte.String, value **T) bool {
	var stored cryptobyte.String
	if !in.ReadUint8LengthPrefixed(&stored) {
		return false
	}
	if len(stored) == 32 {
		*value = new(T(stored))
	}
	return *value != nil || stored.Empty()
}
