package proof

import "errors"

// faceDownStep holds one record of a face-down hand to the rules of its table, and then to those of its hand.
func (h *history) faceDownStep(record Record, link Link, at Position) error {
	step, after, _ := faceDownHead(record)
	t, n := h.table(step.Table, true), step.Hand
	if !t.faceDown {
		return errMixedVersions
	}
	if h.ofNewerGame(step) {
		return nil
	}
	var err error
	switch r := record.(type) {
	case *FaceDownCommit:
		return h.faceDownCommit(t, r, link, at)
	case *FaceDownDeal:
		err = t.deal(n, h.gaps)
	case *Draw:
		err = t.draw(n, h.gaps)
	case *Close:
		if err = t.close(n, h.gaps, r.Outcome); err == nil {
			t.countMissing(r.Missing)
		}
	case *Commit, *Deal, *Reveal, *Event:
		return errMixedVersions
	}
	hand := t.openFaceDown[n%2]
	if hand == nil || hand.Commit.Hand != n {
		return err // its commit fell in a gap, or it has failed before
	}
	t.openFaceDown[n%2] = nil
	if last := hand.Steps[len(hand.Steps)-1]; err != nil || last.Index < after.Index && after.Index <= h.lastUnread {
		return err // without one, the step before it may be among those that were not read
	}
	if err := hand.take(record, link); err != nil {
		return err
	}
	hand.LastAt = at
	if hand.Close == nil {
		t.openFaceDown[n%2] = hand
	} else if h.onFaceDownHand != nil {
		h.onFaceDownHand(*hand)
	}
	return nil
}

func (h *history) faceDownCommit(t *tableHistory, c *FaceDownCommit, link Link, at Position) error {
	if err := t.commit(c.Hand, h.gaps); err != nil {
		return err
	}
	chained := c.Hand == 1 || t.lastCommit != c.Hand-1 || t.lastLink == c.After
	t.lastCommit, t.lastLink = c.Hand, link
	if h.seenBefore(c.LocksHash, at) {
		return errors.New("its locks were used before")
	}
	if !chained {
		return errors.New("its after line does not name the table's commit before")
	}
	hand := &FaceDownHand{CommitAt: at, LastAt: at, Steps: make([]FaceDownStep, 0, 8)}
	if err := hand.take(c, link); err != nil {
		return err
	}
	t.openFaceDown[c.Hand%2] = hand
	return nil
}

// skipNewerGame notes a commit whose deck or layout is unknown. Its steps may have lines and moves that are unknown
// too, so none of them is judged.
func (h *history) skipNewerGame(c *FaceDownCommit) {
	if c.Step.check() == nil {
		t := h.table(c.Table, true)
		t.newer[c.Hand%2] = c.Hand
		t.lose()
	}
}

func (h *history) ofNewerGame(step *Step) bool {
	t := h.tables[step.Table]
	if t == nil || step.Hand == 0 || t.newer[step.Hand%2] != step.Hand {
		return false
	}
	t.lose()
	return true
}

func (t *tableHistory) countMissing(seats []int) {
	for _, seat := range seats {
		t.missing = append(t.missing, make([]int64, max(0, seat+1-len(t.missing)))...)
		t.missing[seat]++
	}
}
