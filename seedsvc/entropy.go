package seedsvc

import (
	"io"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/entropy"
	"github.com/cutcard/cutcard/shuffle"
)

// Entropy says what is mixed into the OS's fresh draw for each seed.
type Entropy struct {
	TPM         io.Reader // nil for none
	TPMRequired bool      // its failure stops new commitments

	Refresh time.Duration // between reads of the TPM: a minute
	MaxAge  time.Duration // of its bytes: 5 minutes
}

func (e Entropy) config() entropy.Config {
	mode := entropy.Off
	if e.TPMRequired {
		mode = entropy.Required
	} else if e.TPM != nil {
		mode = entropy.Optional
	}
	return entropy.Config{TPM: e.TPM, Mode: mode, Refresh: e.Refresh, MaxAge: e.MaxAge}
}

// A Sampler draws seeds as a Service does, but for no hand. It is for test labs.
type Sampler struct{ mixer *entropy.Mixer }

// NewSampler runs the sources' start-up tests.
func NewSampler(e Entropy) *Sampler { return &Sampler{entropy.Start(e.config())} }

// Seed returns a fresh seed, unless a source that it needs has failed.
func (s *Sampler) Seed() (shuffle.Seed, error) { return s.mixer.Seed() }

// Sources describes the OS source and the TPM.
func (s *Sampler) Sources() []Source { return sources(s.mixer.Status()) }

// Close stops reading the TPM.
func (s *Sampler) Close() { s.mixer.Close() }

// A Source is the health of an entropy source.
type Source struct {
	Name           string  `json:"name"`  // os or tpm
	State          string  `json:"state"` // ok, off, degraded or failed
	Cause          string  `json:"cause,omitempty"`
	Failures       uint64  `json:"failures"`
	LatencySeconds float64 `json:"latency_seconds"` // of its last draw
	AgeSeconds     float64 `json:"age_seconds"`     // since its last good draw
}

func sources(all []entropy.SourceStatus) (list []Source) {
	for _, s := range all {
		list = append(list, Source{s.Name, s.State, s.Cause, s.Failures, s.Latency.Seconds(), s.Age.Seconds()})
	}
	return list
}
