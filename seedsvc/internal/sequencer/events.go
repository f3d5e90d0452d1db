package sequencer

import (
	"cmp"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var errRetired = wire.OutOfOrder.Errorf("this log is retired; go on with its successor")

func (b *batch) event(name string, fields ...proof.Field) error {
	if b.summary.Retired {
		return errRetired
	}
	_, err := b.Log(&proof.Event{Time: b.now.Time, Name: name, Fields: fields})
	return err
}

// field takes only text that fits an event, as that of an entropy.Change does.
func field(key, text string) proof.Field { return proof.Field{Key: key, Value: cmp.Or(text, "-")} }

// noteSurroundings logs each change in the entropy sources and the clock, and
// keeps those that await an operator in the head, so that a restart does not clear them.
func (b *batch) noteSurroundings() {
	s := b.sequencer
	s.unlogged = append(s.unlogged, s.entropy.TakeChanges()...)
	b.summary.EntropyHalted, b.loggedChanges = s.entropy.Halted(), len(s.unlogged)
	// These events are well formed, so only a retired log refuses them.
	for _, change := range s.unlogged {
		s.cfg.Logger.Warn("an entropy source changed state",
			"source", change.Source, "state", change.State, "cause", change.Cause)
		_ = b.event("entropy",
			field("source", change.Source), field("state", change.State), field("cause", change.Cause))
	}
	if leapt := b.now.Leap > 0; leapt != b.summary.ClockLeapt {
		b.summary.ClockLeapt = leapt
		state := "ok"
		if leapt {
			state = "leapt"
			s.cfg.Logger.Warn("the clock leapt ahead; records keep the steady time until `cutcardd clear clock`",
				"by", b.now.Leap)
		}
		_ = b.event("clock", field("state", state))
	}
}

// logEvent persists a batch of one event. A retired log takes none, but the
// write and its sync are made all the same.
func (s *Sequencer) logEvent(name string, fields ...proof.Field) error {
	b := s.newBatch()
	if !b.summary.Retired {
		if err := b.event(name, fields...); err != nil {
			return err
		}
		if name == "takeover" || s.tenure.since == 0 {
			s.tenure = tenure{since: b.summary.Size}
		}
	}
	b.noteSurroundings()
	if err := s.persist(b); err != nil {
		return err
	}
	s.tellOfTenure()
	return nil
}
