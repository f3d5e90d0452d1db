package sequencer

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A batch is the next state of the appliance, while it is only in memory. It is a hand.Batch.
type batch struct {
	sequencer *Sequencer
	now       clock.Reading
	summary   state.Summary
	records   [][]byte
	tables    map[string]*table
	changed   []*table
	turn      hand.Turn
	pruning   store.Pruning
	forced    bool // persist even without a record

	free          func() (uint64, error) // asked at most once
	loggedChanges int                    // how many of sequencer.unlogged it holds
	closed        map[closing]int
}

type closing struct {
	client  string
	outcome proof.Outcome
}

func (s *Sequencer) newBatch() *batch {
	b := &batch{
		sequencer: s,
		now:       s.clock.Read(s.summary.Time),
		summary:   s.summary,
		free:      sync.OnceValues(s.cfg.Store.Free),
		closed:    map[closing]int{},
	}
	b.summary.OpenHands = maps.Clone(s.summary.OpenHands) // released views share the old one
	return b
}

// loadTables finds every table that the requests name, with at most one query.
func (b *batch) loadTables(requests []*request) error {
	steps := 0
	for _, r := range requests {
		steps += len(r.steps)
	}
	b.tables, b.records = make(map[string]*table, steps/2), make([][]byte, 0, steps)
	for _, r := range requests {
		for _, step := range r.steps {
			b.tables[step.Where().Table] = nil
		}
	}
	if err := b.sequencer.rows.read(b.tables); err != nil {
		return err
	}
	for _, t := range b.tables {
		if t.err != nil {
			t.err = b.sequencer.unreadable(t.err)
		}
	}
	return nil
}

// apply gives a step its turn.
func (b *batch) apply(client string, step hand.Step) Result {
	at, cfg := step.Where(), &b.sequencer.cfg
	t := b.tables[at.Table]
	if t.err != nil {
		return Result{Err: t.err}
	}
	if err := at.CheckKind(&t.Ledger); err != nil {
		return Result{Err: err}
	}
	b.turn = hand.Turn{
		Row: t.Row, Batch: b, Origin: cfg.Origin, Client: client, MinVoidAge: cfg.MinVoidAge,
		Step: proof.Step{Time: b.now.Time, Table: at.Table, Hand: at.Hand, Context: at.Context},
	}
	answer, err := step.Apply(&b.turn)
	if errors.Is(err, hand.ErrPast) {
		return Result{past: locate(t.Row, at.Hand)}
	}
	if err == nil && !t.changed {
		t.changed, b.changed = true, append(b.changed, t)
	}
	return Result{Answer: answer, Err: err}
}

func (b *batch) Log(record proof.Record) (hand.Entry, error) {
	text, err := proof.EncodeRecord(record)
	if err != nil {
		return hand.Entry{}, wire.Retry(err)
	}
	entry := hand.Entry{Index: b.summary.Size + int64(len(b.records)), Text: text, Record: record}
	b.records, b.summary.Time = append(b.records, text), b.now.Time
	return entry, nil
}

func (b *batch) Admit(client string) error {
	if b.summary.Retired {
		return errRetired
	}
	if err := b.sequencer.refusesHands(&b.summary, b.free); err != nil {
		return wire.Unavailable.Errorf("no new hands for now: %v; open hands can still finish", err)
	}
	if open := b.summary.OpenHands[client]; open >= b.sequencer.cfg.MaxOpenHands {
		return wire.Overloaded.Errorf("this client has %d open hands, which is its limit; close or void some", open)
	}
	if why := b.sequencer.entropy.Halted(); why != "" { // perhaps since a prepared step drew its seed
		return wire.Retry(errors.New(why))
	}
	return nil
}

func (s *Sequencer) refusesHands(summary *state.Summary, free func() (uint64, error)) error {
	if summary.Paused {
		return errors.New("an operator has paused the appliance")
	}
	bytes, err := free()
	if err == nil && bytes < s.cfg.Reserve {
		return fmt.Errorf("the disk has %d MiB free, below its reserve of %d MiB", bytes>>20, s.cfg.Reserve>>20)
	}
	return err
}

func (s *Sequencer) drawSeed() (state.Seed, error) {
	seed, err := s.entropy.Seed()
	if err != nil {
		return state.Seed{}, wire.Retry(err)
	}
	return state.Hide(seed), nil
}

func (b *batch) Opened(client string) { b.summary.OpenHands[client]++ }

func (b *batch) Closed(client string, outcome proof.Outcome) {
	if b.summary.OpenHands[client]--; b.summary.OpenHands[client] == 0 {
		delete(b.summary.OpenHands, client)
	}
	b.closed[closing{client, outcome}]++
}

// count updates the metrics, once the batch is released.
func (b *batch) count() {
	m := b.sequencer.cfg.Metrics
	if len(b.records) == 0 {
		return
	}
	m.BatchRecords.Observe(float64(len(b.records)))
	if b.now.Behind > 0 {
		m.ClockClamped.Inc()
	}
	for kind, hands := range b.closed {
		m.Hands.WithLabelValues(kind.client, string(kind.outcome)).Add(float64(hands))
	}
}
