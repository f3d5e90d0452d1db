package sequencer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/entropy"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// administer runs act in its turn, and returns once its effects are released.
func (s *Sequencer) administer(ctx context.Context, act func(*batch) error) error {
	return s.submit(ctx, &request{act: act})
}

// Sync writes a batch even if it is empty. The store then holds a checkpoint for
// all that was released before the call, and no failure is left unlogged.
func (s *Sequencer) Sync(ctx context.Context) error {
	return s.administer(ctx, func(b *batch) error {
		b.forced = true
		return nil
	})
}

// LogReload records that the config was read again. A standby leaves that to its takeover.
func (s *Sequencer) LogReload(ctx context.Context, fields []proof.Field) error {
	if s.reidentify(fields); s.StandingBy() {
		return nil
	}
	return s.administer(ctx, func(b *batch) error { return b.event("reload", fields...) })
}

// LogUpgrade records that the PIN is about to be sealed to another image. Only a leader can.
func (s *Sequencer) LogUpgrade(ctx context.Context, build string, measurements []proof.Field) error {
	return s.administer(ctx, func(b *batch) error {
		return b.event("upgrade", append([]proof.Field{field("build", build)}, measurements...)...)
	})
}

// SetPaused refuses new commitments, or takes them again. It outlasts a restart.
func (s *Sequencer) SetPaused(ctx context.Context, paused bool) error {
	return s.administer(ctx, func(b *batch) error {
		if b.summary.Paused == paused {
			return nil
		}
		if err := b.event(map[bool]string{true: "pause", false: "resume"}[paused]); err != nil {
			return err
		}
		b.summary.Paused = paused
		return nil
	})
}

// ClearEntropy ends a halt, if the sources pass their tests again. A standby can
// end only its own, which is not yet in the log.
func (s *Sequencer) ClearEntropy(ctx context.Context) error {
	if err := s.entropy.Clear(); err != nil || s.StandingBy() && s.View().summary.EntropyHalted == "" {
		return err
	}
	return s.Sync(ctx)
}

// ConfirmClock accepts the wall clock's time after a leap.
func (s *Sequencer) ConfirmClock(ctx context.Context) error {
	if s.clock.Confirm(); s.StandingBy() && !s.View().summary.ClockLeapt {
		return nil
	}
	return s.Sync(ctx)
}

// Retire ends the log for good. successor is the next log's vkey, or empty.
func (s *Sequencer) Retire(ctx context.Context, successor string) error {
	var fields []proof.Field
	if successor != "" {
		next, err := note.NewVerifier(successor)
		if err != nil {
			return fmt.Errorf("the successor is not a whole vkey, origin+id+key: %w", err)
		}
		if next.Name() == s.cfg.Origin {
			return errors.New("the successor must be another log, with an origin of its own")
		}
		fields = append(fields, proof.Field{Key: "successor", Value: successor})
	}
	return s.administer(ctx, func(b *batch) error {
		if len(b.summary.OpenHands) > 0 {
			return errors.New("hands are still open: pause, let the game servers close them, and see `cutcardd hands`")
		}
		if err := b.event("retire", fields...); err != nil {
			return err
		}
		b.summary.Retired = true
		return nil
	})
}

// Trouble says why no step can be taken now, or returns nil.
func (s *Sequencer) Trouble() error {
	if err := s.cfg.Token.Err(); err != nil {
		return fmt.Errorf("%s trouble: %w", partHSM, err)
	}
	view := s.View()
	if err := cmp.Or(view.idle(), s.role.current(view)); err != nil {
		return err
	}
	return s.Alive(maxWait)
}

// Alive returns an error if one batch has taken longer than limit.
func (s *Sequencer) Alive(limit time.Duration) error {
	if since := s.busy.Load(); since != nil && time.Since(*since) > limit {
		return fmt.Errorf("a batch has been stuck for %v: the store or the HSM is not answering",
			time.Since(*since).Round(time.Second))
	}
	return nil
}

// Ready says why a new hand would be refused now, or returns nil.
func (s *Sequencer) Ready() error {
	summary := &s.View().summary
	if summary.Retired {
		return errRetired
	}
	if halted := s.entropy.Halted(); halted != "" {
		return fmt.Errorf("entropy has failed: %s", halted)
	}
	return errors.Join(s.Trouble(), s.refusesHands(summary, s.cfg.Store.Free))
}

// A Status is what an operator may see. It holds no seed.
type Status struct {
	state.Summary
	Checkpoint string
	Queued     int
	OldestOpen time.Duration
	Free       uint64
	Clock      clock.Reading
	Entropy    []entropy.SourceStatus
	Halted     string // why the sources are refusing seeds
}

// Status describes the appliance. It is complete but for what an error names.
func (s *Sequencer) Status() (Status, error) {
	view := s.View()
	status := Status{
		Summary: view.summary, Checkpoint: view.Checkpoint, Clock: s.clock.Read(view.summary.Time),
		Entropy: s.entropy.Status(), Halted: s.entropy.Halted(),
	}
	s.mu.Lock()
	for _, steps := range s.queued {
		status.Queued += steps
	}
	s.mu.Unlock()
	since, errOldest := s.cfg.Store.OldestOpen()
	if since != 0 {
		status.OldestOpen = max(status.Clock.Time.Sub(time.UnixMilli(since)), 0)
	}
	free, errFree := s.cfg.Store.Free()
	status.Free = free
	return status, cmp.Or(errOldest, errFree)
}
