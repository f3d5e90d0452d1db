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
	errNotYet = &fault{"lease", fmt.Errorf("%w: this appliance does not hold the lease", store.ErrStandby)}
	errLapsed = &fault{"store", errors.New("the lease could not be renewed in time")}
)

// tend is called at every retryInterval when the store is shared. A standby is a
// sequencer in trouble, and a takeover is its recovery.
func (s *Sequencer) tend() {
	switch view := s.View(); {
	case view.trouble != nil:
		if s.follow() == nil && s.cfg.Token.Err() == nil && time.Since(s.yielded) > s.cfg.YieldTime {
			_ = s.lead() // it is in the view
		}
	case s.cfg.Token.Err() != nil:
		_ = s.failed("hsm", s.cfg.Token.Err())
	default:
		if err := s.cfg.Lease.Keep(view.Checkpoint); err != nil {
			_ = s.failed("store", err)
		}
	}
}

// follow checks the store as another appliance may be writing it, and moves the
// mark up to the checkpoint there. That is known to be released, and so durable;
// the head that holds it is not.
func (s *Sequencer) follow() error {
	stored, head, loaded, err := s.readHead()
	if err != nil {
		return s.failed("store", err)
	}
	released, err := OpenOwn(s.key.vkey, stored.Checkpoint)
	if err == nil {
		err = Extends(loaded, released, "its own checkpoint")
	}
	if err != nil {
		return s.failed("store", err)
	}
	if released.Size > s.cfg.Mark.Get().Size {
		if err := s.cfg.Mark.Set(s.markAt(released)); err != nil {
			return s.failed("mark", err)
		}
	}
	// It has no tree and a new count of loads, so no read is answered from it.
	s.loads++
	view := &View{Checkpoint: stored.Checkpoint, head: head, loads: s.loads, trouble: errNotYet}
	if old := s.View(); old != nil {
		view.trouble = old.trouble
	} else {
		s.head.Time, s.head.ClockLeapt = head.Time, head.ClockLeapt // for Open's clock
	}
	s.release(view)
	return nil
}

// lead takes the lease if it can, and then goes on as a new start would. The
// lease comes first, since it is what makes the store hold still.
func (s *Sequencer) lead() error {
	part := s.View().trouble.part
	again, err := s.cfg.Lease.Take()
	if err == nil {
		s.announced = s.announced && again
		err = s.load()
	}
	if err != nil {
		return s.failed("store", err)
	}
	s.entropy.Inherit(s.head.EntropyHalted)
	event, fields := "recover", []proof.Field{field("from", part)}
	if !s.announced {
		event, fields = "takeover", *s.identity.Load()
	}
	if s.View().trouble == errNotYet { // it has never had to wait
		event = "start"
	} else if err := s.commit(s.newBatch()); err != nil { // see recover
		return err
	}
	if err := s.logEvent(event, fields...); err != nil {
		return err
	}
	s.announced = true
	s.cfg.Logger.Info("this appliance leads", "event", event, "records", s.head.Size)
	return nil
}

// stepAside tells the other appliance of a fault that concerns it.
func (s *Sequencer) stepAside(f *fault) {
	var err error
	switch {
	case errors.Is(f, ErrRollback):
		// The other's mark may lag this one, and so let it sign a second history.
		err = s.cfg.Lease.Object(f.cause.Error())
	case f.part != "store" && s.cfg.Lease.Held():
		s.yielded, err = time.Now(), s.cfg.Lease.Resign()
	}
	if err != nil {
		s.cfg.Logger.Error("cannot tell the database of the fault", "cause", err)
	}
}

// current says why a view may be behind the log, or returns nil. Without a lease
// there is no other writer, and the last view stays true through any trouble.
func (s *Sequencer) current(view *View) error {
	switch {
	case s.cfg.Lease == nil:
		return nil
	case view.trouble != nil:
		return view.trouble
	case !s.cfg.Lease.Held():
		return errLapsed
	}
	return nil
}

// StandingBy reports whether all is well but that the lease is another's.
func (s *Sequencer) StandingBy() bool {
	trouble := s.View().trouble
	return trouble != nil && errors.Is(trouble, store.ErrStandby)
}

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
