package appliance

import (
	"crypto/x509"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
)

// Expiry returns when the first of the certificates in a file expires.
func Expiry(path string) (time.Time, error) {
	certificates, err := attestation.ReadCertificates(path)
	if err != nil {
		return time.Time{}, err
	}
	byExpiry := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
	return slices.MinFunc(certificates, byExpiry).NotAfter, nil
}

var expiryMetric = prometheus.NewDesc("cutcard_certificate_expiry_time_seconds",
	"Unix time at which the first of a client's certificates expires; 0 if one is unreadable.", []string{"client"}, nil)

// An expiryCollector reads the files at each scrape, so that a renewal needs no reload.
type expiryCollector struct {
	settings *atomic.Pointer[settings]
}

func (expiryCollector) Describe(out chan<- *prometheus.Desc) { out <- expiryMetric }

func (c expiryCollector) Collect(out chan<- prometheus.Metric) {
	for _, client := range c.settings.Load().Clients {
		first := math.Inf(1)
		for _, path := range client.Certificates {
			expiry, err := Expiry(path)
			if err != nil {
				slog.Warn("cannot read a client's certificate", "client", client.Name, "cause", err)
				expiry = time.Unix(0, 0)
			}
			first = min(first, float64(expiry.Unix()))
		}
		out <- prometheus.MustNewConstMetric(expiryMetric, prometheus.GaugeValue, first, client.Name)
	}
}
