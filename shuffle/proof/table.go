package proof

import (
	"strings"

	"github.com/cutcard/cutcard/shuffle"
)

// tableHistory is one table's part of a history. After a gap its progress is
// only a lower bound, until later records show where the table stands.
// savedTable has the same fields.
type tableHistory struct {
	faceDown      bool // a table is of one version for life
	progress      Progress
	committedAsOf int    // progress.Committed is exact while this equals history.gaps
	closedAsOf    int    // likewise progress.Closed and Dealt
	lastCommit    uint64 // the hand of lastSeedHash or lastLink
	counts        Counts

	open         [2]*Hand // by the hand's number mod 2
	lastSeedHash shuffle.Hash

	openFaceDown [2]*FaceDownHand
	lastLink     Link
	newer        [2]uint64 // hands of a game that needs a newer version, whose steps cannot be judged
	missing      []int64   // by seat
}

func (h *history) table(name string, faceDown bool) *tableHistory {
	t := h.tables[name]
	if t == nil {
		t = &tableHistory{faceDown: faceDown}
		h.tables[strings.Clone(name)] = t // or the key would keep its whole record alive
	}
	return t
}

func (t *tableHistory) commit(n uint64, gaps int) error {
	p := t.progress
	if t.committedAsOf != gaps {
		p.Committed = max(p.Committed, n-1)
	}
	if t.closedAsOf != gaps && n > p.Closed+2 {
		p.Closed, p.Dealt = n-2, false
	}
	p, err := p.Commit(n)
	if err != nil {
		t.lose()
		return err
	}
	t.progress, t.committedAsOf = p, gaps
	return nil
}

func (t *tableHistory) deal(n uint64, gaps int) error {
	p, err := t.atTurn(n, gaps, false).Deal(n)
	return t.settle(p, gaps, err)
}

func (t *tableHistory) draw(n uint64, gaps int) error {
	p, err := t.atTurn(n, gaps, true).Draw(n)
	return t.settle(p, gaps, err)
}

func (t *tableHistory) close(n uint64, gaps int, outcome Outcome) error {
	p, err := t.atTurn(n, gaps, outcome != Unused).Reveal(n, outcome)
	if err != nil {
		t.lose()
		return err
	}
	switch outcome {
	case Played:
		t.counts.Played++
	case Voided:
		t.counts.Voided++
	case Unused:
		t.counts.Unused++
	}
	return t.settle(p, gaps, nil)
}

// atTurn returns the progress before a later step of hand n, supposing of
// any unread records only what that step needs.
func (t *tableHistory) atTurn(n uint64, gaps int, needsDeal bool) Progress {
	p := t.progress
	if t.committedAsOf != gaps {
		p.Committed = max(p.Committed, n)
	}
	if t.closedAsOf != gaps && n > p.Closed+1 {
		p.Closed, p.Dealt = n-1, false
	}
	if t.closedAsOf != gaps && needsDeal {
		p.Dealt = true
	}
	return p
}

func (t *tableHistory) settle(p Progress, gaps int, err error) error {
	if err != nil {
		t.lose()
		return err
	}
	t.progress, t.closedAsOf = p, gaps
	return nil
}

// lose gives up on where the table stands, so that one fault is not reported
// again for every later hand.
func (t *tableHistory) lose() { t.committedAsOf, t.closedAsOf = -1, -1 }

// openHands lists the hands that are known to be open.
func (t *tableHistory) openHands(gaps int) []uint64 {
	var open []uint64
	for n := t.progress.Closed + 1; n <= t.progress.Committed && t.closedAsOf == gaps; n++ {
		open = append(open, n)
	}
	return open
}
