package sequencer

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A batch is the next state of the appliance, while it is only in memory.
type batch struct {
	sequencer *Sequencer
	now       clock.Reading
	head      state.Head
	records   [][]byte
	tables    map[string]*table
	changed   []*table
	forced    bool // commit even without a record

	free          func() (uint64, error) // asked at most once
	loggedChanges int                    // how many of sequencer.unlogged it holds
	closed        map[closing]int
}

type table struct {
	*state.Table
	name    string
	row     store.Table // as loaded; empty for a new table
	err     error       // why it could not be loaded
	changed bool
}

type closing struct {
	client  string
	outcome proof.Outcome
}

func (s *Sequencer) newBatch() *batch {
	b := &batch{
		sequencer: s,
		now:       s.clock.Read(s.head.Time),
		head:      s.head,
		tables:    map[string]*table{},
		free:      sync.OnceValues(s.cfg.Store.Free),
		closed:    map[closing]int{},
	}
	b.head.OpenHands = maps.Clone(s.head.OpenHands) // released views share the old one
	return b
}

// loadTables reads, with one query, every table that the requests name. No table
// stays in memory between batches.
func (b *batch) loadTables(requests []*request) error {
	for _, r := range requests {
		for i := range r.ops {
			if name := r.ops[i].Table; b.tables[name] == nil {
				b.tables[name] = &table{name: name}
			}
		}
	}
	if len(b.tables) == 0 {
		return nil
	}
	rows, err := b.sequencer.cfg.Store.TablesToChange(slices.Sorted(maps.Keys(b.tables)))
	if err != nil {
		return err
	}
	for _, row := range rows {
		if t := b.tables[row.Name]; t != nil {
			t.row = row
			if t.Table, t.err = b.sequencer.sealer.OpenTable(row); t.err != nil {
				t.err = b.sequencer.unreadable(t.err)
			}
		}
	}
	for name, t := range b.tables {
		if t.Table == nil {
			t.Table = &state.Table{PrevSeed: shuffle.Genesis(b.sequencer.cfg.Origin, name)}
		}
	}
	return nil
}

// log adds a record to the batch.
func (b *batch) log(record proof.Record) (Entry, error) {
	text, err := proof.EncodeRecord(record)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Index: b.head.Size + int64(len(b.records)), Text: text, Record: record}
	b.records, b.head.Time = append(b.records, text), b.now.Time
	return entry, nil
}

func (b *batch) event(name string, fields ...proof.Field) error {
	if b.head.Retired {
		return errRetired
	}
	_, err := b.log(&proof.Event{Time: b.now.Time, Name: name, Fields: fields})
	return err
}

// field fits any text into an event.
func field(key, text string) proof.Field {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	if text == "" {
		text = "-"
	}
	return proof.Field{Key: key, Value: text[:min(len(text), 256)]}
}

// noteSurroundings logs each change in the entropy sources and the clock, and
// keeps those that await an operator in the head, so that a restart does not clear them.
func (b *batch) noteSurroundings() {
	s := b.sequencer
	s.unlogged = append(s.unlogged, s.entropy.TakeChanges()...)
	b.head.EntropyHalted, b.loggedChanges = s.entropy.Halted(), len(s.unlogged)
	// These events are well formed, so only a retired log refuses them.
	for _, change := range s.unlogged {
		s.cfg.Logger.Warn("an entropy source changed state", "source", change.Source, "state", change.State, "cause", change.Cause)
		_ = b.event("entropy", field("source", change.Source), field("state", change.State), field("cause", change.Cause))
	}
	if leapt := b.now.Leap > 0; leapt != b.head.ClockLeapt {
		b.head.ClockLeapt = leapt
		state := "ok"
		if leapt {
			state = "leapt"
			s.cfg.Logger.Warn("the clock leapt ahead; records keep the steady time until `cutcardd clear clock`", "by", b.now.Leap)
		}
		_ = b.event("clock", field("state", state))
	}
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
