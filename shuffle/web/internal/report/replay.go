package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// faceDown is what a face-down hand's commit adds to its game.
type faceDown struct {
	Ref    string `json:"ref,omitzero"`
	Hole   int    `json:"hole"`
	Jokers int    `json:"jokers"`
}

// A replay is a face-down hand as it went.
type replay struct {
	Cards   []proof.DealtCard `json:"cards"` // by position
	Moments []moment          `json:"moments"`
	Proved  []string          `json:"proved"`
	Limits  []string          `json:"limits"`
}

// A moment is a line of the history, or something that the appliance did.
type moment struct {
	Text      string `json:"text"`
	Line      bool   `json:"line"`
	Unsigned  bool   `json:"unsigned"`  // no record vouches for this line, or for this draw's place among the lines
	Positions []int  `json:"positions"` // of the cards that it deals or turns
	Step      int    `json:"step"`      // the last that has been taken
}

func (r *report) describeFaceDown(h *proof.FaceDownHand) {
	commit, game := h.Commit, h.Commit.Game
	r.Hand = &hand{
		Link:     link{h.Origin(), commit.After.ID},
		Table:    commit.Table,
		Number:   commit.Hand,
		Time:     commit.Time,
		Game:     shuffle.Game{Deck: game.Deck, Decks: game.Count, Layout: shuffle.Layout(game.Layout)},
		FaceDown: &faceDown{commit.Ref, game.Hole, game.Jokers},
		Dealt:    h.Deal != nil,
		hash:     h.Steps[0].ID,
	}
	r.showStep("Committed", commit.Step, h.Steps[0].Index)
	r.show("The commit's id", h.Steps[0].ID)
	r.show("Hash of the locks", commit.LocksHash)
	for seat, ticket := range commit.Seats {
		if r.Hand.Seeded = append(r.Hand.Seeded, ticket.Pledge != nil); ticket.Pledge != nil {
			r.show(fmt.Sprintf("Seat %d's pledge", seat), ticket.Pledge)
		}
		if ticket.Key != nil {
			r.show(fmt.Sprintf("Seat %d's key", seat), ticket.Key)
		}
	}
	for i, step := range h.Steps[1:] {
		switch {
		case step.Record == proof.Record(h.Close):
			r.Hand.Outcome, r.Hand.Reason = h.Close.Outcome, h.Close.Reason
			r.showStep("Closed", *step.Step, step.Index)
		case i == 0:
			r.showStep("Dealt", *step.Step, step.Index)
		default:
			r.showStep(fmt.Sprint("Draw ", i), *step.Step, step.Index)
		}
	}
}

func (r *report) showReplay(c *evidence.Case) {
	r.Replay = &replay{Cards: c.FaceDown.Cards, Moments: moments(c), Limits: c.Limits()}
	if r.Verdict == proof.Valid || r.Verdict == proof.Open {
		r.Replay.Proved = proved(c.FaceDown)
	}
}

// moments puts each step after the lines that its context signs.
func moments(c *evidence.Case) (all []moment) {
	result, told, signed := c.FaceDown, 0, signedLines(c.FaceDown)
	tellLines := func(end, step int) {
		for ; told < end; told++ {
			all = append(all, moment{Text: result.History[told], Line: true, Unsigned: told >= signed, Step: step})
		}
	}
	steps := result.Hand.Steps
	for i := 1; i < len(steps); i++ {
		_, isDraw := steps[i].Record.(*proof.Draw)
		untied := result.Tied == nil || result.Tied[i] == proof.Untied
		if steps[i].Record == proof.Record(result.Hand.Close) {
			tellLines(len(result.History), i-1)
		} else if !untied {
			tellLines(result.Tied[i], i-1)
		}
		for _, m := range tellStep(c, i) {
			m.Unsigned = isDraw && untied && len(result.History) > 0
			all = append(all, m)
		}
	}
	tellLines(len(result.History), len(steps)-1)
	return all
}

// tellStep uses the phrases of `cutcard verify`, with positions in place of the cards' names.
func tellStep(c *evidence.Case, step int) (all []moment) {
	var positions []int
	for _, move := range c.FaceDown.Hand.Steps[step].Moves {
		for i := range move.Count {
			positions = append(positions, move.First+i)
		}
	}
	if _, isDeal := c.FaceDown.Hand.Steps[step].Record.(*proof.FaceDownDeal); isDeal {
		return []moment{{Text: "the deck is cut and dealt", Step: step}}
	}
	for _, phrase := range c.Tell(step) {
		text, names, _ := strings.Cut(strings.Replace(phrase, " shows ", " shows: ", 1), ": ")
		count := len(strings.Fields(names))
		all, positions = append(all, moment{Text: text, Positions: positions[:count], Step: step}), positions[count:]
	}
	return all
}

func signedLines(result *proof.FaceDownResult) int {
	return slices.Max(append([]int{0}, result.Tied...))
}

// proved says in plain words what the checks come to.
func proved(result *proof.FaceDownResult) []string {
	h := &result.Hand
	sentences := []string{"The house signed each step of this hand, in this order, and locked the deck in the first."}
	if h.Deal != nil && slices.ContainsFunc(h.Deal.Seeds, func(seed *shuffle.Seed) bool { return seed != nil }) {
		sentences = append(sentences, "The locked deck was cut with every seed that a seat had pledged.")
	}
	if slices.ContainsFunc(result.Cards, func(card proof.DealtCard) bool { return card.Name != "" }) {
		sentences = append(sentences,
			"Each card whose face you see here is the one that was locked at its place, and none was dealt twice.")
	}
	if signedLines(result) > 0 {
		sentences = append(sentences, "The house signed the history as you see it here, but for any marked part.")
	}
	if h.Close != nil {
		sentences = append(sentences, "The hand is closed, and its records give out no cards but these.")
	}
	return sentences
}
