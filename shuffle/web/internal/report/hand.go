package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type handQuestion struct {
	Trust string  `json:"trust"`
	Want  *wanted `json:"want"`
	Seed  string  `json:"seed"` // the player's, if they gave it
	Seat  *int    `json:"seat"`
}

// wanted is the hand that the page asked the site for.
type wanted struct {
	Table string `json:"table"`
	Hand  uint64 `json:"hand"`
	Next  *link  `json:"next"` // when stepping back, the hand that follows it
}

// A link is what a hand's commit says of the hand before.
type link struct {
	Origin   string       `json:"origin"`
	PrevHash shuffle.Hash `json:"prevHash"`
}

// A hand holds only what was proved to be in a trusted log, and the anchor's name.
type hand struct {
	Link        link          `json:"link"`
	Development bool          `json:"development"`
	Table       string        `json:"table"`
	Number      uint64        `json:"number"`
	Time        time.Time     `json:"time"`
	Game        shuffle.Game  `json:"game"`
	Dealt       bool          `json:"dealt"`
	Seeded      []bool        `json:"seeded"` // by seat
	Outcome     proof.Outcome `json:"outcome,omitzero"`
	Reason      string        `json:"reason,omitzero"`
	Anchor      *anchor       `json:"anchor,omitzero"`
}

type anchor struct {
	Chain string `json:"chain"`
	Tx    string `json:"tx"`
}

func judgeHand(q handQuestion, text []byte) *report {
	file, err := proof.ParseHandFile(text)
	if err != nil {
		return notAHandFile(text, err)
	}
	trust, err := proof.ParseTrust([]byte(q.Trust))
	if err != nil {
		const problem = "there is no key to check it with; pin the house's trust file below"
		return &report{Verdict: proof.Undecided, Problem: problem}
	}
	result := trust.Verify(file)
	h := &result.Hand
	if q.Want != nil && h.Commit != nil && !q.Want.is(h) {
		return cannotRead(otherHand, "asked for hand %d of table %s, the site sent hand %d of table %s in the log %s",
			q.Want.Hand, q.Want.Table, h.Commit.Hand, h.Commit.Table, h.Origin())
	}
	r := describe(result, file.Anchor)
	if h.Commit == nil || r.Verdict == proof.Invalid {
		return r
	}
	if q.Want != nil && q.Want.Next != nil {
		const name = "the next hand builds on this one"
		if q.Want.Next.PrevHash != h.Commit.SeedHash {
			return r.fail(name, chainBroken, fmt.Sprintf(
				"the previous seed of hand %d is not the server seed of hand %d", q.Want.Hand+1, q.Want.Hand))
		}
		r.pass(name)
	}
	if q.Seed != "" {
		r.findSeed(result, q)
	}
	return r
}

func (w *wanted) is(h *proof.Hand) bool {
	return h.Commit.Table == w.Table && h.Commit.Hand == w.Hand && (w.Next == nil || w.Next.Origin == h.Origin())
}

func notAHandFile(text []byte, err error) *report {
	if _, err := typedHex(string(text)); err == nil {
		return cannotRead("", "this is one seed or hash, not a hand file; use “Bare seeds” for it")
	}
	if _, err := proof.ParseTrust(text); err == nil {
		return cannotRead("", "this is a trust file, not a hand file; you can pin it below")
	}
	return cannotRead("", "%v", err)
}

func describe(result *proof.Result, named *proof.Anchor) *report {
	r := &report{Verdict: result.Verdict, Problem: result.Problem, Checks: slices.Clone(result.Checks)}
	h := &result.Hand
	if h.Commit == nil {
		return r
	}
	r.Hand = &hand{
		Link:        link{h.Origin(), h.Commit.PrevHash},
		Development: strings.HasPrefix(h.Origin(), proof.DevelopmentPrefix),
		Table:       h.Commit.Table,
		Number:      h.Commit.Hand,
		Time:        h.Commit.Time,
		Game:        h.Commit.Game,
		Dealt:       h.Deal != nil,
	}
	// The anchor is unsigned, so it gets no room for words of its own.
	if named != nil {
		if tx, err := typedHex(named.Tx); err == nil {
			r.Hand.Anchor = &anchor{strconv.FormatUint(named.ChainID, 10), "0x" + tx.String()}
		}
	}
	r.showStep("Committed", h.Commit.Step, h.CommitAt)
	r.show("Commitment (seed hash)", h.Commit.SeedHash)
	r.show("Previous seed's hash", h.Commit.PrevHash)
	if h.Deal != nil {
		r.showStep("Dealt", h.Deal.Step, h.DealAt)
		r.showSeats(h.Deal.Seats)
		for _, seat := range h.Deal.Seats {
			r.Hand.Seeded = append(r.Hand.Seeded, seat != shuffle.Hash{})
		}
	}
	if h.Reveal != nil {
		r.Hand.Outcome, r.Hand.Reason = h.Reveal.Outcome, h.Reveal.Reason
		r.showStep("Revealed", h.Reveal.Step, h.RevealAt)
		r.show("Server seed", h.Reveal.ServerSeed)
		r.show("Previous seed", h.Reveal.PrevSeed)
	}
	if deckSeed, known := h.DeckSeed(); known && result.Cards != nil {
		r.showDeck(deck{Game: h.Commit.Game, Cards: result.Cards, Seats: result.Seats, Board: result.Board}, deckSeed)
	}
	return r
}

func (r *report) showStep(name string, step proof.Step, at proof.Position) {
	r.show(name, fmt.Sprintf("%s UTC, log entry %d", step.Time.Format("2006-01-02 15:04:05.000"), at.Index))
	if step.Context != nil {
		r.show(name+" with context", *step.Context)
	}
}

func (r *report) findSeed(result *proof.Result, q handQuestion) {
	seat := proof.AnySeat
	if q.Seat != nil {
		seat = *q.Seat
	}
	checked := len(result.Checks)
	seat, found := result.RequireSeed(q.Seed, seat)
	if result.Verdict != proof.Invalid {
		r.Checks = append(r.Checks, result.Checks[checked:]...)
		if found {
			r.Seat = &seat
		}
		return
	}
	if name, known := r.nameOf(q.Seed); known {
		r.Verdict, r.Cause = unreadable, hashAsSeed
		r.Problem = fmt.Sprintf("what you typed is this hand's “%s”; "+
			"your seed is the text that you gave before the deal", name)
		return
	}
	r.fail(result.Checks[checked].Name, seedMissing, result.Problem)
}

// nameOf recognises one of the hand's own values, pasted in the wrong place.
func (r *report) nameOf(text string) (name string, known bool) {
	if typed, err := typedHex(text); err == nil {
		for _, v := range r.Values {
			if v.Text == typed.String() {
				return v.Name, true
			}
		}
	}
	return "", false
}

type linkQuestion struct {
	Table string `json:"table"`
	Hand  string `json:"hand"`
}

// readLink admits only names that cannot leave hands/ in a URL.
func readLink(q linkQuestion) any {
	number, err := proof.ParseHandNumber(q.Hand)
	if err := cmp.Or(proof.CheckTable(q.Table), err); err != nil {
		return cannotRead("", "%v", err)
	}
	return wanted{Table: q.Table, Hand: number}
}
