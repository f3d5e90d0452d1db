package sequencer

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const bundleLength = proof.TileWidth

// Pruning says how far the log is pruned, and how far it could be now. Both are multiples of a bundle's length.
type Pruning struct {
	Pruned, Limit int64
	HeldBy        string // why the limit is short of the last full bundle
}

func (p *Pruning) holdAt(index int64, why string, args ...any) {
	if index = max(index-index%bundleLength, p.Pruned); index < p.Limit {
		p.Limit, p.HeldBy = index, fmt.Sprintf(why, args...)
	}
}

// Prunable changes nothing.
func (s *Sequencer) Prunable() (Pruning, error) { return s.prunable(s.View()) }

func (s *Sequencer) prunable(view *View) (p Pruning, err error) {
	if err := cmp.Or(view.idle(), s.role.current(view)); err != nil {
		return p, err
	}
	if view.summary.Retired {
		return p, errors.New("a retired log cannot record a pruning; archive all of it, and then delete its store")
	}
	p.Pruned, p.Limit = view.summary.Pruned, view.tree.Size()-view.tree.Size()%bundleLength
	young, err := s.firstYoungBundle(view)
	if err != nil {
		return p, err
	}
	p.holdAt(young, "the minimum age of %v", s.cfg.MinPruneAge)
	marks, err := s.otherMarks()
	for _, follower := range []struct {
		kind    string
		reached map[string]int64
	}{{"publisher", view.summary.Copies}, {"standby", marks}} {
		for _, name := range slices.Sorted(maps.Keys(follower.reached)) {
			p.holdAt(follower.reached[name], "the %s %[2]q; if it has gone for good, run `cutcardd forget %[2]q`",
				follower.kind, name)
		}
	}
	return p, err
}

// firstYoungBundle finds where the first bundle with a record under the minimum age begins. The
// clock is the log's own, which does not follow a leap until an operator confirms it.
func (s *Sequencer) firstYoungBundle(view *View) (index int64, err error) {
	oldest, first := s.clock.Read(view.summary.Time).Time.Add(-s.cfg.MinPruneAge), view.summary.Pruned
	old := sort.Search(int((view.tree.Size()-first)/bundleLength), func(n int) bool {
		logged, failure := view.timeOf(first + int64(n+1)*bundleLength - 1)
		err = cmp.Or(err, failure)
		return logged.After(oldest)
	})
	return first + int64(old)*bundleLength, err
}

// timeOf reads a record's second line, which is its time whatever its kind.
func (v *View) timeOf(index int64) (time.Time, error) {
	texts, err := v.tree.Records(index, index+1)
	if err != nil {
		return time.Time{}, err
	}
	_, rest, _ := bytes.Cut(texts[0], []byte("\ntime "))
	stamp, _, _ := bytes.Cut(rest, []byte("\n"))
	return time.Parse(time.RFC3339, string(stamp))
}

// otherMarks says how far the other boxes have come. Each needs the tile at its mark, to start again.
func (s *Sequencer) otherMarks() (map[string]int64, error) {
	if s.cfg.Lease == nil {
		return nil, nil
	}
	marks, err := s.cfg.Lease.Marks()
	delete(marks, s.cfg.Box)
	return marks, err
}

// Extent returns the released log's size, and its minimum index.
func (s *Sequencer) Extent() (size, pruned int64, err error) {
	view := s.View()
	if err := s.role.current(view); err != nil {
		return 0, 0, wire.Retry(err)
	}
	return view.summary.Size, view.summary.Pruned, nil
}

// NoteCopy keeps pruning from passing size, until the client notes another or is forgotten.
func (s *Sequencer) NoteCopy(ctx context.Context, client string, size int64) error {
	size -= size % bundleLength
	if noted, known := s.View().summary.Copies[client]; known && noted == size {
		return nil
	}
	return s.submit(ctx, &request{client: client, act: func(b *batch) error {
		copies := map[string]int64{}
		maps.Copy(copies, b.summary.Copies) // released views share the old one
		copies[client] = size
		b.summary.Copies, b.forced = copies, true
		return nil
	}})
}

// Forget stops waiting for a publisher or a standby, until it is heard from again.
func (s *Sequencer) Forget(ctx context.Context, name string) error {
	marks, err := s.otherMarks()
	if err != nil {
		return err
	}
	if _, standby := marks[name]; standby {
		return s.cfg.Lease.ForgetMark(name)
	}
	return s.administer(ctx, func(b *batch) error {
		if _, known := b.summary.Copies[name]; !known {
			names := slices.AppendSeq(slices.Sorted(maps.Keys(b.summary.Copies)), maps.Keys(marks))
			return fmt.Errorf("pruning waits for nothing called %.200q; it waits for %q", name, names)
		}
		b.summary.Copies, b.forced = maps.Clone(b.summary.Copies), true
		delete(b.summary.Copies, name)
		return nil
	})
}
