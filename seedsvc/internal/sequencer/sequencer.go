// Package sequencer puts the steps of all hands into one order, and enforces the
// release rule. It knows no game. One goroutine takes whatever is queued (queue.go),
// applies it as a batch (batch.go), and makes that durable (release.go). Only then
// does anything that follows from the batch leave, as an answer or as a read (read.go).
package sequencer

import (
	"crypto"
	"errors"
	"log/slog"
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
	maxQueuedSteps = 32 << 10 // for each client
	maxWait        = 8 * time.Second
	upkeepInterval = 250 * time.Millisecond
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
	Box     string      // names this appliance to that other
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
	MinPruneAge  time.Duration
	YieldTime    time.Duration // for which a box whose HSM or mark failed leaves the lease to another
}

// A Sequencer is safe for concurrent use.
type Sequencer struct {
	cfg     Config
	key     logKey
	sealer  *state.Sealer
	entropy *entropy.Mixer
	clock   *clock.Clock
	role    role

	// Only the sequencer's goroutine uses these.
	summary  state.Summary
	stored   store.Head
	tree     *tree.Tree
	rows     *currentRows
	rowCheck rowCheck
	loads    int              // how often they were read from the store
	unlogged []entropy.Change // changes whose events are not yet safe
	tenure   tenure

	identity atomic.Pointer[[]proof.Field] // of a start or takeover event
	released atomic.Pointer[View]
	busy     atomic.Pointer[time.Time] // since when it has been inside a batch
	wake     chan struct{}
	began    chan struct{} // see Began
	done     chan struct{}

	pruning  sync.Mutex
	outgrown sync.Once // warns of a checkpoint in Seen

	mu      sync.Mutex
	queue   []*request
	queued  map[string]int // steps, by client
	closing bool
}

// Open checks the store against the token and the mark, logs a start event with
// the given fields, and begins to take requests. If the lease is another's, it
// stands by instead, and logs the fields when it takes over.
func Open(cfg Config, start []proof.Field) (*Sequencer, error) {
	s, err := newSequencer(cfg)
	if err != nil {
		return nil, err
	}
	if err := s.start(start); err != nil {
		return nil, err
	}
	go s.run()
	return s, nil
}

func (s *Sequencer) start(identity []proof.Field) error {
	s.identity.Store(&identity)
	if err := s.role.check(); err != nil {
		return err
	}
	s.clock = clock.New(s.cfg.Clock, s.cfg.MaxClockLeap, s.summary.Time, s.summary.ClockLeapt)
	sources := s.cfg.Entropy
	sources.Halted, sources.OnChange = s.summary.EntropyHalted, s.nudge
	s.entropy = entropy.Start(sources)
	if err := s.role.begin(); err != nil && !errors.Is(err, store.ErrStandby) {
		s.entropy.Close()
		return err
	}
	return nil
}

func newSequencer(cfg Config) (s *Sequencer, err error) {
	s = &Sequencer{cfg: cfg, wake: make(chan struct{}, 1), done: make(chan struct{}), queued: map[string]int{}}
	s.began = make(chan struct{}, 1)
	if s.role = (alone{s}); cfg.Lease != nil {
		s.role = &paired{Sequencer: s}
	}
	if s.key, err = newLogKey(cfg.Origin, cfg.Token); err != nil {
		return nil, err
	}
	s.sealer, err = state.NewSealer(s.key.vkey, cfg.Token.DeriveKey)
	s.rows = &currentRows{store: cfg.Store, sealer: s.sealer, idleToo: cfg.Lease != nil}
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
	err := s.View().idle()
	if err == nil {
		err = s.logEvent("stop")
	}
	if err == nil {
		err = s.persist(s.newBatch()) // stores the last checkpoint, for export and handover
	}
	if s.StandingBy() {
		return nil
	}
	return err
}

func (s *Sequencer) run() {
	defer close(s.done)
	upkeep := time.NewTimer(upkeepInterval) // no timer gathers a batch
	s.nudge()
	for {
		select {
		case <-s.wake:
			s.busy.Store(new(time.Now()))
		case <-upkeep.C:
			s.busy.Store(new(time.Now()))
			s.role.tend()
			upkeep.Reset(upkeepInterval)
		}
		requests, closing := s.take()
		s.serve(requests)
		s.checkMoreRows()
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
			r.results, r.err = nil, wire.Retry(err)
		}
		close(r.done)
	}
}

func (s *Sequencer) sequence(requests []*request) error {
	if err := s.View().idle(); err != nil {
		return err
	}
	b := s.newBatch()
	if err := b.loadTables(requests); err != nil {
		return s.failed(partStore, err)
	}
	for _, r := range requests {
		if r.act != nil {
			r.err = r.act(b)
		}
		for i, step := range r.steps {
			r.results[i] = b.apply(r.client, step)
		}
	}
	if b.noteSurroundings(); len(b.records) == 0 && !b.forced {
		return s.role.current(s.View()) // only repeats and refusals, of what is already released
	}
	return s.persist(b)
}
