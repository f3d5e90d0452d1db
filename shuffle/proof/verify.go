package proof

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
)

// A Verdict is the judgement of a hand, a log or one check.
type Verdict string

// The verdicts.
const (
	Valid     Verdict = "valid"
	Open      Verdict = "open"      // sound so far, but not yet revealed
	Undecided Verdict = "undecided" // neither a pass nor an accusation
	Invalid   Verdict = "invalid"
)

// A Check is one thing that Verify looked at.
type Check struct {
	Name    string  `json:"name"`
	Verdict Verdict `json:"verdict"`
	Problem string  `json:"problem,omitempty"`
}

// A Result is what Verify found.
type Result struct {
	Verdict    Verdict
	Problem    string  // why the verdict is Invalid or Undecided
	Unreadable bool    // the verdict is Undecided because the input was damaged or mistyped
	Checks     []Check // in order; Verify stops at the first that fails

	// Hand holds the records that were proved to be in a trusted log.
	Hand Hand

	// These are set when a dealt hand is revealed and its records hold together.
	Cards []shuffle.Card   // in dealing order
	Seats [][]shuffle.Card // for poker
	Board []shuffle.Card   // for poker
}

const (
	witnessCheck = "enough witnesses cosigned"
	noQuorumMet  = "the cosignatures do not meet the trust file's quorum; try the publisher's copy of this hand"
)

// Verify judges a hand file of version 1.
func (t *Trust) Verify(file HandFile) *Result {
	r := &Result{Verdict: Open}
	if !r.admit(t, file) {
		return r
	}
	h := &r.Hand
	for _, rule := range handRules {
		if rule.applies(h) && !r.record(rule.name, Invalid, rule.broken(h)) {
			return r
		}
	}
	if revealed(h) {
		r.Verdict = Valid
	}
	deckSeed, known := h.DeckSeed()
	if known && !r.record("the cards follow from the seeds", Invalid, r.derive(deckSeed)) {
		return r
	}
	if t.quorum != noQuorum {
		unwitnessed := slices.ContainsFunc(h.steps(), func(s loggedStep) bool { return !s.Witnessed })
		r.record(witnessCheck, Undecided, require(!unwitnessed, noQuorumMet))
	}
	return r
}

// admit proves each receipt and reads its record into r.Hand.
func (r *Result) admit(t *Trust, file HandFile) bool {
	if file.Commit == nil {
		return r.record("there is a commit", Invalid, errors.New("the hand file has no commit"))
	}
	h := &r.Hand
	return admit(r, t, "commit", file.Commit, &h.Commit, &h.CommitAt) &&
		admit(r, t, "deal", file.Deal, &h.Deal, &h.DealAt) &&
		admit(r, t, "reveal", file.Reveal, &h.Reveal, &h.RevealAt)
}

func admit[R Record](r *Result, t *Trust, step string, receipt *Receipt, slot *R, slotAt *Position) bool {
	if receipt == nil {
		return true
	}
	passed := func(check string, err error) bool {
		failure := Invalid
		if step == "commit" {
			failure = commitFailure(err)
		}
		return r.record("the "+step+" is "+check, failure, inStep(step, err))
	}
	at, err := t.Locate(*receipt)
	if !passed("in the signed log", err) {
		return false
	}
	record, err := parseAs[R](receipt.Record)
	if !passed("well formed", err) {
		return false
	}
	*slot, *slotAt = record, at
	return true
}

// commitFailure is the verdict on a commit that fails. Only there can an unknown log or version leave a hand
// undecided. Otherwise a house could dodge a verdict by closing a hand with a record that nobody can read.
func commitFailure(err error) Verdict {
	if errors.Is(err, ErrUnknownLog) || errors.Is(err, ErrNewerVersion) {
		return Undecided
	}
	return Invalid
}

func inStep(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", step, err)
}

func parseAs[R Record](text string) (none R, err error) {
	record, err := ParseRecord([]byte(text))
	if err != nil {
		return none, err
	}
	wanted, ok := record.(R)
	if !ok {
		return none, errors.New("it is a record of another kind")
	}
	if commit, ok := record.(*Commit); ok {
		if err := unknownGame(commit.Game.Check()); err != nil {
			return none, fmt.Errorf("its game %w", err)
		}
	}
	return wanted, nil
}

func (r *Result) derive(deckSeed shuffle.Seed) (err error) {
	game := r.Hand.Commit.Game
	if r.Cards, err = game.Shuffle(deckSeed); err != nil {
		return err
	}
	r.Seats, r.Board, err = game.Split(r.Cards, len(r.Hand.Deal.Seats))
	return err
}

// record notes a check, and reports whether it passed.
func (r *Result) record(name string, onFailure Verdict, err error) bool {
	check := newCheck(name, onFailure, err)
	if r.Checks = append(r.Checks, check); err != nil {
		r.Verdict, r.Problem, r.Unreadable = check.Verdict, check.Problem, unreadable(err)
	}
	return err == nil
}

func unreadable(err error) bool {
	_, slipped := errors.AsType[slip](err)
	return slipped || errors.Is(err, ErrDamaged)
}

func newCheck(name string, onFailure Verdict, err error) Check {
	switch {
	case err == nil:
		return Check{Name: name, Verdict: Valid}
	case unreadable(err):
		return Check{name, Undecided, err.Error()}
	}
	return Check{name, onFailure, err.Error()}
}
