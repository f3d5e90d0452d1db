package dealer

import (
	"reflect"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Commit locks a new deck, and fixes the game and the seats' tickets.
type Commit struct {
	hand.Request
	Game    facedown.Game
	Ref     string
	Tickets []facedown.Ticket
	Escrow  []facedown.Key

	deck hand.Prepared[*lockedDeck]
}

type lockedDeck struct {
	seed   state.Seed
	locks  facedown.Locks
	hash   shuffle.Hash
	escrow []facedown.Escrow
}

// Memory counts the locks, and the seats' lines in the record.
func (c *Commit) Memory() int64 { return int64(64*c.Game.Size() + 256*len(c.Tickets)) }

// Prepare does the commit's cryptography, which would otherwise hold up every table.
func (c *Commit) Prepare(drawSeed func() (state.Seed, error)) { c.deck.Set(c.lock(drawSeed)) }

func (c *Commit) lock(drawSeed func() (state.Seed, error)) (*lockedDeck, error) {
	seed, err := drawSeed()
	if err != nil {
		return nil, err
	}
	deck, err := facedown.NewDeck(c.Game, seed.Expose())
	if err != nil {
		return nil, err
	}
	locked := &lockedDeck{seed: seed, locks: deck.Locks(), escrow: make([]facedown.Escrow, len(c.Escrow))}
	locked.hash = locked.locks.Hash()
	for i, key := range c.Escrow {
		if locked.escrow[i], err = envelope.SealEscrow(key, locked.hash, seed.Expose()); err != nil {
			return nil, err
		}
	}
	return locked, nil
}

// Apply logs the hash of the locks. The escrow waits in the row until the close.
func (c *Commit) Apply(t *hand.Turn) (hand.Answer, error) {
	if err := t.MayCommit(); err != nil {
		return hand.Answer{}, err
	}
	deck, err := c.deck.Take()
	if err != nil {
		return hand.Answer{}, err
	}
	record := &proof.FaceDownCommit{
		Step: t.Step, Ref: c.Ref, Game: c.Game, LocksHash: deck.hash, Seats: c.Tickets, Escrow: c.Escrow,
	}
	if c.Hand > 1 {
		record.After = proof.Link{Index: t.StepsOf(c.Hand - 1).Commit, ID: t.LastCommit}
	}
	open := &state.FaceDownHand{
		Tickets: c.Tickets, Seeds: make([]*shuffle.Seed, len(c.Tickets)),
		Play: facedown.Play{Game: c.Game, Seats: len(c.Tickets)},
	}
	secret := state.Secret{Seed: deck.seed, Escrow: deck.escrow}
	entry, err := t.LogCommit(record, secret, state.OpenHand{FaceDown: open})
	if err != nil {
		return hand.Answer{}, err
	}
	if c.Hand == 1 {
		t.Kind, t.PrevSeed = state.FaceDown, state.Hide(shuffle.Seed{})
	}
	id := proof.RecordID(entry.Text)
	t.LastCommit, open.CommitID, open.LastID = id, id, id
	return answer(entry, wire.FaceDownReply{Locks: deck.locks}), nil
}

// Repeat gives the same locks again. The escrow keys are not the caller's, so they may have changed.
func (c *Commit) Repeat(h *hand.Logged) (hand.Answer, error) {
	record, entry, err := hand.Read[*proof.FaceDownCommit](h, h.Steps.Commit)
	if err != nil {
		return hand.Answer{}, err
	}
	differs := record.Game != c.Game || record.Ref != c.Ref || !samePointees(record.Seats, c.Tickets)
	if err := c.Conflict(wire.Commit, record.Step, differs, "another game, ref or seats"); err != nil {
		return hand.Answer{}, err
	}
	if h.Seed == nil {
		return answer(entry, wire.FaceDownReply{}), nil
	}
	_, locks, err := keptDeck(h)
	return answer(entry, wire.FaceDownReply{Locks: locks}), err
}

func samePointees[T any](a, b []T) bool {
	return slices.EqualFunc(a, b, func(a, b T) bool { return reflect.DeepEqual(a, b) })
}
