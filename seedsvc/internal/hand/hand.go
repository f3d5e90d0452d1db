// Package hand is the contract between the sequencer, which knows no game, and
// the package that holds the rules of one kind of hand. It also has the rules
// that all kinds share.
package hand

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// AdminReason is the reason of a hand that an operator voided.
const AdminReason = "admin"

// ErrPast means that the hand is past a step, which can then only be repeated.
var ErrPast = errors.New("the hand is past this step")

// A Step is a well-formed request for one step of a hand. It refuses with a *wire.Error.
type Step interface {
	Where() Request
	// Memory is how many bytes the step holds until its reply is written, beyond what any step does.
	Memory() int64
	// Apply takes the step, in the sequencer's goroutine. After an error the turn is unchanged.
	Apply(*Turn) (Answer, error)
	// Repeat answers a step whose Apply gave ErrPast, in the caller's goroutine.
	Repeat(*Logged) (Answer, error)
}

// A Preparer is a Step with work that needs no order. It is done before the step's turn, in the caller's goroutine.
type Preparer interface {
	Prepare(drawSeed func() (state.Seed, error))
}

// Prepared holds what Prepare made, or its error, which matters only if the step is new.
type Prepared[T any] struct {
	value T
	err   error
	ready bool
}

// Set is for Prepare.
func (p *Prepared[T]) Set(value T, err error) { *p = Prepared[T]{value, err, true} }

// Take gives the value only once, so that no seed is committed twice.
func (p *Prepared[T]) Take() (T, error) {
	taken := *p
	if *p = (Prepared[T]{}); !taken.ready {
		return taken.value, errors.New("the step was not prepared")
	}
	return taken.value, taken.err
}

// An Entry is a record and its place in the log.
type Entry struct {
	Index  int64
	Text   []byte
	Record proof.Record
}

// An Answer is what a step gives. The sequencer hands it out only once its record is released.
type Answer struct {
	Entry
	// Members appends what the reply has beside table, hand and receipt, with a comma before each.
	Members func(reply []byte) ([]byte, error)
	// Access is set if the reply shows cards. It names them for the access log, as JSON members.
	Access string
	// Outcome is set by a step that has just closed its hand.
	Outcome proof.Outcome
	// Envelopes is at most how many encryptions Members takes.
	Envelopes int
}

// A Request is what all steps have in common.
type Request struct {
	Kind    state.Kind
	Table   string
	Hand    uint64
	Context *shuffle.Hash
}

// Where returns r, for the steps that embed it.
func (r Request) Where() Request { return r }

// Memory returns 0, for the steps that embed r.
func (Request) Memory() int64 { return 0 }

// Check reports whether the table and hand could exist.
func (r Request) Check() error {
	if err := proof.CheckTable(r.Table); err != nil {
		return err
	}
	if r.Hand < 1 || r.Hand >= 1<<53 {
		return errors.New("hand must be 1 to 2^53-1")
	}
	return nil
}

// CheckKind refuses a request for a table that plays another kind of hand. Were they mixed, a reveal would
// publish a face-down hand's seed.
func (r Request) CheckKind(table *state.Ledger) error {
	if table.Committed == 0 || table.Kind == r.Kind {
		return nil
	}
	plays := map[state.Kind]string{state.Revealed: "revealed hands, under /v1", state.FaceDown: "face down, under /v2"}
	return wire.Conflict.Errorf("table %s plays %s, for life; use those routes, or another table",
		r.Table, plays[table.Kind])
}

// Conflict refuses a repeat that differs from the logged step, in the given way or else in its context.
func (r Request) Conflict(step wire.Kind, logged proof.Step, differs bool, how string) error {
	if !differs {
		if a, b := r.Context, logged.Context; a == b || a != nil && b != nil && *a == *b {
			return nil
		}
		how = "another context"
	}
	return wire.Conflict.Errorf("table %s: hand %d already had its %s, with %s; "+
		"repeat that request exactly, or GET the hand to see it", r.Table, r.Hand, step, how)
}

// OutOfOrder refuses a step that the rules of a hand's life do not allow now.
func (r Request) OutOfOrder(format string, args ...any) error {
	return wire.OutOfOrder.Errorf("table %s: %s", r.Table, fmt.Sprintf(format, args...))
}

// Reason checks the void member of a request. It returns "" for a hand that was played.
func Reason(void *string) (string, error) {
	if void == nil {
		return "", nil
	}
	if *void == AdminReason {
		return "", errors.New("the reason admin is kept for the operator; choose another")
	}
	return *void, proof.CheckReason(*void)
}
