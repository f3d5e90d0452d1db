package show

import (
	"io"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
)

// A Hand is what `cutcard verify` reports of a hand of version 1.
type Hand struct {
	Judged
	*shuffle.Game
	SeedHash   shuffle.Hash `json:"seed_hash,omitzero"`
	ServerSeed shuffle.Seed `json:"server_seed,omitzero"`
	PrevSeed   shuffle.Seed `json:"prev_seed,omitzero"`
	DeckSeed   shuffle.Seed `json:"deck_seed,omitzero"`
	Deck
}

func newHand(judged *evidence.Case, anchor *chain.Judgement) Hand {
	result, hand := judged.Revealed, &judged.Revealed.Hand
	h := Hand{Judged: newJudged(judged, hand.Origin(), anchor), Deck: Deck{result.Cards, result.Seats, result.Board}}
	if c := hand.Commit; c != nil {
		h.addRecord("commit", &c.Step, hand.CommitAt.Index)
		h.Table, h.Number, h.Game, h.SeedHash = c.Table, c.Hand, &c.Game, c.SeedHash
	}
	if d := hand.Deal; d != nil {
		h.addRecord("deal", &d.Step, hand.DealAt.Index)
	}
	if r := hand.Reveal; r != nil {
		h.addRecord("reveal", &r.Step, hand.RevealAt.Index)
		h.Outcome, h.Reason, h.ServerSeed, h.PrevSeed = &r.Outcome, r.Reason, r.ServerSeed, r.PrevSeed
	}
	if len(result.Cards) > 0 {
		h.DeckSeed, _ = hand.DeckSeed()
	}
	return h
}

// Print writes the report for a person.
func (h Hand) Print(w io.Writer) {
	h.printHead(w)
	if h.Game != nil {
		line(w, "%s, %d × %s deck\n", h.Layout, h.Decks, h.Game.Deck)
	}
	h.printChecks(w)
	if len(h.Cards) > 0 {
		h.print(w, h.YourSeat)
		line(w, "")
	}
	if h.YourSeat != nil && len(h.Seats) == 0 {
		line(w, "Seat %d gave your seed.", *h.YourSeat)
	}
	h.printVerdict(w, "revealed")
}
