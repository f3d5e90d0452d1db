package sequencer

import (
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

// A Client takes steps.
type Client struct {
	Name  string
	Reads *semaphore.Weighted // bounds how many of its repeats are in the store at once
	Cores *semaphore.Weighted // bounds how many of its steps are being prepared at once
}

// A Result is what became of a step: an answer and the log that proves it, or else a refusal.
type Result struct {
	hand.Answer
	Log    hand.Log
	Repeat bool
	Err    error

	past *located // the hand that a repeat is answered from
}

// A request is some steps of hands, or else one act of administration.
type request struct {
	client string
	steps  []hand.Step
	act    func(*batch) error

	results []Result
	view    *View
	err     error
	done    chan struct{}
}

// Do takes steps in order, each succeeding or failing alone. It returns once all that they say is released.
func (s *Sequencer) Do(ctx context.Context, client Client, steps ...hand.Step) []Result {
	r := &request{client: client.Name, steps: steps, results: make([]Result, len(steps))}
	err := s.prepare(ctx, client, steps)
	if err == nil {
		err = s.submit(ctx, r)
	}
	if err != nil {
		return slices.Repeat([]Result{{Err: err}}, len(steps))
	}
	log := &reader{Sequencer: s, view: r.view}
	for i, step := range steps {
		result := &r.results[i]
		if result.Log = log; result.past != nil {
			result.Answer, result.Err = log.repeat(ctx, client, step, result.past)
			result.Repeat, result.past = true, nil
		}
		if result.Err != nil {
			result.Answer = hand.Answer{}
		}
	}
	return r.results
}

func (s *Sequencer) prepare(ctx context.Context, client Client, steps []hand.Step) error {
	for _, step := range steps {
		if preparer, ok := step.(hand.Preparer); ok {
			if err := client.Cores.Acquire(ctx, 1); err != nil {
				return wire.Retry(err)
			}
			preparer.Prepare(s.drawSeed)
			client.Cores.Release(1)
		}
	}
	return nil
}

func (s *Sequencer) submit(ctx context.Context, r *request) error {
	if err := s.Trouble(); err != nil {
		return wire.Retry(err)
	}
	r.done = make(chan struct{})
	if err := s.enqueue(r); err != nil {
		return err
	}
	if err := await(ctx, r.done); err != nil {
		s.withdraw(r)
		return err
	}
	return r.err
}

// withdraw drops a request that nobody waits for, since its client's quota no
// longer counts it. One that is already in a batch goes ahead.
func (s *Sequencer) withdraw(r *request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.queue, r); i >= 0 {
		s.queue = slices.Delete(s.queue, i, i+1)
		s.queued[r.client] -= r.weight()
	}
}

func (r *request) weight() int { return max(len(r.steps), 1) }

func (s *Sequencer) enqueue(r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return wire.Retry(errors.New("the appliance is stopping"))
	}
	if s.queued[r.client]+r.weight() > maxQueuedSteps {
		return wire.Overloaded.Errorf(
			"this client has %d steps waiting; send the request again once some are answered", s.queued[r.client])
	}
	s.queued[r.client] += r.weight()
	s.queue = append(s.queue, r)
	s.nudge()
	return nil
}

func (s *Sequencer) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Sequencer) take() (requests []*request, closing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.queue = s.queue, nil
	clear(s.queued)
	return requests, s.closing
}

func await(ctx context.Context, done <-chan struct{}) error {
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	select {
	case <-done:
		return nil
	case <-patience.C:
		return wire.Retry(errors.New("the store or the HSM is not answering"))
	case <-ctx.Done():
		return wire.Retry(ctx.Err())
	}
}
