package hand

import (
	"bytes"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Log is the log as of one released checkpoint. Its errors are refusals.
type Log interface {
	Read(index int64) (Entry, error)
	// Prove may put the path in buffer.
	Prove(index int64, buffer tlog.RecordProof) (proof.Proof, error)
	// Damaged reports that the store's parts do not agree.
	Damaged(format string, args ...any) error
}

// Logged is one committed hand, as far as it is released.
type Logged struct {
	Log
	Table string
	Hand  uint64
	Steps state.Steps
	// These are the hand's seed and the one before it, or nil once the table's row has let them go.
	Seed, PrevSeed *state.Seed
}

// WalkBack visits the hand's records that follow an index, latest first, while visit returns true.
func (h *Logged) WalkBack(after int64, visit func(Entry) bool) error {
	for index := h.Steps.Latest(); index > after; {
		record, entry, err := Read[proof.Record](h, index)
		if err != nil || !visit(entry) {
			return err
		}
		if index = h.before(record); index < h.Steps.Commit || index >= entry.Index {
			return h.Damaged("the records of table %s, hand %d, do not lead to its commit", h.Table, h.Hand)
		}
	}
	return nil
}

// before returns the index of the hand's record before this one, or -1. A face-down step names it.
func (h *Logged) before(record proof.Record) int64 {
	switch step := record.(type) {
	case *proof.FaceDownDeal:
		return step.After.Index
	case *proof.Draw:
		return step.After.Index
	case *proof.Close:
		return step.After.Index
	case *proof.Deal:
		return h.Steps.Commit
	case *proof.Reveal:
		return max(h.Steps.Commit, h.Steps.Deal)
	case *proof.FaceDownCommit, *proof.Commit, *proof.Event:
	}
	return -1
}

// Read returns one of the hand's records, which must be an R.
func Read[R proof.Record](h *Logged, index int64) (record R, _ Entry, _ error) {
	entry, err := h.Read(index)
	if err != nil {
		return record, Entry{}, err
	}
	record, ok := entry.Record.(R)
	if !ok || !bytes.Contains(entry.Text, fmt.Appendf(nil, "\ntable %s\nhand %d\n", h.Table, h.Hand)) {
		return record, Entry{}, h.Damaged("the index of table %s, hand %d, points to another record", h.Table, h.Hand)
	}
	return record, entry, nil
}

// Receipt proves one of the hand's records. It returns nil for a step not taken.
func Receipt[R proof.Record](h *Logged, index int64) (*proof.Receipt, error) {
	if index == 0 {
		return nil, nil
	}
	_, entry, err := Read[R](h, index)
	if err != nil {
		return nil, err
	}
	proven, err := h.Prove(index, nil)
	return &proof.Receipt{Record: string(entry.Text), Proof: proven.String()}, err
}
