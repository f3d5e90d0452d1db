package sequencer

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A mode is what a sequencer is doing.
type mode int

const (
	stopped    mode = iota // after a fault, until it has read the store again
	standingBy             // while another appliance has the lease
	dealing
)

// The parts that can fail.
const (
	partStore = "store"
	partMark  = "mark"
	partHSM   = "hsm"
)

// A role is what differs between an appliance that is alone with its store, and
// one of a pair. All but current is for the sequencer's goroutine.
type role interface {
	// check reads the store at a start, and writes nothing to it.
	check() error
	// begin makes the first write, which comes before any release.
	begin() error
	// tend is called at every upkeepInterval.
	tend()
	// keepUp is called during long work.
	keepUp() error
	// stepAside follows each fault.
	stepAside(part string, cause error)
	// current says why a view may be behind the log, or returns nil.
	current(*View) error
}

// failed stops the sequencing, and says why.
func (s *Sequencer) failed(part string, cause error) error {
	var view View
	old := s.View()
	if old != nil {
		view = *old
	}
	view.mode, view.part, view.why = stopped, part, fmt.Errorf("%s trouble: %w", part, cause)
	level, message := slog.LevelError, "dealing has stopped, and will resume when it can"
	if errors.Is(cause, store.ErrStandby) {
		view.mode, view.part, view.why = standingBy, "lease", cause
		level, message = slog.LevelInfo, "this appliance does not lead"
	} else {
		s.cfg.Metrics.Failures.WithLabelValues(part).Inc()
		defer s.role.stepAside(part, cause)
	}
	if old != nil { // or else Open gives up
		if old.mode == dealing || old.why.Error() != view.why.Error() {
			s.cfg.Logger.Log(context.Background(), level, message, "cause", view.why)
		}
		s.release(&view)
	}
	return view.why
}

// resume goes on after load, and logs the event. The empty batch before it keeps
// an HSM that fails again and again from filling the log.
func (s *Sequencer) resume(event string, fields ...proof.Field) error {
	if err := s.persist(s.newBatch()); err != nil {
		return err
	}
	return s.logEvent(event, fields...)
}

// alone is the role of a store's only writer, whose last view stays true through any fault.
type alone struct{ *Sequencer }

func (s alone) check() error          { return s.load() }
func (s alone) begin() error          { return s.logEvent("start", *s.identity.Load()...) }
func (alone) keepUp() error           { return nil }
func (alone) stepAside(string, error) {}
func (alone) current(*View) error     { return nil }

// tend goes on after a fault from whatever the store holds, as a new start would.
func (s alone) tend() {
	view := s.View()
	if view.mode == dealing || s.cfg.Token.Err() != nil {
		return
	}
	if err := s.load(); err != nil {
		_ = s.failed(partStore, err) // it is in the view
	} else if s.resume("recover", field("from", view.part)) == nil {
		s.cfg.Logger.Info("dealing has resumed")
	}
}
