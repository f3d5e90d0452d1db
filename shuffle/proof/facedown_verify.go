package proof

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// A FaceDownResult is what VerifyFaceDown found.
type FaceDownResult struct {
	Verdict    Verdict
	Problem    string  // why the verdict is Invalid or Undecided
	Unreadable bool    // the verdict is Undecided because the input was damaged or mistyped
	Checks     []Check // in order; VerifyFaceDown stops at the first that fails

	// Hand holds the records that were proved to be in a trusted log, as far as they keep the rules.
	Hand FaceDownHand

	// Cards has every position that Hand dealt, from the top. Names are set only if all the openings hold.
	Cards []DealtCard

	// History has the history's lines without their line feeds, if the file has one and it is the logged one.
	History []string
	// Tied then says, for each of Hand.Steps, how many lines of the history its context signs, or is Untied.
	Tied []int
}

// Untied is the place in the history of a commit, a deal, or a step without a context.
const Untied = -1

// A DealtCard is one position that has left the deck.
type DealtCard struct {
	Position int    `json:"position"`
	Name     string `json:"card,omitempty"` // empty if the file does not open it
	Seat     int    `json:"seat"`           // facedown.Nobody if it was dealt face up, or to no seat
	Dealt    int    `json:"dealt"`          // the step that took it from the deck, as an index of Hand.Steps
	Shown    int    `json:"shown"`          // the step that turned it face up, or 0 if none did
}

// VerifyFaceDown judges the file of a face-down hand.
func (t *Trust) VerifyFaceDown(file FaceDownFile) *FaceDownResult {
	r := &FaceDownResult{Verdict: Open}
	sound := r.admitCommit(t, file) && r.admitSteps(t, file)
	r.Cards = dealtCards(&r.Hand)
	if !sound || !r.admitCards(file) || !r.admitHistory(file.History) {
		return r
	}
	if r.Hand.Close != nil {
		r.Verdict = Valid
	}
	if file.Locks != nil && !r.record("every face-up card is in the file", Undecided, r.checkFaceUp()) {
		return r
	}
	if t.quorum != noQuorum {
		r.record(witnessCheck, Undecided, require(r.Hand.CommitAt.Witnessed && r.Hand.LastAt.Witnessed, noQuorumMet))
	}
	return r
}

func (r *FaceDownResult) admitCommit(t *Trust, file FaceDownFile) bool {
	if file.Commit == nil {
		return r.record("there is a commit", Invalid, errors.New("the hand file has no commit"))
	}
	at, err := t.Locate(*file.Commit)
	if !r.record("the commit is in the signed log", commitFailure(err), inStep("commit", err)) {
		return false
	}
	record, err := ParseAnyRecord([]byte(file.Commit.Record))
	if _, older := record.(*Commit); older {
		return r.record("the hand is face down", Undecided, errors.New("it is a hand of version 1, for Verify"))
	}
	if err == nil {
		err = r.Hand.take(record, Link{at.Index, RecordID([]byte(file.Commit.Record))})
	}
	if err == nil {
		r.Hand.CommitAt, r.Hand.LastAt, r.Hand.commitProof = at, at, file.Commit.Proof
	}
	return r.record("the commit is well formed", commitFailure(err), inStep("commit", err))
}

func (r *FaceDownResult) admitSteps(t *Trust, file FaceDownFile) bool {
	if len(file.Steps) == 0 && file.Proof == "" {
		return true
	}
	links, at, err := t.locateSteps(file.Steps, file.Proof)
	if !r.record("the steps are in the signed log", Invalid, err) ||
		!r.record("the records are from one log", Invalid, checkOneLog(r.Hand.CommitAt, at)) {
		return false
	}
	const check = "the steps keep the rules, and each seed is the pledged one"
	for i, text := range file.Steps {
		record, err := ParseAnyRecord([]byte(text))
		if err == nil {
			err = r.Hand.take(record, links[i])
		}
		if err != nil {
			return r.record(check, Invalid, fmt.Errorf("step %d: %w", i+1, err))
		}
	}
	r.Hand.LastAt, r.Hand.lastProof = at, file.Proof
	return r.record(check, Invalid, nil)
}

// locateSteps proves the last step, and then each earlier one by the after line of the next.
func (t *Trust) locateSteps(steps []string, proof string) ([]Link, Position, error) {
	if len(steps) == 0 || proof == "" {
		return nil, Position{}, errors.New("a hand file has a proof if and only if it has steps")
	}
	last := len(steps) - 1
	at, err := t.Locate(Receipt{steps[last], proof})
	if err != nil {
		return nil, at, inStep("the last step", err)
	}
	links := make([]Link, len(steps))
	links[last] = Link{at.Index, RecordID([]byte(steps[last]))}
	for i := last; i > 0; i-- {
		record, err := ParseAnyRecord([]byte(steps[i]))
		if err != nil {
			return nil, at, fmt.Errorf("step %d: %w", i+1, err)
		}
		if _, links[i-1], _ = faceDownHead(record); links[i-1].ID != RecordID([]byte(steps[i-1])) {
			return nil, at, cmp.Or(recordDamage(steps[i-1]),
				fmt.Errorf("step %d does not follow the one before it in the file", i+1))
		}
	}
	return links, at, nil
}

func dealtCards(h *FaceDownHand) []DealtCard {
	cards := make([]DealtCard, h.Play.Next)
	for i, step := range h.Steps {
		for _, move := range step.Moves {
			for p := move.First; p < move.First+move.Count; p++ {
				switch move.Kind {
				case facedown.Up:
					cards[p] = DealtCard{Position: p, Seat: facedown.Nobody, Dealt: i, Shown: i}
				case facedown.Down:
					cards[p] = DealtCard{Position: p, Seat: move.Seat, Dealt: i}
				case facedown.Show:
					cards[p].Shown = i
				}
			}
		}
	}
	return cards
}

func (r *FaceDownResult) admitCards(file FaceDownFile) bool {
	const check = "each card is the one that was locked"
	if file.Locks == nil {
		return len(file.Cards) == 0 || r.record(check, Invalid, errors.New("the file has cards, but no locks"))
	}
	if !r.record("the locks are the committed ones", Invalid, r.Hand.CheckLocks(file.Locks)) {
		return false
	}
	if len(file.Cards) > 0 && !r.record(check, Invalid, r.Hand.checkOpenings(file.Locks, file.Cards)) {
		return false
	}
	for _, opening := range file.Cards {
		r.Cards[opening.Position].Name = r.Hand.Commit.Game.Name(opening.Piece)
	}
	return true
}

func (r *FaceDownResult) checkFaceUp() error {
	if i := slices.IndexFunc(r.Cards, func(c DealtCard) bool { return c.Shown != 0 && c.Name == "" }); i >= 0 {
		return fmt.Errorf("the face-up card at position %d is not in the file; ask for the whole hand file", i)
	}
	return nil
}

func (r *FaceDownResult) admitHistory(history *string) bool {
	if history == nil {
		return true
	}
	tied, err := r.Hand.tie(*history)
	if err != nil {
		err = cmp.Or(r.Hand.historyDamage(*history), err)
	}
	if !r.record("the history is the logged one", Invalid, err) {
		return false
	}
	lines := strings.Split(*history, "\n")
	r.History, r.Tied = lines[:len(lines)-1], tied
	return true
}

// CheckHistory reports whether history is the one that the contexts of the hand's draws and close sign.
func (h *FaceDownHand) CheckHistory(history string) error {
	_, err := h.tie(history)
	return err
}

// tie returns, for each step, the number of the history's lines that its context is the hash of.
func (h *FaceDownHand) tie(history string) ([]int, error) {
	if history != "" && !strings.HasSuffix(history, "\n") {
		return nil, errors.New("the history does not end with a whole line")
	}
	tied, lines, hash := slices.Repeat([]int{Untied}, len(h.Steps)), 0, sha256.New()
	var sum shuffle.Hash
	hash.Sum(sum[:0])
	for i, step := range h.Steps {
		draw, isDraw := step.Record.(*Draw)
		if _, isClose := step.Record.(*Close); step.Context == nil || !isDraw && !isClose {
			continue
		}
		for history != "" && (sum != *step.Context || !isDraw) {
			end := strings.IndexByte(history, '\n') + 1
			hash.Write([]byte(history[:end]))
			hash.Sum(sum[:0])
			history, lines = history[end:], lines+1
		}
		if sum != *step.Context && isDraw {
			return nil, fmt.Errorf("the history is not the one that was logged at draw %d", draw.Number)
		}
		if sum != *step.Context {
			return nil, errors.New("the history is not the one that was logged at the close")
		}
		tied[i] = lines
	}
	return tied, nil
}

// record notes a check, and reports whether it passed.
func (r *FaceDownResult) record(name string, onFailure Verdict, err error) bool {
	check := newCheck(name, onFailure, err)
	if r.Checks = append(r.Checks, check); err != nil {
		r.Verdict, r.Problem, r.Unreadable = check.Verdict, check.Problem, unreadable(err)
	}
	return err == nil
}
