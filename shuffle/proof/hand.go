package proof

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
)

// A Hand is the verified records of one hand. A step not yet taken is nil.
type Hand struct {
	Commit *Commit
	Deal   *Deal
	Reveal *Reveal

	CommitAt, DealAt, RevealAt Position
}

// Origin names the log that holds the hand.
func (h *Hand) Origin() string { return h.CommitAt.Checkpoint.Origin }

// DeckSeed derives the deck's seed. It is known once a dealt hand is revealed.
func (h *Hand) DeckSeed() (seed shuffle.Seed, known bool) {
	if h.Deal == nil || h.Reveal == nil {
		return shuffle.Seed{}, false
	}
	return shuffle.DeckSeed(h.Reveal.ServerSeed, h.Reveal.PrevSeed, h.Deal.Seats), true
}

// Add verifies one receipt in live play, where the log's signature is enough,
// and adds its record to h. The commit comes first. A receipt may be repeated.
// After an error h is unchanged.
func (h *Hand) Add(trust *Trust, receipt Receipt) error {
	at, err := trust.Locate(receipt)
	if err != nil {
		return err
	}
	record, err := ParseRecord([]byte(receipt.Record))
	if err != nil {
		return err
	}
	grown := *h
	if err := grown.place(record, at); err != nil {
		return err
	}
	if grown.Commit == nil {
		return errors.New("a hand begins with its commit")
	}
	for _, rule := range handRules {
		if err := rule.check(&grown); err != nil {
			return err
		}
	}
	*h = grown
	return nil
}

func (h *Hand) place(record Record, at Position) error {
	switch r := record.(type) {
	case *Commit:
		return fill(&h.Commit, &h.CommitAt, h.Commit != nil, r, at)
	case *Deal:
		return fill(&h.Deal, &h.DealAt, dealt(h), r, at)
	case *Reveal:
		return fill(&h.Reveal, &h.RevealAt, revealed(h), r, at)
	case *Event, *FaceDownCommit, *FaceDownDeal, *Draw, *Close:
	}
	return errors.New("the record is not a step of a hand of version 1")
}

func fill[R Record](slot *R, slotAt *Position, taken bool, record R, at Position) error {
	if taken && (slotAt.Index != at.Index || !slices.Equal((*slot).appendLines(nil), record.appendLines(nil))) {
		return fmt.Errorf("the log holds this step twice, as entries %d and %d", slotAt.Index, at.Index)
	}
	*slot, *slotAt = record, at
	return nil
}

// A rule is one thing that must hold among a hand's records.
type rule struct {
	name    string
	applies func(*Hand) bool
	broken  func(*Hand) error
}

func (r rule) check(h *Hand) error {
	if !r.applies(h) {
		return nil
	}
	return r.broken(h)
}

func always(*Hand) bool      { return true }
func firstHand(h *Hand) bool { return h.Commit.Hand == 1 }
func dealt(h *Hand) bool     { return h.Deal != nil }
func revealed(h *Hand) bool  { return h.Reveal != nil }
func begun(h *Hand) bool     { return dealt(h) || revealed(h) }

// contentRules concern what the records say. An audit applies only these, as
// it learns the rest from the order of the log.
var contentRules = []rule{
	{"the deck and layout go together", always, func(h *Hand) error {
		return h.Commit.Game.Check()
	}},
	{"the first hand starts from the table's genesis", firstHand, func(h *Hand) error {
		return require(h.Commit.PrevHash == shuffle.Genesis(h.Origin(), h.Commit.Table).Hash(),
			"the previous seed of hand 1 is not the table's genesis")
	}},
	{"the deal names the committed seed", dealt, func(h *Hand) error {
		return require(h.Deal.SeedHash == h.Commit.SeedHash, "the deal's seed hash is not the commit's")
	}},
	{"the seats fit the layout", dealt, func(h *Hand) error {
		return h.Commit.Game.CheckSeats(len(h.Deal.Seats))
	}},
	{"the server seed is the committed one", revealed, func(h *Hand) error {
		return require(h.Reveal.ServerSeed.Hash() == h.Commit.SeedHash,
			"the revealed server seed is not the committed one")
	}},
	{"the previous seed is the committed one", revealed, func(h *Hand) error {
		return require(h.Reveal.PrevSeed.Hash() == h.Commit.PrevHash,
			"the revealed previous seed is not the committed one")
	}},
}

var handRules = slices.Concat([]rule{
	{"the records are from one log", begun, eachPair(func(a, b loggedStep) bool {
		return sameOrigin(a.Position, b.Position)
	}, differentLogs)},
	{"the records are of one table and hand", begun, eachPair(func(a, b loggedStep) bool {
		return a.Table == b.Table && a.Hand == b.Hand
	}, "the records are of different hands")},
	{"the steps were logged in order", begun, eachPair(func(a, b loggedStep) bool {
		return a.Index < b.Index
	}, "the steps were logged out of order")},
	{"time does not run backwards", begun, eachPair(func(a, b loggedStep) bool {
		return !b.Time.Before(a.Time)
	}, "a later step has an earlier time")},
	{"the checkpoints do not contradict each other", begun, eachPair(func(a, b loggedStep) bool {
		return unforked(a.Position, b.Position)
	}, forkedLog)},
}, contentRules, []rule{
	{"the outcome agrees with the deal", revealed, func(h *Hand) error {
		return checkDealt(h.Reveal.Outcome, dealt(h))
	}},
})

const (
	differentLogs = "the records are from different logs"
	forkedLog     = "the log signed two different histories of one size: it has forked"
)

func sameOrigin(a, b Position) bool { return a.Checkpoint.Origin == b.Checkpoint.Origin }

func unforked(a, b Position) bool {
	return a.Checkpoint.Size != b.Checkpoint.Size || a.Checkpoint.Root == b.Checkpoint.Root
}

func checkDealt(outcome Outcome, dealt bool) error {
	if outcome == Unused {
		return require(!dealt, "the hand closed as unused, yet it has a deal")
	}
	return require(dealt, "the hand closed as dealt, yet its deal is missing")
}

type loggedStep struct {
	Position
	*Step
}

// eachPair makes a rule that holds between every step and every later one.
func eachPair(holds func(earlier, later loggedStep) bool, problem string) func(*Hand) error {
	return func(h *Hand) error {
		steps := h.steps()
		for i, earlier := range steps {
			for _, later := range steps[i+1:] {
				if !holds(earlier, later) {
					return errors.New(problem)
				}
			}
		}
		return nil
	}
}

func (h *Hand) steps() []loggedStep {
	steps := append(make([]loggedStep, 0, 3), loggedStep{h.CommitAt, &h.Commit.Step})
	if dealt(h) {
		steps = append(steps, loggedStep{h.DealAt, &h.Deal.Step})
	}
	if revealed(h) {
		steps = append(steps, loggedStep{h.RevealAt, &h.Reveal.Step})
	}
	return steps
}

func require(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}
