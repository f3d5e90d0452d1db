package proof

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/shuffle"
)

// history holds a log's records, in order, to the protocol's rules.
type history struct {
	findings       *findings
	onHand         func(Hand)
	onFaceDownHand func(FaceDownHand)
	remember       func([16]byte, int64) bool // in place of commitments

	tables map[string]*tableHistory
	// The hashes of seeds and of locks. Half of each is enough: no repeat is
	// missed, and a chance match takes some 2^64 hands.
	commitments map[[16]byte]struct{}
	latest      time.Time
	retired     bool
	gaps        int   // stretches of the log that could not be read
	lastUnread  int64 // the latest entry that was in one, or of an unknown kind
}

var errMixedVersions = errors.New("the table mixes hands of versions 1 and 2")

// add takes the next entry.
func (h *history) add(entry parsedEntry, at Position) {
	if h.retired {
		h.findings.add(Invalid, at.Index, errors.New("a record follows the log's retirement"))
	}
	if entry.err != nil {
		h.unread(entry, at)
		return
	}
	if at.Index > 0 && entry.record.loggedAt().Before(h.latest) {
		h.findings.add(Invalid, at.Index, errors.New("its time is earlier than the previous record's"))
	}
	h.latest = entry.record.loggedAt()

	switch r := entry.record.(type) {
	case *Commit:
		h.blame(&r.Step, at, h.commit(h.table(r.Table, false), r, at))
	case *Deal:
		h.blame(&r.Step, at, h.deal(h.table(r.Table, false), r, at))
	case *Reveal:
		h.blame(&r.Step, at, h.reveal(h.table(r.Table, false), r, at))
	case *FaceDownCommit, *FaceDownDeal, *Draw, *Close:
		step, _, _ := faceDownHead(r)
		h.blame(step, at, h.faceDownStep(r, Link{at.Index, shuffle.Hash(entry.leaf)}, at))
	case *Event:
		h.event(r, at)
	default:
		h.findings.add(Undecided, at.Index, fmt.Errorf("the audit has no rules for a %T", r))
	}
}

// unread takes an entry that did not parse.
func (h *history) unread(entry parsedEntry, at Position) {
	h.lastUnread = at.Index
	if errors.Is(entry.err, ErrNewerVersion) {
		if commit, ok := entry.record.(*FaceDownCommit); ok {
			h.skipNewerGame(commit)
		}
		h.findings.add(Undecided, at.Index, entry.err)
	} else if step, _, ok := faceDownHead(entry.record); !ok || !h.ofNewerGame(step) {
		h.findings.add(Invalid, at.Index, fmt.Errorf("malformed record: %w", entry.err))
		h.gaps++ // so that one fault is one finding
	}
}

// blame makes a finding of the rule that a step broke, if any.
func (h *history) blame(step *Step, at Position, err error) {
	if errors.Is(err, ErrNewerVersion) {
		h.findings.add(Undecided, at.Index, fmt.Errorf("table %s, hand %d %w", step.Table, step.Hand, err))
	} else if err != nil {
		h.findings.add(Invalid, at.Index, fmt.Errorf("table %s, hand %d: %w", step.Table, step.Hand, err))
	}
}

func (h *history) seenBefore(commitment shuffle.Hash, at Position) bool {
	if h.remember != nil {
		return h.remember([16]byte(commitment[:16]), at.Index)
	}
	known := len(h.commitments)
	h.commitments[[16]byte(commitment[:16])] = struct{}{}
	return len(h.commitments) == known
}

func (h *history) commit(t *tableHistory, c *Commit, at Position) error {
	if t.faceDown {
		return errMixedVersions
	}
	if err := t.commit(c.Hand, h.gaps); err != nil {
		return err
	}
	hand := &Hand{Commit: c, CommitAt: at}
	chained := c.Hand == 1 || t.lastCommit != c.Hand-1 || t.lastSeedHash == c.PrevHash
	t.open[c.Hand%2], t.lastCommit, t.lastSeedHash = hand, c.Hand, c.SeedHash
	if h.seenBefore(c.SeedHash, at) {
		return errors.New("its seed hash was used before")
	}
	if !chained {
		return errors.New("its prev-hash is not the previous hand's seed-hash")
	}
	return cmp.Or(checkContent(hand), unknownGame(c.Game.Check()))
}

func (h *history) deal(t *tableHistory, d *Deal, at Position) error {
	if t.faceDown {
		return errMixedVersions
	}
	hand := t.hand(d.Hand)
	if err := t.deal(d.Hand, h.gaps); err != nil || hand == nil {
		return err
	}
	hand.Deal, hand.DealAt = d, at
	return checkContent(hand)
}

func (h *history) reveal(t *tableHistory, r *Reveal, at Position) error {
	if t.faceDown {
		return errMixedVersions
	}
	hand := t.hand(r.Hand)
	if err := t.close(r.Hand, h.gaps, r.Outcome); err != nil || hand == nil {
		return err
	}
	t.open[r.Hand%2] = nil
	hand.Reveal, hand.RevealAt = r, at
	if err := checkContent(hand); err != nil {
		return err
	}
	if h.onHand != nil && dealt(hand) == (r.Outcome != Unused) && hand.Commit.Game.Check() == nil {
		h.onHand(*hand)
	}
	return nil
}

func (h *history) event(e *Event, at Position) {
	if e.Name != "retire" {
		return
	}
	h.retired = true
	open := 0
	for _, t := range h.tables {
		open += len(t.openHands(h.gaps))
	}
	if open > 0 {
		h.findings.add(Invalid, at.Index, fmt.Errorf("the log retired with %d hands open", open))
	}
}

// hand returns open hand n, or nil if its commit fell in a gap.
func (t *tableHistory) hand(n uint64) *Hand {
	if hand := t.open[n%2]; hand != nil && hand.Commit.Hand == n {
		return hand
	}
	return nil
}

// checkContent returns the first broken rule. An unknown game breaks none, and must not hide a false seed.
func checkContent(hand *Hand) error {
	for _, rule := range contentRules {
		if err := rule.check(hand); err != nil && !errors.Is(err, shuffle.ErrUnknownGame) {
			return err
		}
	}
	return nil
}

// unknownGame keeps the error of a game's check only if a newer version may know that game.
func unknownGame(err error) error {
	if !errors.Is(err, shuffle.ErrUnknownGame) {
		return nil
	}
	return fmt.Errorf("%w (%w)", ErrNewerVersion, err)
}
