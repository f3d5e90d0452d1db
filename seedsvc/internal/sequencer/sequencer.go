// Package sequencer puts the steps of all hands into one order, and enforces
// the release rule. One goroutine takes whatever is queued, applies it as a
// batch (batch.go), and passes the commit point (commit.go). Only then does
// anything that follows from the batch leave, as a reply or as a read (read.go).
package sequencer

import (
	"context"
	"crypto"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/entropy"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/metrics"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	maxQueuedOps  = 32 << 10 // for each client
	maxWait       = 8 * time.Second
	retryInterval = 250 * time.Millisecond
)

// A Token holds the log's Ed25519 key. Its calls return in bounded time.
type Token interface {
	crypto.Signer
	DeriveKey(purpose string) ([32]byte, error)
	Err() error // nil while it is healthy; never blocks
}

// A Marker keeps the mark. Set returns nil only once m is on stable storage.
type Marker interface {
	Get() mark.Mark
	Set(m mark.Mark) error
}

// Config is a sequencer's parts and limits. The caller closes the parts.
type Config struct {
	Origin  string
	Token   Token
	Store   store.Store
	Lease   store.Lease // nil unless another appliance may share the store
	Mark    Marker
	Entropy entropy.Config
	Clock   clock.Source
	Logger  *slog.Logger
	Metrics *metrics.Metrics

	// Seen holds signed checkpoints from elsewhere, which the store must extend.
	Seen []string

	Reserve      uint64 // free bytes below which commitments are refused
	MaxOpenHands int    // for each client
	MaxClockLeap time.Duration
	MinVoidAge   time.Duration
	YieldTime    time.Duration // for which a box whose HSM or mark failed leaves the lease to another
}

// A Sequencer is safe for concurrent use.
type Sequencer struct {
	cfg     Config
	key     logKey
	sealer  *state.Sealer
	entropy *entropy.Mixer
	clock   *clock.Clock

	// Only the sequencer's goroutine uses these.
	head     state.Head
	stored   store.Head
	tree     *tree.Tree
	pinned   *pinnedStore     // which is cfg.Store
	loads    int              // how often they were read from the store
	unlogged []entropy.Change // changes whose events are not yet safe

	// These are for a shared store: see standby.go.
	announced bool                          // the log says that this appliance leads
	yielded   time.Time                     // when it last gave up the lease for a fault of its own
	identity  atomic.Pointer[[]proof.Field] // of a start or takeover event

	released atomic.Pointer[View]
	busy     atomic.Pointer[time.Time] // since when it has been inside a batch
	wake     chan struct{}
	done     chan struct{}

	mu      sync.Mutex
	queue   []*request
	queued  map[string]int // ops, by client
	closing bool
}

// A request is some steps of hands, or else one act of administration.
type request struct {
	client string
	ops    []Op
	act    func(*batch) error

	results []Result
	view    *View
	err     error
	done    chan struct{}
}

// Open checks the store against the token and the mark, logs a start event with
// the given fields, and begins to take requests. If the lease is another's, it
// stands by instead, and logs the fields when it takes over.
func Open(cfg Config, start []proof.Field) (*Sequencer, error) {
	s, err := newSequencer(cfg)
	if err != nil {
		return nil, err
	}
	check, begin := s.load, func() error { return s.logEvent("start", start...) }
	if s.identity.Store(&start); cfg.Lease != nil {
		check, begin = s.follow, s.lead
	}
	if err := check(); err != nil {
		return nil, err
	}
	s.clock = clock.New(cfg.Clock, cfg.MaxClockLeap, s.head.Time, s.head.ClockLeapt)
	cfg.Entropy.Halted, cfg.Entropy.OnChange = s.head.EntropyHalted, s.nudge
	s.entropy = entropy.Start(cfg.Entropy)
	if err := begin(); err != nil && !errors.Is(err, store.ErrStandby) {
		s.entropy.Close()
		return nil, err
	}
	go s.run()
	return s, nil
}

func newSequencer(cfg Config) (s *Sequencer, err error) {
	s = &Sequencer{cfg: cfg, wake: make(chan struct{}, 1), done: make(chan struct{}), queued: map[string]int{}}
	s.pinned = &pinnedStore{Store: cfg.Store, idleToo: cfg.Lease != nil}
	s.cfg.Store = s.pinned
	if s.key, err = newLogKey(cfg.Origin, cfg.Token); err != nil {
		return nil, err
	}
	s.sealer, err = state.NewSealer(s.key.vkey, cfg.Token.DeriveKey)
	return s, err
}

// Close finishes what was accepted, and logs a stop event.
func (s *Sequencer) Close() error {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	s.nudge()
	<-s.done
	defer s.entropy.Close()
	if err := s.logStop(); !errors.Is(err, store.ErrStandby) {
		return err
	}
	return nil
}

func (s *Sequencer) logStop() error {
	if trouble := s.View().trouble; trouble != nil {
		return trouble
	}
	if err := s.logEvent("stop"); err != nil {
		return err
	}
	return s.commit(s.newBatch()) // stores the last checkpoint, for export and handover
}

// Do takes steps in order, each succeeding or failing alone. The view proves
// their records.
func (s *Sequencer) Do(ctx context.Context, client string, ops []Op) ([]Result, *View, error) {
	r := &request{client: client, ops: ops}
	if err := s.submit(ctx, r); err != nil {
		return nil, nil, err
	}
	return r.results, r.view, nil
}

func (s *Sequencer) submit(ctx context.Context, r *request) error {
	if err := s.Trouble(); err != nil {
		return unavailable(err)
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

func (r *request) weight() int { return max(len(r.ops), 1) }

func (s *Sequencer) enqueue(r *request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing {
		return unavailable(errors.New("the appliance is stopping"))
	}
	if s.queued[r.client]+r.weight() > maxQueuedOps {
		return wire.Overloaded.Errorf("this client has %d steps waiting; send the request again once some are answered", s.queued[r.client])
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

func (s *Sequencer) run() {
	defer close(s.done)
	var retry <-chan time.Time // runs only for trouble or a lease: no timer gathers a batch
	for {
		if retry == nil && (s.View().trouble != nil || s.cfg.Lease != nil) {
			retry = time.After(retryInterval)
		}
		select {
		case <-s.wake:
			s.busy.Store(new(time.Now()))
		case <-retry:
			s.busy.Store(new(time.Now()))
			retry = nil
			if s.cfg.Lease != nil {
				s.tend()
			} else {
				s.recover()
			}
		}
		requests, closing := s.take()
		s.serve(requests)
		s.busy.Store(nil)
		if closing {
			return
		}
	}
}

// serve answers requests, all with one batch.
func (s *Sequencer) serve(requests []*request) {
	err := s.sequence(requests)
	for _, r := range requests {
		// Even a refusal follows from the batch, so none of its answers survives a failure.
		if r.view = s.View(); err != nil {
			r.results, r.err = nil, unavailable(err)
		}
		close(r.done)
	}
}

func (s *Sequencer) sequence(requests []*request) error {
	if trouble := s.View().trouble; trouble != nil {
		return trouble
	}
	b := s.newBatch()
	if err := b.loadTables(requests); err != nil {
		return s.failed("store", err)
	}
	for _, r := range requests {
		if r.act != nil {
			r.err = r.act(b)
		}
		r.results = make([]Result, len(r.ops))
		for i := range r.ops {
			r.results[i] = b.apply(r.client, &r.ops[i])
		}
	}
	if b.noteSurroundings(); len(b.records) == 0 && !b.forced {
		return nil // only repeats and refusals, of what is already released
	}
	return s.commit(b)
}

func await(ctx context.Context, done <-chan struct{}) error {
	patience := time.NewTimer(maxWait)
	defer patience.Stop()
	select {
	case <-done:
		return nil
	case <-patience.C:
		return unavailable(errors.New("the store or the HSM is not answering"))
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

func unavailable(cause error) *wire.Error {
	return wire.Unavailable.Errorf("%v; send the same request again", cause)
}
