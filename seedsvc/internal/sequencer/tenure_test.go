package sequencer

import (
	"errors"
	"testing"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// quote logs a quote, during whose making meanwhile runs.
func (r *rig) quote(meanwhile func()) (since int64, err error) {
	err = r.LogQuote(r.t.Context(), func(from int64, _ string) ([]proof.Field, error) {
		since = from
		meanwhile()
		return nil, nil
	})
	return since, err
}

func TestAQuoteVouchesOnlyForThisProcess(t *testing.T) {
	r := newRig(t)
	r.onAppend.once(func(write func() error) error { return errors.Join(write(), errInjected) })
	if since := must.Get(r.quote(func() { r.take(commit("t", 1)) })); since != 1 {
		t.Errorf("after a write of its own that was stored despite an error, it vouches from %d", since)
	}

	r.onAppend.once(func(func() error) error {
		other := r.config()
		other.Store = r.data
		return errors.Join(must.Get(Open(other, nil)).Close(), errInjected)
	})
	if _, err := r.quote(func() { r.take(deal("t", 1)) }); !errors.Is(err, ErrNoTenure) {
		t.Errorf("a quote from before another process wrote gave %v", err)
	}
	if since := must.Get(r.quote(func() {})); since != 7 {
		t.Errorf("after another process wrote, it vouches from %d", since)
	}
	r.wantEvents("init", "start", "recover", "quote", "start", "stop", "recover", "quote")
}

func TestNoQuoteLooksLikeAReplayOrFollowsRetirement(t *testing.T) {
	r := newRig(t)
	if _, err := r.quote(func() { must.Get(r.quote(func() {})) }); err == nil {
		t.Error("two quotes cover one checkpoint")
	}
	if _, err := r.quote(func() { must.Do(r.Retire(t.Context(), "")) }); !errors.Is(err, ErrNoTenure) {
		t.Errorf("a quote that met the retirement gave %v", err)
	}
	r.wantEvents("init", "start", "quote", "retire")
}
