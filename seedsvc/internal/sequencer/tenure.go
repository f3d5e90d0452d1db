package sequencer

import (
	"context"
	"errors"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A tenure is a run of records that this process alone has sequenced. A quote vouches for no more than that.
type tenure struct {
	since     int64     // its first record; 0, which is always init, for no tenure
	told      bool      // through Began
	attempted tlog.Hash // the root of the latest write, which may have been stored despite an error
	quoted    int64     // the size of the log with its latest quote
}

// ErrNoTenure means that there is nothing to quote: another appliance leads, or the log is retired.
var ErrNoTenure = errors.New("this process is not sequencing")

// Began is ready after a start or a takeover.
func (s *Sequencer) Began() <-chan struct{} { return s.began }

func (s *Sequencer) tellOfTenure() {
	if s.tenure.told {
		return
	}
	s.tenure.told = true
	select {
	case s.began <- struct{}{}:
	default:
	}
}

// LogQuote logs the fields that quote makes for the tenure and its latest checkpoint. Dealing goes on meanwhile.
func (s *Sequencer) LogQuote(
	ctx context.Context, quote func(since int64, checkpoint string) ([]proof.Field, error),
) error {
	view := s.View()
	if view.mode == standingBy || view.since == 0 || view.summary.Retired {
		return ErrNoTenure
	}
	fields, err := quote(view.since, view.Checkpoint)
	if err != nil {
		return err
	}
	return s.administer(ctx, func(b *batch) error {
		if b.summary.Retired || s.tenure.since != view.since {
			return ErrNoTenure
		}
		if view.summary.Size < s.tenure.quoted { // an audit would take it for a replay
			return errors.New("the quote's checkpoint does not hold the quote before it")
		}
		s.tenure.quoted = b.summary.Size + int64(len(b.records)) + 1
		return b.event("quote", fields...)
	})
}
