// Package clock chooses the times of records. They never decrease, so one wrong
// time far in the future would stay in the log for good.
package clock

import (
	"sync"
	"time"
)

// A Source reads the wall clock, and a clock that nobody can set.
type Source func() (wall time.Time, steady time.Duration)

var started = time.Now()

// System is the machine's Source.
func System() (time.Time, time.Duration) {
	now := time.Now()
	return now.Round(0), now.Sub(started)
}

// A Clock follows the wall clock, except over a leap forwards. It is safe for
// concurrent use.
type Clock struct {
	source  Source
	maxLeap time.Duration

	mu    sync.Mutex
	epoch time.Time // the believed wall time at which the steady clock read zero
}

// A Reading is the time for the next record, and why it is not the wall clock's.
type Reading struct {
	Time   time.Time
	Behind time.Duration // how far the wall clock is behind the log
	Leap   time.Duration // how far it has leapt ahead, unconfirmed
}

// New starts a clock for a log whose last record is from latest. It believes the
// wall clock, as it cannot know how long the box was off, unless that was
// already in doubt.
func New(source Source, maxLeap time.Duration, latest time.Time, doubted bool) *Clock {
	wall, steady := source()
	if doubted || wall.Before(latest) {
		wall = latest
	}
	return &Clock{source: source, maxLeap: maxLeap, epoch: wall.Add(-steady)}
}

// Read returns the time for a record that follows one from latest.
func (c *Clock) Read(latest time.Time) (r Reading) {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, steady := c.source()
	expected := c.epoch.Add(steady)
	if ahead := wall.Sub(expected); ahead > c.maxLeap {
		wall, r.Leap = expected, ahead
	} else if ahead > 0 {
		c.epoch = wall.Add(-steady)
	}
	if r.Time = wall.Truncate(time.Millisecond); r.Time.Before(latest) {
		r.Time, r.Behind = latest, latest.Sub(r.Time)
	}
	return r
}

// Confirm is the operator's word that the wall clock is right.
func (c *Clock) Confirm() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, steady := c.source()
	c.epoch = wall.Add(-steady)
}
