package sequencer

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A fault is a failure of the "store", the "mark" or the "hsm". A standby's
// is that it lacks the "lease".
type fault struct {
	part  string
	cause error
}

func (f *fault) Error() string {
	if f.part == "lease" {
		return f.cause.Error()
	}
	return fmt.Sprintf("%s trouble: %v", f.part, f.cause)
}

func (f *fault) Unwrap() error { return f.cause }

// failed stops the sequencing. What was released before may still be read.
func (s *Sequencer) failed(part string, cause error) error {
	err := &fault{part, cause}
	if errors.Is(cause, store.ErrStandby) {
		err.part = "lease"
	} else {
		s.cfg.Metrics.Failures.WithLabelValues(part).Inc()
	}
	if old := s.View(); old != nil {
		switch {
		case old.trouble != nil && old.trouble.Error() == err.Error():
		case err.part == "lease":
			s.cfg.Logger.Info(err.Error())
		default:
			s.cfg.Logger.Error("dealing has stopped, and will resume when it can", "cause", err)
		}
		troubled := *old
		troubled.trouble = err
		s.release(&troubled)
	}
	if s.cfg.Lease != nil {
		s.stepAside(err)
	}
	return err
}

// recover goes on from whatever the store holds, as a new start would.
func (s *Sequencer) recover() {
	if s.cfg.Token.Err() != nil {
		return
	}
	part := s.View().trouble.part
	if err := s.load(); err != nil {
		_ = s.failed("store", err) // it is in the view
		return
	}
	// An empty batch first, so that an HSM that keeps failing does not fill the log.
	if s.commit(s.newBatch()) == nil && s.logEvent("recover", field("from", part)) == nil {
		s.cfg.Logger.Info("dealing has resumed")
	}
}
