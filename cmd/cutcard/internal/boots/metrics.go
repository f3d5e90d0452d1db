package boots

import (
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// Metrics shows Prometheus a follower's latest look. Before the first it shows nothing.
type Metrics struct{ handler atomic.Pointer[http.Handler] }

// Set replaces all the metrics at once. Without an audit of quotes, r is nil.
func (m *Metrics) Set(log proof.Report, r *Report) {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, value int64, hands ...string) {
		labels := prometheus.Labels{"origin": log.Origin}
		for _, state := range hands {
			labels["state"] = state
		}
		opts := prometheus.GaugeOpts{Name: "cutcard_audit_" + name, Help: help, ConstLabels: labels}
		registry.MustRegister(prometheus.NewGaugeFunc(opts, func() float64 { return float64(value) }))
	}
	defer m.handler.Store(new(promhttp.HandlerFor(registry, promhttp.HandlerOpts{})))
	gauge("valid", "1 if the log's verdict is valid.", oneIf(log.Verdict == proof.Valid))
	gauge("records", "Records audited.", log.Size)
	gauge("retired", "1 if the log has ended.", oneIf(log.Retired))
	if r == nil {
		return
	}
	gauge("attestation_passed", "1 if no boot of the log has failed attestation.", oneIf(r.Passed))
	for state, hands := range map[string]int64{
		"attested": r.Hands.Attested, "doubted": r.Hands.Doubted,
		"unattested": r.Hands.Unattested, "awaiting": r.Hands.Awaiting,
	} {
		gauge("hands", "Hands dealt, by what the quotes say of them.", hands, state)
	}
	var failures, quotedAt, measured int64
	for _, boot := range r.Boots {
		if failures += int64(len(boot.Failures)); boot.Quotes > 0 {
			quotedAt, measured = boot.QuotedAt.Unix(), oneIf(boot.Worth.Image != "")
		}
	}
	gauge("attestation_failures", "Failures that the report lists.", failures)
	gauge("last_quote_time_seconds", "Unix time of the latest quote that passed, or 0.", quotedAt)
	gauge("measured_image", "1 if that quote was of a measured image.", measured)
}

func (m *Metrics) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if handler := m.handler.Load(); handler != nil {
		(*handler).ServeHTTP(w, r)
	}
}

func oneIf(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
