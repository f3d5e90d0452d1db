package proof

import "fmt"

// Progress is how far a table has come. Its methods are the rules of a hand's
// life: the appliance obeys them and the audit holds it to them. Each returns
// the progress after a step, or why that step cannot be taken now. The zero
// value is a new table.
type Progress struct {
	Committed uint64 // hands 1 to Committed are committed
	Closed    uint64 // hands 1 to Closed are revealed
	Dealt     bool   // hand Closed+1 is dealt
}

// Commit needs hand n−1 committed and hand n−2 closed.
func (p Progress) Commit(n uint64) (Progress, error) {
	switch {
	case n <= p.Committed:
		return p, fmt.Errorf("hand %d is already committed", n)
	case n > p.Committed+1:
		return p, fmt.Errorf("hands have no gaps: commit hand %d before hand %d", p.Committed+1, n)
	case n > p.Closed+2:
		return p, fmt.Errorf("two hands are open: close or reveal hand %d before committing hand %d", p.Closed+1, n)
	}
	p.Committed = n
	return p, nil
}

// Deal needs hand n open and not yet dealt, and hand n−1 closed.
func (p Progress) Deal(n uint64) (Progress, error) {
	if err := p.checkTurn(n); err != nil {
		return p, err
	}
	if p.Dealt {
		return p, fmt.Errorf("hand %d is already dealt", n)
	}
	p.Dealt = true
	return p, nil
}

// Draw needs face-down hand n dealt and open. It changes no Progress: facedown.Play counts the draws.
func (p Progress) Draw(n uint64) (Progress, error) {
	if err := p.checkTurn(n); err != nil {
		return p, err
	}
	if !p.Dealt {
		return p, fmt.Errorf("hand %d is not dealt: deal it before drawing", n)
	}
	return p, nil
}

// Reveal needs hand n open, hand n−1 closed, and an outcome that agrees with
// whether the hand was dealt. It is also the rule for a face-down hand's close.
func (p Progress) Reveal(n uint64, outcome Outcome) (Progress, error) {
	if err := p.checkTurn(n); err != nil {
		return p, err
	}
	if p.Dealt && outcome == Unused {
		return p, fmt.Errorf("hand %d was dealt, so it cannot close as unused", n)
	}
	if !p.Dealt && outcome != Unused {
		return p, fmt.Errorf("hand %d is not dealt: deal it first, or void it with a reason", n)
	}
	p.Closed, p.Dealt = n, false
	return p, nil
}

// checkTurn reports whether n is the oldest open hand. A later one must wait,
// since its deck and its reveal both depend on the previous hand's seed.
func (p Progress) checkTurn(n uint64) error {
	switch {
	case n <= p.Closed:
		return fmt.Errorf("hand %d is already closed", n)
	case n > p.Committed:
		return fmt.Errorf("hand %d is not committed: commit it first", n)
	case n > p.Closed+1:
		return fmt.Errorf("hand %d is still open: close or reveal it before going on with hand %d", p.Closed+1, n)
	}
	return nil
}
