package seedsvc_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestOneRegistryServesOneServiceAfterAnother(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	series := func() (n int) {
		for _, family := range must.Get(registry.Gather()) {
			if slices.Contains([]string{"cutcard_log_size", "cutcard_open_hands", "cutcard_batch_records"}, family.GetName()) {
				n += len(family.Metric)
			}
		}
		return n
	}
	b := newBox(t, func(c *seedsvc.Config) { c.Metrics = registry })
	other := newBox(t)
	other.stop()
	other.cfg.Metrics = registry
	if _, err := seedsvc.Open(other.cfg); err == nil || !strings.Contains(err.Error(), "another open service") {
		t.Errorf("two services share a registry: %v", err)
	}
	if series() != 3 {
		t.Errorf("%d series beside a refused service", series())
	}
	if b.stop(); series() != 0 {
		t.Errorf("%d series of a closed service", series())
	}
	if other.start(); series() != 3 {
		t.Errorf("%d series of the second service", series())
	}
}
