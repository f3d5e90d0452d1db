package mirror

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Hold is how long reveals are kept from the public.
type Hold struct{ time.Duration }

// Forever is the hold that never ends.
var Forever = Hold{math.MaxInt64}

// UnmarshalText reads "none", "forever" or a duration.
func (h *Hold) UnmarshalText(text []byte) error {
	switch duration, err := time.ParseDuration(string(text)); {
	case string(text) == "none":
		*h = Hold{}
	case string(text) == "forever":
		*h = Forever
	case err == nil && duration > 0:
		*h = Hold{duration}
	default:
		return fmt.Errorf(`%.32q is not "none", "forever" or a duration such as "24h"`, text)
	}
	return nil
}

func (h Hold) over(since, now time.Time) bool { return h != Forever && now.Sub(since) >= h.Duration }

// slack is how far apart sightings are, and so the most that they add to a hold.
func (h Hold) slack() time.Duration { return min(h.Duration/100, time.Minute) }

// Release lets out what has been held long enough by now.
//
// Reveals are released strictly in the log's order. Each shows the seed of the
// hand before it too, so one that overtook another would give that one away.
func (m *Mirror) Release(now time.Time) error {
	if s := m.state.Load(); m.hold != (Hold{}) && s.Copied > m.noted.size && now.Sub(m.noted.at) >= m.hold.slack() {
		if err := m.index.note(sighting{s.Copied, now}, s.Released); err != nil {
			return err
		}
		m.noted = sighting{s.Copied, now}
	}
	for {
		next, c := *m.state.Load(), m.change()
		start, limit := next.Released, min(next.Copied, next.Released+chunkBundles*proof.TileWidth)
		end, err := m.firstHeld(start, limit, next.Copied, now)
		if err != nil || end <= start {
			return err
		}
		if err := c.releaseBundles(start, end); err != nil {
			return err
		}
		next.Released = end
		if err := m.advance(c, next, nil); err != nil || end < limit {
			return err
		}
	}
}

// firstHeld returns the first entry from start that must still be held, or else limit.
func (m *Mirror) firstHeld(start, limit, size int64, now time.Time) (int64, error) {
	if m.hold == (Hold{}) || start >= limit {
		return limit, nil
	}
	var seen sighting
	for n := start / proof.TileWidth; n*proof.TileWidth < limit; n++ {
		texts, err := m.bundle(n, size)
		if err != nil {
			return 0, err
		}
		for i := max(start, n*proof.TileWidth); i < min(limit, (n+1)*proof.TileWidth); i++ {
			e := readEntry(i, texts[i%proof.TileWidth])
			if !e.mayShowSeed() {
				continue
			}
			if i >= seen.size {
				if seen, err = m.index.sightingOf(i); err != nil {
					return 0, err
				}
			}
			// The hold must be over by both clocks, so that neither, being behind, can cut it short.
			if i < seen.size && m.hold.over(seen.at, now) && m.hold.over(e.time, now) {
				continue
			}
			if i == m.stoppedAt {
				return i, nil
			}
			// With a new index, what is out already must not stop the rest.
			if out, err := m.isOut(logsource.TileAt(proof.BundleLevel, n, size)); err != nil {
				return 0, err
			} else if out {
				break
			}
			m.stoppedAt = i
			return i, nil
		}
	}
	return limit, nil
}

// isOut reports whether a bundle is public. A yes ends a hold, so it takes the bundle itself, and not just any file.
func (m *Mirror) isOut(bundle tlog.Tile) (bool, error) {
	data, err := proof.TileReader(m.Public.Read).Tile(bundle)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		err = m.checkBundle(bundle, data)
	}
	return err == nil, err
}

// ClockAhead is how far the newest record's time is in the future, which is how much too long a hold will last.
func (m *Mirror) ClockAhead(now time.Time) (time.Duration, error) {
	size := m.state.Load().Copied
	if size == 0 {
		return 0, nil
	}
	texts, err := m.bundle((size-1)/proof.TileWidth, size)
	if err != nil {
		return 0, err
	}
	return max(0, readEntry(size-1, texts[len(texts)-1]).time.Sub(now)), nil
}

// releaseBundles releases each bundle, full or partial, whose last entry is one of start to end-1.
func (c *change) releaseBundles(start, end int64) error {
	first, last := start/proof.TileWidth, end/proof.TileWidth
	err := each(int(last-first), func(i int) error {
		return c.release(logsource.TileAt(proof.BundleLevel, first+int64(i), end))
	})
	if err != nil {
		return err
	}
	// Only the sizes that had a checkpoint have a partial bundle.
	partials, err := c.Held.List(proof.TilePath(logsource.TileAt(proof.BundleLevel, last, math.MaxInt64)) + ".p")
	for _, path := range partials {
		if partial, bad := proof.ParseTilePath(path); err == nil && bad == nil && endOf(partial) <= end {
			err = c.release(partial)
		}
	}
	return err
}
