package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type handQuestion struct {
	Trust string  `json:"trust"`
	Rival string  `json:"rival"` // what the site offers now, if that is another trust file
	Want  *wanted `json:"want"`

	// These are the player's, if they gave them.
	Seed   string `json:"seed"`
	Seat   *int   `json:"seat"`
	Commit string `json:"commit"`
}

// wanted is the hand that the page asked the site for.
type wanted struct {
	Table string `json:"table"`
	Hand  uint64 `json:"hand"`
	Log   string `json:"log"`  // its origin, unless the link names none
	Next  *link  `json:"next"` // when stepping back, the hand that follows it
}

// A link is what a hand's commit says of the hand before: the hash of its seed, or if it is face down, of its commit.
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
	FaceDown    *faceDown     `json:"faceDown,omitzero"`
	Dealt       bool          `json:"dealt"`
	Seeded      []bool        `json:"seeded"` // by seat
	Outcome     proof.Outcome `json:"outcome,omitzero"`
	Reason      string        `json:"reason,omitzero"`
	Anchor      *anchor       `json:"anchor,omitzero"`

	hash shuffle.Hash // which the next hand's link must have
}

type anchor struct {
	Chain string `json:"chain"`
	Tx    string `json:"tx"`
}

func judgeHand(q handQuestion, text []byte) *report {
	trust, err := proof.ParseTrust([]byte(q.Trust))
	if err != nil {
		if _, err := proof.ParseHandFile(text); err != nil {
			return notAHandFile(text, err)
		}
		const problem = "there is no key to check it with; pin the house's trust file below"
		return &report{Verdict: proof.Undecided, Problem: problem}
	}
	c, err := evidence.Judge(trust, text)
	if err != nil {
		return notAHandFile(text, err)
	}
	r := describe(c)
	if r.Hand == nil {
		if q.Rival != "" && judgeHand(handQuestion{Trust: q.Rival}, text).Hand != nil {
			return &report{Verdict: proof.Undecided, Cause: otherKey, Notes: r.Notes}
		}
		return r
	}
	if h := r.Hand; q.Want != nil && !q.Want.is(h) {
		return cannotRead(otherHand, "asked for hand %d of table %s, the site sent hand %d of table %s in the log %s",
			q.Want.Hand, q.Want.Table, h.Number, h.Table, h.Link.Origin)
	}
	if r.Verdict == proof.Invalid {
		return r
	}
	if q.Want != nil && q.Want.Next != nil {
		const name = "the next hand builds on this one"
		if q.Want.Next.PrevHash != r.Hand.hash {
			return r.fail(name, chainBroken, fmt.Sprintf(
				"hand %d builds on another hand %d than this one", q.Want.Hand+1, q.Want.Hand))
		}
		r.pass(name)
	}
	r.require(c, evidence.Claim{Seed: q.Seed, Seat: q.Seat, Commit: q.Commit})
	if c.FaceDown != nil {
		r.showReplay(c)
	}
	return r
}

func (w *wanted) is(h *hand) bool {
	return h.Table == w.Table && h.Number == w.Hand && (w.Log == "" || w.Log == h.Link.Origin)
}

func notAHandFile(text []byte, err error) *report {
	if _, err := typedHex(string(text)); err == nil {
		return cannotRead("", "this is one seed or hash, not a hand file; use “Bare seeds” for it")
	}
	if _, isTrust := readTrust(text).(trustFile); isTrust {
		return cannotRead("", "this is a key or a trust file, not a hand file; you can pin it below")
	}
	return cannotRead("", "%v", err)
}

func describe(c *evidence.Case) *report {
	verdict, problem, checks := c.Verdict()
	r := &report{Verdict: verdict, Problem: problem, Checks: slices.Clone(checks), Notes: c.Notes}
	switch {
	case c.FaceDown != nil && c.FaceDown.Hand.Commit != nil:
		r.describeFaceDown(&c.FaceDown.Hand)
	case c.Revealed != nil && c.Revealed.Hand.Commit != nil:
		r.describeRevealed(c.Revealed)
	default:
		return r
	}
	r.Hand.Development = strings.HasPrefix(r.Hand.Link.Origin, proof.DevelopmentPrefix)
	// The anchor is unsigned, so it gets no room for words of its own.
	if named := c.File.Anchor; named != nil {
		if tx, err := typedHex(named.Tx); err == nil {
			r.Hand.Anchor = &anchor{strconv.FormatUint(named.ChainID, 10), "0x" + tx.String()}
		}
	}
	return r
}

func (r *report) describeRevealed(result *proof.Result) {
	h := &result.Hand
	r.Hand = &hand{
		Link:   link{h.Origin(), h.Commit.PrevHash},
		Table:  h.Commit.Table,
		Number: h.Commit.Hand,
		Time:   h.Commit.Time,
		Game:   h.Commit.Game,
		Dealt:  h.Deal != nil,
		hash:   h.Commit.SeedHash,
	}
	r.showStep("Committed", h.Commit.Step, h.CommitAt.Index)
	r.show("Commitment (seed hash)", h.Commit.SeedHash)
	r.show("Previous seed's hash", h.Commit.PrevHash)
	if h.Deal != nil {
		r.showStep("Dealt", h.Deal.Step, h.DealAt.Index)
		r.showSeats(h.Deal.Seats)
		for _, seat := range h.Deal.Seats {
			r.Hand.Seeded = append(r.Hand.Seeded, seat != shuffle.Hash{})
		}
	}
	if h.Reveal != nil {
		r.Hand.Outcome, r.Hand.Reason = h.Reveal.Outcome, h.Reveal.Reason
		r.showStep("Revealed", h.Reveal.Step, h.RevealAt.Index)
		r.show("Server seed", h.Reveal.ServerSeed)
		r.show("Previous seed", h.Reveal.PrevSeed)
	}
	if deckSeed, known := h.DeckSeed(); known && result.Cards != nil {
		r.showDeck(deck{Game: h.Commit.Game, Cards: result.Cards, Seats: result.Seats, Board: result.Board}, deckSeed)
	}
}

func (r *report) showStep(name string, step proof.Step, index int64) {
	r.show(name, fmt.Sprintf("%s UTC, log entry %d", step.Time.Format("2006-01-02 15:04:05.000"), index))
	if step.Context != nil {
		r.show(name+" with context", *step.Context)
	}
}

// require checks what the player typed.
func (r *report) require(c *evidence.Case, claim evidence.Claim) {
	_, _, before := c.Verdict()
	if err := c.Require(claim); err != nil {
		r.Verdict, r.Cause, r.Problem = unreadable, slip, err.Error()
		if strings.Contains(r.Problem, "not a player's seed") {
			r.Cause = hashAsSeed
		}
		return
	}
	verdict, problem, checks := c.Verdict()
	r.Checks = append(r.Checks, checks[len(before):]...)
	if verdict == proof.Invalid {
		r.Verdict, r.Cause, r.Problem = verdict, seedMissing, problem
		return
	}
	r.Seat, r.SeedFound = c.Seat, claim.Seed != "" && len(checks) > len(before)
}

type linkQuestion struct {
	Table string `json:"table"`
	Hand  string `json:"hand"`
	Log   string `json:"log"`
}

// readLink admits only names that cannot leave hands/ in a URL.
func readLink(q linkQuestion) any {
	number, err := proof.ParseHandNumber(q.Hand)
	if err := cmp.Or(proof.CheckTable(q.Table), err); err != nil {
		return cannotRead("", "%v", err)
	}
	if err := proof.CheckOrigin(q.Log); err != nil && q.Log != "" {
		return cannotRead("", "%v", err)
	}
	return wanted{Table: q.Table, Hand: number, Log: q.Log}
}
