// Package metrics holds the appliance's counters and histograms. No label
// names a table, so their number does not grow with play.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics is what the sequencer and the game socket record as they work.
type Metrics struct {
	BatchRecords   prometheus.Histogram
	SignSeconds    prometheus.Histogram
	SyncSeconds    *prometheus.HistogramVec // by target: store or mark
	Failures       *prometheus.CounterVec   // by part: hsm, store or mark
	ClockClamped   prometheus.Counter
	QuoteFailures  prometheus.Counter
	Hands          *prometheus.CounterVec   // by client and outcome
	RequestSeconds *prometheus.HistogramVec // by route
	Refusals       *prometheus.CounterVec   // by client and code
}

// New registers the metrics with registry, which may be nil.
func New(registry prometheus.Registerer) *Metrics {
	auto := promauto.With(registry)
	seconds := func(name, help string) prometheus.HistogramOpts {
		buckets := prometheus.ExponentialBuckets(0.000125, 2, 17)
		return prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		BatchRecords: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "cutcard_batch_records", Help: "Records in each batch, which has one signature and one transaction.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 16),
		}),
		SignSeconds: auto.NewHistogram(seconds("cutcard_hsm_sign_seconds", "Time for the HSM to sign a checkpoint.")),
		SyncSeconds: auto.NewHistogramVec(
			seconds("cutcard_sync_seconds", "Time to write and sync a batch."), []string{"target"}),
		RequestSeconds: auto.NewHistogramVec(
			seconds("cutcard_request_seconds", "Time to answer a request on the game socket."), []string{"route"}),
		Failures: counter("cutcard_failures_total", "Signatures, reads and writes that failed.", "part"),
		ClockClamped: counter("cutcard_clock_clamped_total",
			"Batches whose time was held back from running backwards.").WithLabelValues(),
		QuoteFailures: counter("cutcard_quote_failures_total",
			"TPM quotes that could not be logged.").WithLabelValues(),
		Hands: counter("cutcard_hands_total", "Hands closed, by the client that committed them.", "client", "outcome"),
		Refusals: counter("cutcard_refusals_total",
			"Requests and ops that were answered with an error.", "client", "code"),
	}
	// process_start_time_seconds needs /proc/stat, which a unit's ProcSubset=pid hides.
	started := prometheus.GaugeOpts{Name: "cutcard_start_time_seconds", Help: "Unix time at which the log was opened."}
	auto.NewGauge(started).SetToCurrentTime()
	// A counter that appears only with its first failure would hide that failure from rate().
	for _, part := range []string{"hsm", "store", "mark"} {
		m.Failures.WithLabelValues(part)
	}
	m.Refusals.WithLabelValues("", "forbidden") // of peers that are not clients
	return m
}

// AddClient starts a client's counters at zero.
func (m *Metrics) AddClient(name string) {
	for _, outcome := range []string{"played", "voided", "unused"} {
		m.Hands.WithLabelValues(name, outcome)
	}
	for _, code := range []string{"forbidden", "conflict", "overloaded", "unavailable"} {
		m.Refusals.WithLabelValues(name, code)
	}
}
