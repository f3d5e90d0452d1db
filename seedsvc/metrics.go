package seedsvc

import (
	"fmt"
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/seedsvc/internal/entropy"
)

// register gives the caller's registry all of the service's metrics as one collector, which Shutdown takes back.
func (s *Service) register(own *prometheus.Registry, callers prometheus.Registerer) error {
	if callers == nil {
		return nil
	}
	own.MustRegister(statusCollector{s})
	if err := callers.Register(own); err != nil {
		return fmt.Errorf("seedsvc: Config.Metrics may be in use by another open service; "+
			"give each its own labels with prometheus.WrapRegistererWith: %w", err)
	}
	s.metrics, s.registeredWith = own, callers
	return nil
}

func (s *Service) unregister() {
	if s.registeredWith != nil {
		s.registeredWith.Unregister(s.metrics)
	}
}

// A statusCollector turns the status into gauges, at each scrape.
type statusCollector struct{ service *Service }

// Describe uses a status that has every gauge.
func (c statusCollector) Describe(out chan<- *prometheus.Desc) {
	whole := Status{OpenHands: map[string]int{"": 0}, Entropy: []Source{{}}}
	c.each(whole, func(m prometheus.Metric) { out <- m.Desc() })
}

func (c statusCollector) Collect(out chan<- prometheus.Metric) {
	c.each(c.service.Status(), func(m prometheus.Metric) { out <- m })
}

func (c statusCollector) each(s Status, yield func(prometheus.Metric)) {
	send := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		names := slices.Sorted(maps.Keys(labels))
		values := make([]string, len(names))
		for i, name := range names {
			values[i] = labels[name]
		}
		desc := prometheus.NewDesc("cutcard_"+name, help, names, nil)
		yield(prometheus.MustNewConstMetric(desc, kind, value, values...))
	}
	gauge := func(name, help string, value float64) { send(prometheus.GaugeValue, name, help, value, nil) }
	gauge("ready", "1 if a new hand would be accepted.", oneIf(s.Ready))
	gauge("standby", "1 if this appliance is waiting for another's lease.", oneIf(s.Standby))
	gauge("paused", "1 if an operator has paused new commitments.", oneIf(s.Paused))
	gauge("retired", "1 if the log has ended.", oneIf(s.Retired))
	gauge("hsm_up", "1 if the HSM is answering.", oneIf(s.HSMError == ""))
	gauge("quote_failing", "1 if the latest TPM quote could not be logged.", oneIf(s.QuoteError != ""))
	gauge("entropy_halted", "1 if an entropy failure awaits an operator, even if the source has mended.",
		oneIf(s.EntropyHalted != ""))
	gauge("log_size", "Records under the latest checkpoint.", float64(s.Size))
	gauge("log_pruned", "Records that have been pruned: the log's minimum index.", float64(s.Pruned))
	gauge("queue_depth", "Steps waiting for the next batch.", float64(s.QueuedSteps))
	gauge("oldest_open_hand_age_seconds", "Time since the oldest open hand was committed.", s.OldestOpenSeconds)
	if !s.Postgres {
		gauge("disk_free_bytes", "Free space for the store.", float64(s.FreeBytes))
		gauge("disk_reserve_bytes", "Free space below which commitments are refused.", float64(c.service.reserve))
	}
	gauge("clock_behind_seconds", "How far the clock is behind the log's latest record.", s.ClockBehindSeconds)
	gauge("clock_leap_seconds", "How far the clock has leapt ahead, unconfirmed.", s.ClockLeapSeconds)
	for _, client := range c.service.api.Clients() {
		s.OpenHands[client.Name] += 0
	}
	for client, hands := range s.OpenHands {
		send(prometheus.GaugeValue, "open_hands", "Hands that are not yet closed.", float64(hands),
			prometheus.Labels{"client": client})
	}
	for _, source := range s.Entropy {
		for _, state := range []string{entropy.StateOK, entropy.StateOff, entropy.StateDegraded, entropy.StateFailed} {
			send(prometheus.GaugeValue, "entropy_state", "1 for the state that a source is in.",
				oneIf(source.State == state), prometheus.Labels{"source": source.Name, "state": state})
		}
		if source.State == entropy.StateOff {
			continue
		}
		named := prometheus.Labels{"source": source.Name}
		send(prometheus.CounterValue, "entropy_failures_total", "Failed reads and health tests.",
			float64(source.Failures), named)
		send(prometheus.GaugeValue, "entropy_latency_seconds", "Time that the last draw took.",
			source.LatencySeconds, named)
		send(prometheus.GaugeValue, "entropy_age_seconds", "Time since the last good draw.", source.AgeSeconds, named)
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
