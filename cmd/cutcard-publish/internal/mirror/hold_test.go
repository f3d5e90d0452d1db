package mirror

import (
	"fmt"
	"testing"
	"time"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestAHoldRunsOnBothClocks(t *testing.T) {
	const hold = 24 * time.Hour
	seen := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	for _, skew := range []time.Duration{-1000 * time.Hour, 0, 5 * time.Hour} {
		s, log, m := openWith(t, 20, Hold{hold}, func(i int64) []byte {
			return fmt.Appendf(nil, "cutcard/v1 reveal\ntime %s\ntable t\nhand %d\noutcome played\nserver-seed %064x\n"+
				"prev-seed %064x\n", seen.Add(skew).Format("2006-01-02T15:04:05.000Z"), i+1, i+1, i)
		})
		want := func(after time.Duration, released int64) {
			t.Helper()
			if err := m.Release(seen.Add(after)); err != nil || m.Sizes().Released != released {
				t.Fatalf("with a skew of %v, after %v: %+v, %v", skew, after, m.Sizes(), err)
			}
		}
		s.shown.Store(10)
		must.Get(m.Follow(log))
		want(0, 0)
		late := max(skew, 0)
		if ahead := must.Get(m.ClockAhead(seen)); ahead != late {
			t.Errorf("a skew of %v shows as %v", skew, ahead)
		}
		s.shown.Store(20)
		must.Get(m.Follow(log))
		want(10*time.Hour, 0)

		m = reopen(t, m) // which starts no hold again
		want(hold+late-1, 0)
		want(hold+late, 10)
		want(hold+10*time.Hour-1, 10)
		want(hold+10*time.Hour, 20)
	}
}
