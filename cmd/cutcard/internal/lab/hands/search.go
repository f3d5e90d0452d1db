package hands

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/index"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Query picks the hands that have a record in a span of time: one with the Ref or the Context, or else any record
// at the Table but a commit, which may come long before its hand is played.
type Query struct {
	Table, Ref, Context string
	From, To            *time.Time // nil leaves that end open

	// Whole reads all of the span, which proves that none of its hands is left out. NoIndex also does without an
	// index in looking for their other records.
	Whole, NoIndex bool
}

// A search reads parts of a log, and checks each against the checkpoint.
type search struct {
	*Log
	proven   *logsource.Proven
	faceUp   func(proof.Hand) error
	faceDown func(FaceDown) error
	noIndex  bool
}

// A hit is entry i of a bundle.
type hit struct {
	bundle logsource.Bundle
	i      int
}

func (h hit) index() int64           { return h.bundle.First() + int64(h.i) }
func (h hit) line(key string) string { return string(logsource.Line(h.bundle.Entries[h.i], key)) }

// A scan is the records from lo up to hi that have one line.
type scan struct {
	key, value string
	lo, hi     int64
	backward   bool
	whole      bool
	width      int         // reads at once
	reached    func(int64) // is told how far it has come, unless nil
}

// Search visits the hands that q picks, open ones too. It reads only the span, and the other records of those hands.
// Each hand is proved and checked as its hand file would be, but the log is not audited.
func (l *Log) Search(q Query, faceUp func(proof.Hand) error, faceDown func(FaceDown) error) error {
	head, err := logsource.OpenHead(l.Trust, l.Signed)
	if err != nil {
		return err
	}
	if !head.Witnessed {
		return errors.New("the checkpoint's cosignatures do not meet the trust file's quorum; " +
			"the game socket and its archive have none, so read them with a trust file that says 'quorum none'")
	}
	s := &search{Log: l, proven: logsource.NewProven(l.Source.Read, head), faceUp: faceUp, faceDown: faceDown}
	if err = s.run(q); errors.Is(err, logsource.ErrArchived) {
		return fmt.Errorf("%w; search the archive, or give a later --from", err)
	}
	return err
}

func (s *search) run(q Query) error {
	s.noIndex = q.NoIndex
	span := scan{key: index.Table, value: q.Table, hi: s.Checkpoint.Size, whole: q.Whole, width: s.Source.Width()}
	var ends errgroup.Group
	for end, at := range map[*int64]*time.Time{&span.lo: q.From, &span.hi: q.To} {
		if at != nil {
			ends.Go(func() (err error) {
				*end, err = s.proven.Before(*at)
				return err
			})
		}
	}
	if err := ends.Wait(); err != nil {
		return err
	}
	bar := show.NewBar("records")
	defer bar.End()
	span.reached = func(index int64) { bar.Tell(min(index, span.hi)-span.lo, span.hi-span.lo) }
	switch {
	case q.Ref != "":
		span.key, span.value = index.Ref, q.Ref
	case q.Context != "":
		span.key, span.value = index.Context, q.Context
	default:
		return s.walk(span, false)
	}
	found := map[[2]string]bool{}
	for hit, err := range s.records(span) {
		if err != nil {
			return err
		}
		table := hit.line("table")
		hand := [2]string{table, hit.line("hand")}
		if found[hand] || table == "" || q.Table != "" && table != q.Table {
			continue
		}
		found[hand] = true
		one := scan{key: index.Table, value: table, lo: hit.index(), hi: hit.index() + 1, width: 1}
		if err := s.walk(one, true); err != nil {
			return err
		}
	}
	return nil
}

// records yields the hits of a scan, in its direction.
func (s *search) records(c scan) iter.Seq2[hit, error] {
	return func(yield func(hit, error) bool) {
		for bundle, err := range s.bundles(c) {
			if err != nil {
				yield(hit{}, err)
				return
			}
			for i := range bundle.Entries {
				if c.backward {
					i = len(bundle.Entries) - 1 - i
				}
				h := hit{bundle, i}
				matches := string(logsource.Line(bundle.Entries[i], c.key)) == c.value
				if matches && c.lo <= h.index() && h.index() < c.hi && !yield(h, nil) {
					return
				}
			}
			if c.reached != nil {
				c.reached(bundle.First() + proof.TileWidth)
			}
		}
	}
}

// bundles yields those that may have a hit.
func (s *search) bundles(c scan) iter.Seq2[logsource.Bundle, error] {
	return func(yield func(logsource.Bundle, error) bool) {
		if c.lo >= c.hi {
			return
		}
		first, last := c.lo/proof.TileWidth, (c.hi-1)/proof.TileWidth
		chunks := last/index.ChunkBundles - first/index.ChunkBundles + 1
		for part, err := range logsource.Ahead(chunks, c.width, func(i int64) (candidates, error) {
			if c.backward {
				i = chunks - 1 - i
			}
			start := (first/index.ChunkBundles + i) * index.ChunkBundles
			return s.candidates(c, max(first, start), min(last, start+index.ChunkBundles-1))
		}) {
			if err != nil {
				yield(logsource.Bundle{}, err)
				return
			}
			s.UsedIndex = s.UsedIndex || part.skipped
			read := func(i int64) (logsource.Bundle, error) { return s.proven.Bundle(part.bundles[i]) }
			for bundle, err := range logsource.Ahead(int64(len(part.bundles)), c.width, read) {
				if !yield(bundle, err) {
					return
				}
			}
			if c.reached != nil {
				c.reached((part.last + 1) * proof.TileWidth)
			}
		}
	}
}

type candidates struct {
	bundles []int64
	last    int64
	skipped bool
}

// candidates narrows down the bundles first to last, which are of one chunk.
func (s *search) candidates(c scan, first, last int64) (candidates, error) {
	part, chunk := candidates{last: last}, first/index.ChunkBundles
	for n := first; n <= last; n++ {
		part.bundles = append(part.bundles, n)
	}
	full := (chunk+1)*index.ChunkBundles*proof.TileWidth <= s.Checkpoint.Size
	if full && !c.whole && !s.noIndex && first < last {
		listed, indexed, err := index.Lookup(s.Source.Read, s.Checkpoint.Origin, chunk, c.key, c.value)
		if err != nil {
			return part, err
		}
		if indexed {
			part.bundles = slices.DeleteFunc(listed, func(n int64) bool { return n < first || n > last })
			part.skipped = int64(len(part.bundles)) <= last-first
		}
	}
	if c.backward {
		slices.Reverse(part.bundles)
	}
	return part, nil
}
