package sequencer

import (
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestWhatStopsNewHandsLetsOpenOnesFinish(t *testing.T) {
	for name, c := range map[string]struct {
		stop, mend func(*rig)
		events     []string
	}{
		"pause": {
			func(r *rig) { must.Do(r.SetPaused(r.t.Context(), true)) },
			func(r *rig) { must.Do(r.SetPaused(r.t.Context(), false)) },
			[]string{"init", "start", "pause", "start", "resume"},
		},
		"a full disk": {
			func(r *rig) { r.diskFull.Store(true) },
			func(r *rig) { r.diskFull.Store(false) },
			[]string{"init", "start", "start"},
		},
		"a stuck OS source": {
			func(r *rig) {
				r.osStuck.Store(true)
				r.wantRefusal(commit("t", 2), wire.Unavailable)
				if r.ClearEntropy(r.t.Context()) == nil {
					r.t.Error("cleared while it still fails")
				}
				r.osStuck.Store(false)
			},
			func(r *rig) { must.Do(r.ClearEntropy(r.t.Context())) },
			[]string{"init", "start", "entropy", "start", "entropy"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.take(commit("t", 1))
			c.stop(r)
			r.restart()
			if r.wantRefusal(commit("t", 2), wire.Unavailable); r.Ready() == nil {
				t.Error("it says that it is ready")
			}
			r.take(commit("t", 1), deal("t", 1), reveal("t", 1))
			c.mend(r)
			must.Do(r.Ready())
			r.take(commit("t", 2))
			r.wantEvents(c.events...)
		})
	}
}

func TestTheClock(t *testing.T) {
	r := newRig(t)
	n := uint64(0)
	wantTime := func(want time.Time) {
		t.Helper()
		n++
		if got := r.take(commit("t", n), deal("t", n), reveal("t", n)).Record.(*proof.Reveal).Time; !got.Equal(want) {
			t.Fatalf("hand %d is at %v, want %v", n, got, want)
		}
	}
	start := time.Unix(0, r.wall.Load())
	r.pass(24 * time.Hour) // real time is no leap
	r.wall.Add(int64(30 * time.Second))
	now := start.Add(24*time.Hour + 30*time.Second)
	wantTime(now)

	r.wall.Add(int64(-time.Hour))
	if wantTime(now); must.Get(r.Status()).Clock.Behind != time.Hour {
		t.Errorf("the clock reads %+v", must.Get(r.Status()).Clock)
	}
	r.restart()
	wantTime(now)
	r.wall.Add(int64(time.Hour)) // being put right is no leap
	wantTime(now)

	const decade = 10 * 365 * 24 * time.Hour
	r.wall.Add(int64(decade))
	r.pass(time.Second)
	if wantTime(now.Add(time.Second)); must.Get(r.Status()).Clock.Leap != decade {
		t.Errorf("the clock reads %+v", must.Get(r.Status()).Clock)
	}
	r.restart() // is no confirmation
	wantTime(now.Add(time.Second))
	must.Do(r.ConfirmClock(t.Context()))
	wantTime(now.Add(time.Second + decade))
	r.wantEvents("init", "start", "start", "clock", "start", "clock")
}

func TestVoidWaitsFromTheLastStep(t *testing.T) {
	r := newRig(t)
	r.take(commit("t", 1))
	r.pass(2 * time.Hour)
	r.take(deal("t", 1))
	r.pass(59 * time.Minute)
	if _, err := r.void("t", 1); err == nil {
		t.Fatal("a hand in play was voided")
	}
	r.pass(time.Minute)
	if outcome, err := r.void("t", 1); outcome != proof.Voided {
		t.Fatal(outcome, err)
	}
	r.wantRefusal(reveal("t", 1), wire.Conflict)
}

func TestRetirementIsTheLastRecord(t *testing.T) {
	r := newRig(t)
	r.take(commit("t", 1), deal("t", 1))
	if r.Retire(t.Context(), "") == nil {
		t.Fatal("retired with a hand open")
	}
	r.take(reveal("t", 1))
	if r.Retire(t.Context(), "nonsense") == nil || r.Retire(t.Context(), r.VKey()) == nil {
		t.Fatal("retired without a proper successor")
	}
	must.Do(r.Retire(t.Context(), ""))
	r.wall.Add(int64(time.Hour)) // would be an event
	r.restart()
	r.wantRefusal(commit("t", 2), wire.OutOfOrder)
	if r.SetPaused(t.Context(), true) == nil || r.Retire(t.Context(), "") == nil {
		t.Error("a retired log took an event")
	}
	r.take(deal("t", 1))
	r.wantEvents("init", "start", "retire")
}
