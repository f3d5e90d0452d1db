package revealed

import (
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Commit draws a hand's seed, and fixes its game.
type Commit struct {
	hand.Request
	Game shuffle.Game

	seed hand.Prepared[state.Seed]
}

// Prepare draws the seed.
func (c *Commit) Prepare(drawSeed func() (state.Seed, error)) { c.seed.Set(drawSeed()) }

// Apply logs the hashes of the new seed and of the one before.
func (c *Commit) Apply(t *hand.Turn) (hand.Answer, error) {
	if err := t.MayCommit(); err != nil {
		return hand.Answer{}, err
	}
	seed, err := c.seed.Take()
	if err != nil {
		return hand.Answer{}, err
	}
	if c.Hand == 1 {
		t.PrevSeed = state.Hide(shuffle.Genesis(t.Origin, c.Table))
	}
	prev := t.PrevSeed
	if len(t.Secrets) > 0 {
		prev = t.Secrets[0].Seed
	}
	record := &proof.Commit{Step: t.Step, Game: c.Game, SeedHash: seed.Expose().Hash(), PrevHash: prev.Expose().Hash()}
	entry, err := t.LogCommit(record, state.Secret{Seed: seed}, state.OpenHand{Game: c.Game})
	return commitAnswer(entry, record), err
}

// Repeat gives the same hash again.
func (c *Commit) Repeat(h *hand.Logged) (hand.Answer, error) {
	record, entry, err := hand.Read[*proof.Commit](h, h.Steps.Commit)
	if err != nil {
		return hand.Answer{}, err
	}
	return commitAnswer(entry, record), c.Conflict(wire.Commit, record.Step, record.Game != c.Game, "another game")
}

// A Deal fixes a hand's seats, and gives its deck.
type Deal struct {
	hand.Request
	Seats []string // each player's seed, or "" for none
}

// Apply logs the hashes of the players' seeds.
func (d Deal) Apply(t *hand.Turn) (hand.Answer, error) {
	if err := t.MayDeal(); err != nil {
		return hand.Answer{}, err
	}
	game, seed := t.Open[0].Game, t.Secrets[0].Expose()
	if err := game.CheckSeats(len(d.Seats)); err != nil {
		return hand.Answer{}, wire.BadRequest.Errorf("%v", err)
	}
	record := &proof.Deal{Step: t.Step, SeedHash: seed.Hash()}
	record.Seats = d.seatHashes(record.SeedHash)
	entry, err := t.LogDeal(record)
	return dealAnswer(entry, record, game, seed, t.PrevSeed.Expose()), err
}

// Repeat gives the same deck again, but only for the same seats.
func (d Deal) Repeat(h *hand.Logged) (hand.Answer, error) {
	if h.Steps.Deal == 0 {
		return hand.Answer{}, d.OutOfOrder("hand %d closed without a deal; go on with the next hand", d.Hand)
	}
	answer, err := Dealt(h)
	if err != nil {
		return hand.Answer{}, err
	}
	record := answer.Record.(*proof.Deal)
	differs := len(record.Seats) != len(d.Seats) || !slices.Equal(record.Seats, d.seatHashes(record.SeedHash))
	return answer, d.Conflict(wire.Deal, record.Step, differs, "other seats")
}

func (d Deal) seatHashes(seedHash shuffle.Hash) []shuffle.Hash {
	seats := make([]shuffle.Hash, len(d.Seats))
	for i, seed := range d.Seats {
		if seed != "" {
			seats[i] = shuffle.SeatHash(seedHash, seed)
		}
	}
	return seats
}

// A Reveal closes a hand, and makes its seed public.
type Reveal struct {
	hand.Request
	Void string // the reason, or "" for a hand that was played
}

// Apply logs the hand's seed and the one before.
func (r Reveal) Apply(t *hand.Turn) (hand.Answer, error) {
	outcome, err := t.MayClose(r.Void)
	if err != nil {
		return hand.Answer{}, err
	}
	record := &proof.Reveal{
		Step: t.Step, Outcome: outcome, Reason: r.Void,
		ServerSeed: t.Secrets[0].Expose(), PrevSeed: t.PrevSeed.Expose(),
	}
	entry, err := t.LogClose(record, outcome)
	return revealAnswer(entry, record), err
}

// Repeat gives the logged seeds again.
func (r Reveal) Repeat(h *hand.Logged) (hand.Answer, error) {
	record, entry, err := hand.Read[*proof.Reveal](h, h.Steps.Last)
	if err != nil {
		return hand.Answer{}, err
	}
	err = r.Conflict(wire.Reveal, record.Step, record.Reason != r.Void, "another outcome or reason")
	return revealAnswer(entry, record), err
}

// Dealt returns the answer of a hand's deal again.
func Dealt(h *hand.Logged) (none hand.Answer, _ error) {
	if h.Steps.Deal == 0 {
		return none, wire.NotFound.Errorf("hand %d of table %s has no deal", h.Hand, h.Table)
	}
	commit, _, err := hand.Read[*proof.Commit](h, h.Steps.Commit)
	if err != nil {
		return none, err
	}
	deal, entry, err := hand.Read[*proof.Deal](h, h.Steps.Deal)
	if err != nil {
		return none, err
	}
	if h.Steps.Last != 0 {
		reveal, _, err := hand.Read[*proof.Reveal](h, h.Steps.Last)
		if err != nil {
			return none, err
		}
		return dealAnswer(entry, deal, commit.Game, reveal.ServerSeed, reveal.PrevSeed), nil
	}
	if h.PrevSeed == nil || h.Seed.Expose().Hash() != deal.SeedHash {
		return none, h.Damaged("the seed of table %s, hand %d, is not the committed one", h.Table, h.Hand)
	}
	return dealAnswer(entry, deal, commit.Game, h.Seed.Expose(), h.PrevSeed.Expose()), nil
}

// File returns a hand's file, under one checkpoint.
func File(h *hand.Logged) (file proof.HandFile, err error) {
	if file.Commit, err = hand.Receipt[*proof.Commit](h, h.Steps.Commit); err != nil {
		return file, err
	}
	if file.Deal, err = hand.Receipt[*proof.Deal](h, h.Steps.Deal); err != nil {
		return file, err
	}
	file.Reveal, err = hand.Receipt[*proof.Reveal](h, h.Steps.Last)
	return file, err
}
