package state

import (
	"errors"

	"github.com/cutcard/cutcard/shuffle"
)

// A Seed is a server seed that may not be public. It cannot be printed or
// marshalled, so a search for Expose finds every use of one.
type Seed struct {
	hidden **shuffle.Seed // fmt follows one pointer, even in an unexported field, but never two
}

// Hide wraps a seed.
func Hide(seed shuffle.Seed) Seed { return Seed{new(&seed)} }

// Expose returns the seed itself.
func (s Seed) Expose() shuffle.Seed { return **s.hidden }

// MarshalText always fails.
func (Seed) MarshalText() ([]byte, error) { return nil, errors.New("a server seed is secret") }
