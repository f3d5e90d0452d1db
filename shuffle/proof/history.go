package proof

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle"
)

// history holds a log's records, in order, to the protocol's rules.
type history struct {
	findings *findings
	onHand   func(Hand)

	tables map[string]*tableHistory
	// Half of each hash is enough: no repeat is missed, and a chance match
	// takes some 2^64 hands.
	seedHashes map[[16]byte]struct{}
	latest     time.Time
	retired    bool
	gaps       int // stretches of the log that could not be read
}

// tableHistory is one table's part of a history. After a gap its progress is
// only a lower bound, until later records show where the table stands.
type tableHistory struct {
	progress      Progress
	committedAsOf int      // progress.Committed is exact while this equals history.gaps
	closedAsOf    int      // likewise progress.Closed and Dealt
	open          [2]*Hand // by the hand's number mod 2
	lastSeedHash  shuffle.Hash
	lastCommit    uint64 // the hand of lastSeedHash
	counts        Counts
}

// add takes what ParseRecord made of the next entry.
func (h *history) add(record Record, err error, at Position) {
	if h.retired {
		h.findings.add(Invalid, at.Index, errors.New("a record follows the log's retirement"))
	}
	if errors.Is(err, ErrNewerVersion) {
		h.findings.add(Undecided, at.Index, err)
		return
	}
	if err != nil {
		h.findings.add(Invalid, at.Index, fmt.Errorf("malformed record: %w", err))
		h.gaps++ // so that one fault is one finding
		return
	}
	if at.Index > 0 && record.loggedAt().Before(h.latest) {
		h.findings.add(Invalid, at.Index, errors.New("its time is earlier than the previous record's"))
	}
	h.latest = record.loggedAt()

	switch r := record.(type) {
	case *Commit:
		h.blame(&r.Step, at, h.commit(h.table(r.Table), r, at))
	case *Deal:
		h.blame(&r.Step, at, h.deal(h.table(r.Table), r, at))
	case *Reveal:
		h.blame(&r.Step, at, h.reveal(h.table(r.Table), r, at))
	case *Event:
		h.event(r, at)
	default:
		h.findings.add(Undecided, at.Index, fmt.Errorf("the audit has no rules for a %T", record))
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

func (h *history) table(name string) *tableHistory {
	t := h.tables[name]
	if t == nil {
		t = &tableHistory{}
		h.tables[strings.Clone(name)] = t // or the key would keep its whole record alive
	}
	return t
}

func (h *history) commit(t *tableHistory, c *Commit, at Position) error {
	p := t.progress
	if t.committedAsOf != h.gaps {
		p.Committed = max(p.Committed, c.Hand-1)
	}
	if t.closedAsOf != h.gaps && c.Hand > p.Closed+2 {
		p.Closed, p.Dealt = c.Hand-2, false
	}
	p, err := p.Commit(c.Hand)
	if err != nil {
		return t.lost(err)
	}
	hand := &Hand{Commit: c, CommitAt: at}
	chained := c.Hand == 1 || t.lastCommit != c.Hand-1 || t.lastSeedHash == c.PrevHash
	t.progress, t.committedAsOf, t.open[c.Hand%2] = p, h.gaps, hand
	t.lastCommit, t.lastSeedHash = c.Hand, c.SeedHash

	known := len(h.seedHashes)
	h.seedHashes[[16]byte(c.SeedHash[:16])] = struct{}{}
	if len(h.seedHashes) == known {
		return errors.New("its seed hash was used before")
	}
	if !chained {
		return errors.New("its prev-hash is not the previous hand's seed-hash")
	}
	return cmp.Or(checkContent(hand), unknownGame(c.Game.Check()))
}

func (h *history) deal(t *tableHistory, d *Deal, at Position) error {
	p, err := t.atTurn(d.Hand, h.gaps).Deal(d.Hand)
	if err != nil {
		return t.lost(err)
	}
	t.progress, t.closedAsOf = p, h.gaps
	hand := t.hand(d.Hand)
	if hand == nil {
		return nil
	}
	hand.Deal, hand.DealAt = d, at
	return checkContent(hand)
}

func (h *history) reveal(t *tableHistory, r *Reveal, at Position) error {
	p := t.atTurn(r.Hand, h.gaps)
	if t.closedAsOf != h.gaps && r.Outcome != Unused {
		p.Dealt = true
	}
	p, err := p.Reveal(r.Hand, r.Outcome)
	if err != nil {
		return t.lost(err)
	}
	t.progress, t.closedAsOf = p, h.gaps
	switch r.Outcome {
	case Played:
		t.counts.Played++
	case Voided:
		t.counts.Voided++
	case Unused:
		t.counts.Unused++
	}
	hand := t.hand(r.Hand)
	if hand == nil {
		return nil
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

// atTurn returns the progress before a deal or reveal of hand n, supposing of
// any unread records only what that step needs.
func (t *tableHistory) atTurn(n uint64, gaps int) Progress {
	p := t.progress
	if t.committedAsOf != gaps {
		p.Committed = max(p.Committed, n)
	}
	if t.closedAsOf != gaps && n > p.Closed+1 {
		p.Closed, p.Dealt = n-1, false
	}
	return p
}

// lost gives up on where the table stands, so that one fault is not reported
// again for every later hand.
func (t *tableHistory) lost(err error) error {
	t.committedAsOf, t.closedAsOf = -1, -1
	return err
}

// hand returns open hand n, or nil if its commit fell in a gap.
func (t *tableHistory) hand(n uint64) *Hand {
	if hand := t.open[n%2]; hand != nil && hand.Commit.Hand == n {
		return hand
	}
	return nil
}

// openHands lists the hands that are known to be open.
func (t *tableHistory) openHands(gaps int) []uint64 {
	var open []uint64
	for n := t.progress.Closed + 1; n <= t.progress.Committed && t.closedAsOf == gaps; n++ {
		open = append(open, n)
	}
	return open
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
