package proof

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle/facedown"
)

// A FaceDownHand is the verified records of one face-down hand. A step not yet taken is nil. Its zero value is ready
// for Add, and a copy of it may grow apart from the original.
type FaceDownHand struct {
	Commit *FaceDownCommit
	Deal   *FaceDownDeal
	Close  *Close

	Steps []FaceDownStep // every record in order, so the commit is 0, a deal is 1, and draw k is k+1
	Play  facedown.Play  // once dealt

	CommitAt, LastAt Position

	commitProof, lastProof string
}

// A FaceDownStep is one record of a face-down hand, with its place in the log.
type FaceDownStep struct {
	Link
	*Step
	Record Record          // a *FaceDownCommit, *FaceDownDeal, *Draw or *Close
	Moves  []facedown.Move // of a draw, or the hole cards of the deal
}

// Origin names the log that holds the hand.
func (h *FaceDownHand) Origin() string { return h.CommitAt.Checkpoint.Origin }

// Cut returns the slot at each position. It is nil until the deal.
func (h *FaceDownHand) Cut() facedown.Cut {
	if h.Deal == nil {
		return nil
	}
	return facedown.NewCut(h.Commit.Game, h.Steps[0].ID, h.Deal.Seeds)
}

// Add verifies one receipt in live play, where the log's signature is enough, and returns its step. Receipts come in
// the order of the log, the commit first, and any of them may be repeated. After an error h is unchanged.
func (h *FaceDownHand) Add(trust *Trust, receipt Receipt) (FaceDownStep, error) {
	at, err := trust.Locate(receipt)
	if err != nil {
		return FaceDownStep{}, err
	}
	if h.Commit != nil {
		if err := cmp.Or(checkOneLog(h.CommitAt, at), checkOneLog(h.LastAt, at)); err != nil {
			return FaceDownStep{}, err
		}
	}
	link := Link{at.Index, RecordID([]byte(receipt.Record))}
	if i := slices.IndexFunc(h.Steps, func(s FaceDownStep) bool { return s.Link == link }); i >= 0 {
		return h.Steps[i], nil
	}
	record, err := ParseAnyRecord([]byte(receipt.Record))
	if err != nil {
		return FaceDownStep{}, err
	}
	h.Steps = slices.Clip(h.Steps)
	if err := h.take(record, link); err != nil {
		return FaceDownStep{}, err
	}
	if h.LastAt, h.lastProof = at, receipt.Proof; len(h.Steps) == 1 {
		h.CommitAt, h.commitProof = at, receipt.Proof
	}
	return h.Steps[len(h.Steps)-1], nil
}

// File returns the hand's records as a hand file, to which the caller adds locks, cards and history. The hands of an
// audit have no proofs, so their files have none.
func (h *FaceDownHand) File() FaceDownFile {
	var file FaceDownFile
	for i, step := range h.Steps {
		if text := string(step.Record.appendLines(nil)); i == 0 {
			file.Commit = &Receipt{text, h.commitProof}
		} else {
			file.Steps, file.Proof = append(file.Steps, text), h.lastProof
		}
	}
	return file
}

// CheckLocks reports whether these are the locks that the commit fixed.
func (h *FaceDownHand) CheckLocks(locks facedown.Locks) error {
	if h.Commit == nil {
		return errCommitFirst
	}
	if want := 2 * sha256.Size * h.Commit.Game.Size(); len(locks) != want {
		return fmt.Errorf("the locks have %d bytes, and this deck's have %d", len(locks), want)
	}
	return require(locks.Hash() == h.Commit.LocksHash, "the locks are not the committed ones")
}

// CheckCards reports whether the openings hold, and are of exactly the given positions in their order. Take those
// from a step's Moves, with facedown.FaceUp or facedown.DealtTo.
func (h *FaceDownHand) CheckCards(locks facedown.Locks, openings []facedown.Opening, positions []int) error {
	given := make([]int, len(openings))
	for i, opening := range openings {
		given[i] = opening.Position
	}
	if !slices.Equal(given, positions) {
		return fmt.Errorf("the cards are of positions %v, and the record gives %v", given, positions)
	}
	if len(openings) == 0 {
		return nil
	}
	return h.checkOpenings(locks, openings)
}

func (h *FaceDownHand) checkOpenings(locks facedown.Locks, openings []facedown.Opening) error {
	if err := h.CheckLocks(locks); err != nil {
		return err
	}
	cut, seen := h.Cut(), make([]bool, h.Play.Next)
	for _, o := range openings {
		if o.Position < 0 || o.Position >= len(seen) {
			return fmt.Errorf("position %d is opened, but was never dealt", o.Position)
		}
		if seen[o.Position] {
			return fmt.Errorf("position %d is opened twice", o.Position)
		}
		seen[o.Position] = true
		if err := locks.Check(h.Commit.Game, cut, o); err != nil {
			return err
		}
	}
	return nil
}

var errCommitFirst = errors.New("a face-down hand begins with its commit")

// take holds the next record to the rules of a hand. Live play, hand files and the audit all come through here.
// After an error h is unchanged.
func (h *FaceDownHand) take(record Record, link Link) (err error) {
	step, after, ok := faceDownHead(record)
	if !ok {
		return errors.New("the record is not a step of a face-down hand")
	}
	grown, taken := *h, FaceDownStep{Link: link, Step: step, Record: record}
	switch r := record.(type) {
	case *FaceDownCommit:
		grown.Commit = r
		err = cmp.Or(require(h.Commit == nil, "the hand is committed twice"),
			require(r.Hand == 1 || after.Index < link.Index, "the commit names a later record as the one before it"))
	case *FaceDownDeal:
		if err = h.follows(taken, after); err == nil {
			taken.Moves, err = grown.deal(r)
		}
	case *Draw:
		if taken.Moves, err = r.Moves, h.follows(taken, after); err == nil {
			err = grown.draw(r)
		}
	case *Close:
		if err = h.follows(taken, after); err == nil {
			err = grown.close(r)
		}
	case *Commit, *Deal, *Reveal, *Event:
	}
	if err != nil {
		return err
	}
	grown.Steps = append(grown.Steps, taken)
	*h = grown
	return nil
}

// faceDownHead returns what the four records of a face-down hand share.
func faceDownHead(record Record) (step *Step, after Link, ok bool) {
	switch r := record.(type) {
	case *FaceDownCommit:
		return &r.Step, r.After, true
	case *FaceDownDeal:
		return &r.Step, r.After, true
	case *Draw:
		return &r.Step, r.After, true
	case *Close:
		return &r.Step, r.After, true
	case *Commit, *Deal, *Reveal, *Event:
	}
	return nil, Link{}, false
}

func (h *FaceDownHand) follows(next FaceDownStep, after Link) error {
	if h.Commit == nil {
		return errCommitFirst
	}
	switch last := h.Steps[len(h.Steps)-1]; {
	case next.Table != last.Table || next.Hand != last.Hand:
		return errors.New("the records are of different hands")
	case after != last.Link:
		return fmt.Errorf("a step does not follow the one before: it names entry %d with id %.8s, "+
			"not entry %d with id %.8s", after.Index, after.ID, last.Index, last.ID)
	case next.Index <= last.Index:
		return errors.New("the steps were logged out of order")
	case next.Time.Before(last.Time):
		return errors.New("a later step has an earlier time")
	}
	return require(h.Close == nil, "a step follows the close")
}

func (h *FaceDownHand) deal(d *FaceDownDeal) (moves []facedown.Move, err error) {
	if h.Deal != nil {
		return nil, errors.New("the hand is dealt twice")
	}
	if err := facedown.CheckSeeds(h.Commit.Seats, d.Seeds); err != nil {
		return nil, err
	}
	h.Deal = d
	h.Play, moves, err = h.Commit.Game.Deal(len(d.Seeds))
	return moves, err
}

func (h *FaceDownHand) draw(d *Draw) error {
	if h.Deal == nil {
		return errors.New("a draw comes before the deal")
	}
	if d.Number != h.Play.Draws+1 {
		return fmt.Errorf("draw %d comes where draw %d is due", d.Number, h.Play.Draws+1)
	}
	play, placed, err := h.Play.Draw(d.Moves)
	if err != nil {
		return fmt.Errorf("draw %d, %w", d.Number, err)
	}
	if !slices.Equal(placed, d.Moves) {
		return fmt.Errorf("draw %d does not take its cards from the top of the deck", d.Number)
	}
	h.Play = play
	return nil
}

func (h *FaceDownHand) close(c *Close) error {
	if len(c.Escrow) != len(h.Commit.Escrow) {
		return fmt.Errorf("the commit names %d escrow keys, and the close has %d escrow lines",
			len(h.Commit.Escrow), len(c.Escrow))
	}
	h.Close = c
	return cmp.Or(checkDealt(c.Outcome, h.Deal != nil), facedown.CheckMissing(h.Commit.Seats, c.Missing))
}

func checkOneLog(a, b Position) error {
	return cmp.Or(require(sameOrigin(a, b), differentLogs), require(unforked(a, b), forkedLog))
}
