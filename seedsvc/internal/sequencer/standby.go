package sequencer

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var (
	errNotYet = fmt.Errorf("%w: this appliance does not hold the lease", store.ErrStandby)
	errLapsed = errors.New("store trouble: the lease could not be renewed in time")
)

// paired is the role of an appliance that shares its store. It deals only while it holds the lease.
type paired struct {
	*Sequencer
	announced bool      // the log says that this appliance leads
	yielded   time.Time // when it last gave up the lease for a fault of its own

	notedSize int64 // of the mark, as the store last heard it
	notedAt   time.Time
}

func (s *paired) tend() {
	view, hsmErr := s.View(), s.cfg.Token.Err()
	switch view.mode {
	case standingBy, stopped:
		if s.check() == nil && hsmErr == nil && time.Since(s.yielded) > s.cfg.YieldTime {
			_ = s.begin() // it is in the view
		}
	case dealing:
		if hsmErr != nil {
			_ = s.failed(partHSM, hsmErr)
		} else if err := s.cfg.Lease.Keep(view.Checkpoint); err != nil {
			_ = s.failed(partStore, err)
		}
	}
	s.noteMark()
}

// noteMark keeps the other box from pruning what this one needs to start again. An old note only
// holds more back, so a leader spends few writes on it, and a failure is left for the next call.
func (s *paired) noteMark() {
	size, mode := s.cfg.Mark.Get().Size, s.View().mode
	due := mode == standingBy || time.Since(s.notedAt) > time.Minute
	moved := due && size/bundleLength != s.notedSize/bundleLength
	if mode != stopped && (moved || s.notedAt.IsZero()) && s.cfg.Lease.NoteMark(s.cfg.Box, size) == nil {
		s.notedSize, s.notedAt = size, time.Now()
	}
}

func (s *paired) keepUp() error { return s.cfg.Lease.Keep("") }

// check reads the store as another appliance may be writing it, and moves the
// mark up to the checkpoint there. That is known to be released, and so durable;
// the head that holds it is not.
func (s *paired) check() error {
	stored, head, loaded, err := s.readHead()
	if err != nil {
		return s.failed(partStore, err)
	}
	released, err := OpenOwn(s.key.vkey, stored.Checkpoint)
	if err == nil {
		err = Extends(loaded, s.markAt(released), "its own checkpoint")
	}
	if err != nil {
		return s.failed(partStore, err)
	}
	if released.Size > s.cfg.Mark.Get().Size {
		if err := s.cfg.Mark.Set(s.markAt(released)); err != nil {
			return s.failed(partMark, err)
		}
	}
	// It has no tree and a new count of loads, so no read is answered from it.
	s.loads++
	view := &View{Checkpoint: stored.Checkpoint, summary: head, loads: s.loads, mode: standingBy, why: errNotYet}
	if old := s.View(); old != nil {
		view.mode, view.part, view.why = old.mode, old.part, old.why
	} else {
		s.summary.Time, s.summary.ClockLeapt = head.Time, head.ClockLeapt // for Open's clock
	}
	s.release(view)
	return nil
}

// begin takes the lease if it can, and then goes on as a new start would. The
// lease comes first, since it is what makes the store hold still.
func (s *paired) begin() error {
	view := s.View()
	again, err := s.cfg.Lease.Take()
	if err == nil {
		s.announced = s.announced && again
		err = s.load()
	}
	if err != nil {
		return s.failed(partStore, err)
	}
	s.entropy.Inherit(s.summary.EntropyHalted)
	event, fields, log := "takeover", *s.identity.Load(), s.resume
	if errors.Is(view.why, errNotYet) { // it has never had to wait
		event, log = "start", s.logEvent
	} else if s.announced {
		event, fields = "recover", []proof.Field{field("from", view.part)}
	}
	err = log(event, fields...)
	if err == nil {
		s.announced = true
		s.cfg.Logger.Info("this appliance leads", "event", event, "records", s.summary.Size)
	}
	return err
}

// stepAside tells the other appliance of a fault that concerns it.
func (s *paired) stepAside(part string, cause error) {
	var err error
	switch {
	case errors.Is(cause, ErrRollback):
		// The other's mark may lag this one, and so let it sign a second history.
		err = s.cfg.Lease.Object(cause.Error())
	case part != partStore && s.cfg.Lease.Held():
		s.yielded, err = time.Now(), s.cfg.Lease.Resign()
	}
	if err != nil {
		s.cfg.Logger.Error("cannot tell the database of the fault", "cause", err)
	}
}

func (s *paired) current(view *View) error {
	if view.mode == dealing && !s.cfg.Lease.Held() {
		return errLapsed
	}
	return view.idle()
}

// StandingBy reports whether all is well but that the lease is another's.
func (s *Sequencer) StandingBy() bool { return s.View().mode == standingBy }

// reidentify replaces some of the fields that the next takeover will log.
func (s *Sequencer) reidentify(fields []proof.Field) {
	identity := slices.Clone(*s.identity.Load())
	for i, old := range identity {
		if at := slices.IndexFunc(fields, func(f proof.Field) bool { return f.Key == old.Key }); at >= 0 {
			identity[i] = fields[at]
		}
	}
	s.identity.Store(&identity)
}
