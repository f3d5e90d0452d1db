package show

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Hand is what `cutcard verify` reports.
type Hand struct {
	Verdict     proof.Verdict `json:"verdict"`
	Problem     string        `json:"problem,omitempty"`
	Origin      string        `json:"origin,omitempty"`
	Development bool          `json:"development"`
	Table       string        `json:"table,omitempty"`
	Number      uint64        `json:"hand,omitzero"`
	*shuffle.Game
	Outcome    *proof.Outcome `json:"outcome"` // null without a proven reveal
	Reason     string         `json:"reason,omitempty"`
	SeedHash   shuffle.Hash   `json:"seed_hash,omitzero"`
	ServerSeed shuffle.Seed   `json:"server_seed,omitzero"`
	PrevSeed   shuffle.Seed   `json:"prev_seed,omitzero"`
	DeckSeed   shuffle.Seed   `json:"deck_seed,omitzero"`
	Deck
	YourSeat *int          `json:"your_seat,omitzero"`
	Checks   []proof.Check `json:"checks"`

	Anchor *chain.Judgement `json:"anchor,omitzero"` // if the user asked for it
}

// NewHand describes a result. yourSeat, if not nil, is where the player's seed was found.
func NewHand(result *proof.Result, yourSeat *int) Hand {
	h := Hand{
		Verdict: result.Verdict, Problem: result.Problem, Checks: result.Checks, YourSeat: yourSeat,
		Origin: result.Hand.Origin(), Development: development(result.Hand.Origin()),
		Deck: Deck{result.Cards, result.Seats, result.Board},
	}
	if c := result.Hand.Commit; c != nil {
		h.Table, h.Number, h.Game, h.SeedHash = c.Table, c.Hand, &c.Game, c.SeedHash
	}
	if r := result.Hand.Reveal; r != nil {
		h.Outcome, h.Reason, h.ServerSeed, h.PrevSeed = &r.Outcome, r.Reason, r.ServerSeed, r.PrevSeed
	}
	if len(result.Cards) > 0 {
		h.DeckSeed, _ = result.Hand.DeckSeed()
	}
	return h
}

// Print writes the report for a person.
func (h Hand) Print(w io.Writer) {
	if h.Game != nil {
		line(w, "Hand %d of table %s, in the log %s", h.Number, h.Table, h.Origin)
		line(w, "%s, %d × %s deck\n", h.Layout, h.Decks, h.Game.Deck)
	}
	marks := map[proof.Verdict]string{proof.Valid: "ok", proof.Undecided: "??", proof.Invalid: "FAIL"}
	for _, check := range h.Checks {
		line(w, "  %-4s  %s", marks[check.Verdict], check.Name)
	}
	line(w, "")
	if len(h.Cards) > 0 {
		h.print(w, h.YourSeat)
		line(w, "")
	}
	if h.YourSeat != nil && len(h.Seats) == 0 {
		line(w, "Seat %d gave your seed.", *h.YourSeat)
	}
	if h.Anchor != nil {
		printJudgement(w, *h.Anchor)
	}
	if h.Development {
		line(w, developmentWarning)
	}
	switch {
	case h.Verdict == proof.Invalid:
		line(w, "INVALID: %s", h.Problem)
	case h.Verdict == proof.Undecided:
		line(w, "UNDECIDED (neither a pass nor an accusation): %s", h.Problem)
	case h.Verdict == proof.Open:
		line(w, "OPEN: sound so far, but not yet revealed. Check it again once the hand is over.")
	case *h.Outcome == proof.Played:
		line(w, "VALID: played. Compare these cards with those that you were shown.")
	default:
		line(w, "VALID: %s (%s).", *h.Outcome, h.Reason)
	}
}

// MistakenSeed recognises one of the hand's own values pasted as a player's
// seed, so that a slip of the mouse is not reported as cheating.
func MistakenSeed(hand *proof.Hand, playerSeed string) error {
	var pasted shuffle.Hash
	isHex := pasted.UnmarshalText([]byte(strings.TrimSpace(playerSeed))) == nil
	if !isHex || hand.Commit == nil || pasted == (shuffle.Hash{}) {
		return nil
	}
	const fix = ", not a player's seed; give --seed the text that you sent before the deal"
	switch {
	case pasted == hand.Commit.SeedHash:
		return errors.New("that is the hand's seed hash" + fix)
	case shuffle.Seed(pasted).Hash() == hand.Commit.SeedHash:
		return errors.New("that is the hand's server seed" + fix)
	case hand.Deal != nil && slices.Contains(hand.Deal.Seats, pasted):
		return errors.New("that is a seat's hash" + fix)
	}
	return nil
}
