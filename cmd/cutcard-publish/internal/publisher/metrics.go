package publisher

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"regexp"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/internal/journal"
)

const (
	prefix      = "cutcard_publish_"
	repeatAfter = time.Minute // a lasting failure is logged this often
)

// A monitor turns how things are going into metrics and log lines.
type monitor struct {
	logger   *slog.Logger
	registry *prometheus.Registry
	taskUp   *prometheus.GaugeVec
	witness  *prometheus.GaugeVec
	blocked  *prometheus.GaugeVec
	requests *prometheus.CounterVec

	mu       sync.Mutex
	failing  map[string]failure
	upToDate time.Time // when the public last had all that the appliance had
}

// A failure is the last one that was logged for a task or a witness.
type failure struct {
	cause string
	at    time.Time
}

func newMonitor(logger *slog.Logger) *monitor {
	registry, process := prometheus.NewRegistry(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	registry.MustRegister(collectors.NewGoCollector(), process)
	m := &monitor{logger: logger, registry: registry, failing: map[string]failure{}, upToDate: time.Now()}
	metrics := promauto.With(registry)
	labelled := func(name, help, label string) *prometheus.GaugeVec {
		return metrics.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + name, Help: help}, []string{label})
	}
	m.taskUp = labelled("task_up", "Whether the task's last try succeeded.", "task")
	m.witness = labelled("witness_up", "Whether the witness cosigned when it was last asked.", "witness")
	m.blocked = labelled("anchor_blocked", "Whether an anchor is waiting for this reason.", "reason")
	m.requests = metrics.NewCounterVec(
		prometheus.CounterOpts{Name: prefix + "requests_total", Help: "Public requests."}, []string{"code"})
	metrics.NewCounterFunc(
		prometheus.CounterOpts{Name: prefix + "log_lines_dropped_total", Help: "Lines lost to a stalled stderr."},
		func() float64 { return float64(journal.Dropped()) })
	m.gauge("lag_seconds", "Time since the public checkpoint was last the appliance's latest.", func() float64 {
		m.mu.Lock()
		defer m.mu.Unlock()
		return time.Since(m.upToDate).Seconds()
	})
	return m
}

func (m *monitor) gauge(name, help string, value func() float64) {
	m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: prefix + name, Help: help}, value))
}

func (m *monitor) watchMirror(replica *mirror.Mirror) {
	m.gauge("appliance_records", "Records in the largest checkpoint that is being copied.",
		func() float64 { return float64(replica.Sizes().Shown) })
	m.gauge("copied_records", "Records checked and stored.", func() float64 { return float64(replica.Sizes().Copied) })
	m.gauge("released_records", "Records before the first that is held back.",
		func() float64 { return float64(replica.Sizes().Released) })
	m.gauge("published_records", "Records under the public checkpoint.",
		func() float64 { return float64(replica.Published().Size) })
	m.gauge("clock_ahead_seconds", "How far the newest record's time is ahead of this clock.", func() float64 {
		ahead, err := replica.ClockAhead(time.Now())
		if err != nil {
			return math.NaN()
		}
		return ahead.Seconds()
	})
	m.gauge("forked", "Whether evidence of a fork is on disk.", func() float64 { return number(replica.Forked()) })
}

func (m *monitor) watchAnchors(anchorer *anchor.Anchorer) {
	m.gauge("anchored_records", "Records under the last confirmed anchor.", func() float64 {
		size, err := anchorer.Anchored()
		if err != nil {
			return math.NaN()
		}
		return float64(size)
	})
	m.gauge("balance_wei", "The account's balance.", anchorer.Balance)
	m.registry.MustRegister(prometheus.NewCounterFunc(
		prometheus.CounterOpts{Name: prefix + "anchors_undone_total", Help: "Anchors that a reorganisation took back."},
		func() float64 { return float64(anchorer.Undone()) }))
}

func (m *monitor) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 2})
}

func (m *monitor) wasUpToDate(at time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.upToDate = at
}

func (m *monitor) task(name string, err error) { m.note(m.taskUp, "task", name, err) }

func (m *monitor) witnessed(name string, err error) { m.note(m.witness, "witness", name, err) }

func (m *monitor) anchored(err error) {
	m.blocked.WithLabelValues("funds").Set(number(errors.Is(err, anchor.ErrFunds)))
	m.blocked.WithLabelValues("fee_cap").Set(number(errors.Is(err, anchor.ErrFeeCap)))
	m.task("anchor", err)
}

func (m *monitor) note(up *prometheus.GaugeVec, kind, name string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	up.WithLabelValues(name).Set(number(err == nil))
	m.mu.Lock()
	defer m.mu.Unlock()
	key := kind + " " + name
	switch logged, failing := m.failing[key]; {
	case err == nil && failing:
		delete(m.failing, key)
		m.logger.Info("working again", kind, name)
	case err != nil && (time.Since(logged.at) >= repeatAfter || causeOf(err) != logged.cause):
		m.failing[key] = failure{causeOf(err), time.Now()}
		m.logger.Error("failing", kind, name, "cause", err)
	}
}

var figures = regexp.MustCompile(`[0-9]+`)

// causeOf leaves out the sizes, fees and ports that change while a failure lasts.
func causeOf(err error) string { return figures.ReplaceAllString(err.Error(), "") }

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
