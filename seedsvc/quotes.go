package seedsvc

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	quoteRetry    = 10 * time.Second
	quotePatience = 10 * time.Second // of a start, a stop or a retirement, none of which a TPM may hold up for good
)

// Quotes puts a TPM's quotes into the log: at a start or takeover, at an interval, after a reload, and before a stop
// or a retirement. One that fails shows in the status, and stops no hand.
type Quotes struct {
	Every time.Duration // zero for no quotes
	// Make returns the event's fields. This process has sequenced every record from since up to the checkpoint.
	Make func(reason, vkey string, since int64, checkpoint string) ([]proof.Field, error)
}

type quoter struct {
	Quotes
	sequencer *sequencer.Sequencer
	logger    *slog.Logger
	failures  prometheus.Counter
	stop      context.CancelFunc
	failure   atomic.Pointer[string] // of the latest attempt

	mu    sync.Mutex // each quote's checkpoint must hold the quote before it
	since int64      // the tenure of the latest attempt
}

// startQuoter waits for the first quote, so that a crash cannot leave hands before it.
func startQuoter(quotes Quotes, log *sequencer.Sequencer, parts sequencer.Config) *quoter {
	ctx, stop := context.WithCancel(context.Background())
	q := &quoter{Quotes: quotes, sequencer: log, stop: stop}
	q.logger, q.failures = parts.Logger, parts.Metrics.QuoteFailures
	q.failure.Store(new(""))
	if q.Every == 0 {
		return q
	}
	select {
	case <-log.Began():
		q.await("start")
	default:
	}
	go q.run(ctx)
	return q
}

func (q *quoter) run(ctx context.Context) {
	for {
		pause := q.Every
		if *q.failure.Load() != "" {
			pause = min(pause, quoteRetry)
		}
		select {
		case <-ctx.Done():
			return
		case <-q.sequencer.Began():
		case <-time.After(pause):
		}
		q.quote("interval")
	}
}

// await makes a quote, and waits a while for it.
func (q *quoter) await(reason string) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		q.quote(reason)
	}()
	select {
	case <-done:
	case <-time.After(quotePatience):
	}
}

func (q *quoter) quote(reason string) {
	if q.Every == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	hung := time.AfterFunc(quotePatience, func() { q.note(errors.New("the TPM or the HSM is not answering")) })
	err := q.sequencer.LogQuote(context.Background(), func(since int64, checkpoint string) ([]proof.Field, error) {
		if since != q.since { // Only the first attempt is the start's. An audit must see that a retry was late.
			q.since, reason = since, "start"
		}
		return q.Make(reason, q.sequencer.VKey(), since, checkpoint)
	})
	hung.Stop()
	if errors.Is(err, sequencer.ErrNoTenure) {
		err = nil
	}
	q.note(err)
}

func (q *quoter) note(err error) {
	if before := *q.failure.Swap(new(text(err))); err != nil {
		q.failures.Inc()
		q.logger.Error("a quote could not be logged", "cause", err)
	} else if before != "" {
		q.logger.Info("quotes have stopped failing")
	}
}
