package api

import (
	"testing"
	"time"
)

func TestRepeatsAreEarnedByTimeAndByDeals(t *testing.T) {
	var debt repeatDebt
	now := time.Unix(1, 0)
	want := func(repeats int) {
		t.Helper()
		got := 0
		for debt.allow(true, 1, 100, now) {
			got++
		}
		if got != repeats {
			t.Errorf("%d repeats, want %d", got, repeats)
		}
	}
	want(100)
	debt.allow(false, 1, 100, now)
	want(repeatsPerDeal)
	now = now.Add(time.Second)
	want(repeatsPerSecond)
	now = now.Add(time.Hour)
	want(100)
}
