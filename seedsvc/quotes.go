package seedsvc

import (
	"context"
	"errors"
	"log/slog"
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

// A quoter makes one quote at a time, since each one's checkpoint must hold the one before.
type quoter struct {
	Quotes
	sequencer *sequencer.Sequencer
	logger    *slog.Logger
	failures  prometheus.Counter
	asks      chan ask
	stopped   <-chan struct{}
	stop      context.CancelFunc
	failure   atomic.Pointer[string] // of the latest attempt
	since     int64                  // the tenure of the latest attempt
}

type ask struct {
	reason string
	done   chan struct{}
}

// startQuoter waits for the first quote, so that a crash cannot leave hands before it.
func startQuoter(quotes Quotes, log *sequencer.Sequencer, parts sequencer.Config) *quoter {
	ctx, stop := context.WithCancel(context.Background())
	q := &quoter{Quotes: quotes, sequencer: log, asks: make(chan ask, 1), stopped: ctx.Done(), stop: stop}
	q.logger, q.failures = parts.Logger, parts.Metrics.QuoteFailures
	q.failure.Store(new(""))
	if q.Every == 0 {
		stop()
		return q
	}
	select {
	case <-log.Began():
		defer q.await("start")
	default: // a standby
	}
	go q.run(ctx)
	return q
}

func (q *quoter) run(ctx context.Context) {
	for next := (ask{}); next.reason != "stop" && ctx.Err() == nil; close(next.done) {
		pause := q.Every
		if *q.failure.Load() != "" {
			pause = min(pause, quoteRetry)
		}
		next = ask{"interval", make(chan struct{})}
		select {
		case <-ctx.Done():
			return
		case next = <-q.asks:
		case <-q.sequencer.Began():
		case <-time.After(pause):
		}
		q.quote(next.reason)
	}
}

// request asks for a quote, unless one is already asked for.
func (q *quoter) request(reason string) {
	select {
	case q.asks <- ask{reason, make(chan struct{})}:
	default:
	}
}

// await asks for a quote, and waits a while for it.
func (q *quoter) await(reason string) {
	done, patience := make(chan struct{}), time.After(quotePatience)
	for asks := q.asks; ; asks = nil {
		select {
		case asks <- ask{reason, done}:
			continue
		case <-done:
		case <-patience:
		case <-q.stopped:
		}
		return
	}
}

func (q *quoter) quote(reason string) {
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
