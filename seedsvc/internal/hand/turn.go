package hand

import (
	"slices"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Batch is the appliance's next state, while it is only in memory.
type Batch interface {
	Log(proof.Record) (Entry, error)
	// Admit refuses a new hand when there may be none, though open ones can finish.
	Admit(client string) error
	Opened(client string)
	Closed(client string, outcome proof.Outcome)
}

// A Turn is one step's hold on its table, inside a batch. A new table's row is empty.
type Turn struct {
	*state.Row
	Batch      Batch
	Step       proof.Step // what the step's record begins with
	Origin     string
	Client     string
	MinVoidAge time.Duration
}

func (t *Turn) outOfOrder(why error) error { return Request{Table: t.Name}.OutOfOrder("%v", why) }

// MayCommit says whether the hand can begin now.
func (t *Turn) MayCommit() error {
	if t.Step.Hand <= t.Committed {
		return ErrPast
	}
	if _, err := t.Commit(t.Step.Hand); err != nil {
		return t.outOfOrder(err)
	}
	return t.Batch.Admit(t.Client)
}

// LogCommit begins the hand, after MayCommit.
func (t *Turn) LogCommit(record proof.Record, secret state.Secret, open state.OpenHand) (Entry, error) {
	entry, err := t.Batch.Log(record)
	if err != nil {
		return Entry{}, err
	}
	open.Client, open.Committed, open.Touched = t.Client, t.Step.Time, t.Step.Time
	t.Committed, t.Open, t.Secrets = t.Step.Hand, append(t.Open, open), append(t.Secrets, secret)
	t.Recent = append(t.Recent, state.Steps{Commit: entry.Index})
	t.Batch.Opened(t.Client)
	return entry, nil
}

// MayDeal says whether the hand can be dealt now. It is then the first of the open hands.
func (t *Turn) MayDeal() error {
	if n := t.Step.Hand; n <= t.Closed || n == t.Closed+1 && t.Dealt {
		return ErrPast
	}
	if _, err := t.Deal(t.Step.Hand); err != nil {
		return t.outOfOrder(err)
	}
	return nil
}

// LogDeal deals the hand, after MayDeal.
func (t *Turn) LogDeal(record proof.Record) (Entry, error) {
	entry, err := t.Batch.Log(record)
	if err == nil {
		t.Dealt, t.StepsOf(t.Step.Hand).Deal, t.Open[0].Touched = true, entry.Index, t.Step.Time
	}
	return entry, err
}

// LogMidHand logs a step of the dealt hand that neither deals nor closes it.
func (t *Turn) LogMidHand(record proof.Record) (Entry, error) {
	entry, err := t.Batch.Log(record)
	if err == nil {
		t.StepsOf(t.Step.Hand).Last, t.Open[0].Touched = entry.Index, t.Step.Time
	}
	return entry, err
}

// MayClose says whether the hand can close now, and how. It is then the first of the open hands.
func (t *Turn) MayClose(reason string) (proof.Outcome, error) {
	if t.Step.Hand <= t.Closed {
		return "", ErrPast
	}
	outcome := proof.Played
	if reason != "" && t.Dealt {
		outcome = proof.Voided
	} else if reason != "" {
		outcome = proof.Unused
	}
	if _, err := t.Reveal(t.Step.Hand, outcome); err != nil {
		return "", t.outOfOrder(err)
	}
	if idle := t.Step.Time.Sub(t.Open[0].Touched); reason == AdminReason && idle < t.MinVoidAge {
		return "", wire.OutOfOrder.Errorf("the hand took its last step %v ago, and voiding it may show its cards; "+
			"wait until it has been idle for %v", idle, t.MinVoidAge)
	}
	return outcome, nil
}

// LogClose ends the hand, after MayClose. The seed of the hand before is forgotten.
func (t *Turn) LogClose(record proof.Record, outcome proof.Outcome) (Entry, error) {
	entry, err := t.Batch.Log(record)
	if err != nil {
		return Entry{}, err
	}
	t.Batch.Closed(t.Open[0].Client, outcome)
	t.Closed, t.Dealt, t.StepsOf(t.Step.Hand).Last = t.Step.Hand, false, entry.Index
	t.PrevSeed = t.Secrets[0].Seed
	t.Secrets, t.Open = slices.Delete(t.Secrets, 0, 1), slices.Delete(t.Open, 0, 1)
	return entry, nil
}
