package show

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDownHand is what `cutcard verify` and `cutcard unseal` report of a face-down hand.
type FaceDownHand struct {
	Judged
	FaceDown bool              `json:"face_down"`
	Ref      string            `json:"ref,omitempty"`
	CommitID shuffle.Hash      `json:"commit_id,omitzero"`
	Game     *facedown.Game    `json:"game,omitzero"`
	Seats    []Seat            `json:"seats,omitempty"`
	Escrow   []facedown.Key    `json:"escrow,omitempty"`
	Cards    []proof.DealtCard `json:"dealt,omitempty"`
	Story    []Moment          `json:"story,omitempty"`
	Limits   []string          `json:"limits,omitempty"`
	Deck     []string          `json:"deck,omitempty"` // from the top, if it was unsealed
}

// A Seat is one seat's ticket and cards. A card that the file does not open is "??".
type Seat struct {
	facedown.Ticket
	Cards []string `json:"cards"`
}

// A Moment is a line of the history, or what a step did.
type Moment struct {
	Line     *string `json:"line,omitzero"`
	Unsigned bool    `json:"unsigned,omitzero"` // no context covers the line
	Step     string  `json:"step,omitempty"`
	Did      string  `json:"did,omitempty"`
}

// NewFaceDownHand describes the case of a face-down hand.
func NewFaceDownHand(c *evidence.Case, anchor *chain.Judgement) FaceDownHand {
	hand := &c.FaceDown.Hand
	h := FaceDownHand{Judged: newJudged(c, hand.Origin(), anchor), FaceDown: true, Cards: c.FaceDown.Cards}
	commit := hand.Commit
	if commit == nil {
		return h
	}
	h.Table, h.Number, h.Ref, h.CommitID = commit.Table, commit.Hand, commit.Ref, hand.Steps[0].ID
	h.Game, h.Escrow, h.Limits = &commit.Game, commit.Escrow, c.Limits()
	if hand.Close != nil {
		h.Outcome, h.Reason = &hand.Close.Outcome, hand.Close.Reason
	}
	for _, ticket := range commit.Seats {
		h.Seats = append(h.Seats, Seat{Ticket: ticket})
	}
	for _, card := range h.Cards {
		if card.Seat != facedown.Nobody {
			h.Seats[card.Seat].Cards = append(h.Seats[card.Seat].Cards, cmp.Or(card.Name, "??"))
		}
	}
	for _, step := range hand.Steps {
		h.addRecord(stepName(step.Record), step.Step, step.Index)
	}
	h.Story = story(c)
	h.cardless = !slices.ContainsFunc(h.Cards, func(card proof.DealtCard) bool { return card.Name != "" })
	return h
}

func stepName(record proof.Record) string {
	switch r := record.(type) {
	case *proof.FaceDownCommit, *proof.Commit:
		return "commit"
	case *proof.FaceDownDeal, *proof.Deal:
		return "deal"
	case *proof.Draw:
		return fmt.Sprint("draw ", r.Number)
	case *proof.Close, *proof.Reveal:
		return "close"
	case *proof.Event:
	}
	return "event"
}

// story puts each draw, and the close, where its context places it in the history.
func story(c *evidence.Case) (moments []Moment) {
	r, told := c.FaceDown, 0
	tellUpTo := func(end int, unsigned bool) {
		for ; told < end; told++ {
			moments = append(moments, Moment{Line: &r.History[told], Unsigned: unsigned})
		}
	}
	for i, step := range r.Hand.Steps {
		if _, deal := step.Record.(*proof.FaceDownDeal); deal {
			continue // the seats show its cards
		}
		if r.Tied != nil {
			tellUpTo(r.Tied[i], false)
		}
		if _, closes := step.Record.(*proof.Close); closes {
			tellUpTo(len(r.History), true) // an operator's void has no context, and still comes last
		}
		for _, did := range c.Tell(i) {
			moments = append(moments, Moment{Step: stepName(step.Record), Did: did})
		}
	}
	tellUpTo(len(r.History), true)
	return moments
}

// Print writes the report for a person.
func (h FaceDownHand) Print(w io.Writer) {
	h.printHead(w)
	if h.Game != nil {
		line(w, "Dealt face down: %s", describeGame(*h.Game))
		if h.Ref != "" {
			line(w, "The game calls it %s", h.Ref)
		}
		line(w, "Its commit's id is %s\n", h.CommitID)
	}
	h.printChecks(w)
	h.printSeats(w)
	h.printStory(w)
	if len(h.Deck) > 0 {
		printDeck(w, h.Deck)
		line(w, "")
	}
	if len(h.Limits) > 0 {
		line(w, "What this check rests on, and leaves out:\n  - %s\n", strings.Join(h.Limits, "\n  - "))
	}
	h.printVerdict(w, "closed")
}

func describeGame(g facedown.Game) string {
	deck := fmt.Sprintf("%d × %s deck", g.Count, g.Deck)
	if g.Deck == facedown.Numbers {
		deck = fmt.Sprintf("the numbers 0 to %d", g.Count-1)
	}
	if g.Jokers > 0 {
		deck += fmt.Sprintf(" and %d × joker", g.Jokers)
	}
	return fmt.Sprintf("%s, layout %s, %d in the hole", deck, g.Layout, g.Hole)
}

func (h FaceDownHand) printSeats(w io.Writer) {
	for i, seat := range h.Seats {
		text := cmp.Or(words(seat.Cards), "no cards")
		if h.YourSeat != nil && *h.YourSeat == i {
			text += "   <- your seat"
		}
		line(w, "  seat %-2d  %s", i, text)
	}
	if len(h.Seats) > 0 {
		line(w, "")
	}
}

// printStory marks the history's lines, so that none can pass for a step or a verdict.
func (h FaceDownHand) printStory(w io.Writer) {
	for _, moment := range h.Story {
		switch {
		case moment.Line == nil:
			line(w, "  %-7s  %s", moment.Step, moment.Did)
		case moment.Unsigned:
			line(w, "  unsigned | %s", oneLine(withoutNonce(*moment.Line)))
		default:
			line(w, "           | %s", oneLine(withoutNonce(*moment.Line)))
		}
	}
	if len(h.Story) > 0 {
		line(w, "")
	}
}

// A player's own action ends in a nonce, which says nothing to a reader.
var nonce = regexp.MustCompile(` #[0-9a-f]{32}$`)

func withoutNonce(text string) string { return nonce.ReplaceAllString(text, "") }
