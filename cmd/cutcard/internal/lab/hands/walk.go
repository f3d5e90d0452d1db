package hands

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// The rest of a hand is usually near, so little is read ahead in looking for it.
const edgeWidth = 2

// A trail is the records of one hand that have been met, in order.
type trail struct {
	records []hit
	wanted  bool
}

// is reports whether the record's first line names one of the kinds, in either version.
func (h hit) is(kinds ...string) bool {
	first, _, _ := bytes.Cut(h.bundle.Entries[h.i], []byte("\n"))
	_, kind, _ := bytes.Cut(first, []byte(" "))
	return slices.Contains(kinds, string(kind))
}

// hand is 0 for a record that has no such number.
func (h hit) hand() uint64 {
	number, _ := proof.ParseHandNumber(h.line("hand"))
	return number
}

// walk visits the hands that have a record in the span of one table. It goes back for their earlier records, and on
// for their later ones.
func (s *search) walk(span scan, evenByCommit bool) error {
	open := map[uint64]*trail{} // by hand number
	var turn uint64             // the hand that the table must go on with, once that is known
	meet := func(record hit, inSpan bool) error {
		hand, closes := record.hand(), record.is("reveal", "close")
		if closes || record.is("deal", "draw") {
			if lost := overtaken(open, turn, hand); lost != 0 {
				return &AuditError{proof.Undecided, fmt.Sprintf("table %s, hand %d: its close was not found, "+
					"yet hand %d went on; search with find --no-index, or audit the log", span.value, lost, hand)}
			}
			if turn = hand; closes {
				turn++
			}
		}
		if open[hand] == nil && (!inSpan || record.is("event")) {
			return nil
		}
		t := cmp.Or(open[hand], &trail{})
		t.records, t.wanted = append(t.records, record), t.wanted || evenByCommit || !record.is("commit")
		if open[hand] = t; !closes {
			return nil
		}
		delete(open, hand)
		return s.finish(span, t.records)
	}
	for record, err := range s.records(span) {
		if err != nil {
			return err
		}
		if err := meet(record, true); err != nil {
			return err
		}
	}
	if maps.DeleteFunc(open, func(_ uint64, t *trail) bool { return !t.wanted }); len(open) == 0 {
		return nil
	}
	later := scan{key: span.key, value: span.value, lo: span.hi, hi: s.Checkpoint.Size, width: edgeWidth}
	for record, err := range s.records(later) {
		if err != nil {
			return err
		}
		if err := meet(record, false); err != nil || len(open) == 0 {
			return err
		}
	}
	for _, hand := range slices.Sorted(maps.Keys(open)) {
		if err := s.finish(span, open[hand].records); err != nil {
			return err
		}
	}
	return nil
}

// overtaken returns a hand that must have closed unseen for this one to be played, or 0. A table plays its hands in
// order, and skips no number.
func overtaken(open map[uint64]*trail, turn, played uint64) uint64 {
	for hand := range open {
		if hand < played {
			return hand
		}
	}
	if turn < played {
		return turn
	}
	return 0
}

// finish adds a hand's records from before the span, checks the hand, and visits it.
func (s *search) finish(span scan, records []hit) error {
	hand := records[0].hand()
	if !records[0].is("commit") {
		earlier := scan{key: span.key, value: span.value, hi: span.lo, backward: true, width: edgeWidth}
		for record, err := range s.records(earlier) {
			if err != nil {
				return err
			}
			if record.hand() == hand && !record.is("event") {
				if records = slices.Insert(records, 0, record); record.is("commit") {
					break
				}
			}
		}
	}
	receipts := make([]proof.Receipt, len(records))
	for i, record := range records {
		var err error
		if receipts[i], err = s.proven.Receipt(record.bundle, record.i); err != nil {
			return err
		}
	}
	visit, err := s.check(receipts)
	if err == nil {
		return visit()
	}
	// An index is not signed, and may have hidden one of the hand's records.
	problem := &AuditError{proof.Invalid, fmt.Sprintf("table %s, hand %d: %s", span.value, hand, err)}
	if s.UsedIndex || errors.Is(err, proof.ErrNewerVersion) {
		problem.Verdict = proof.Undecided
	}
	return problem
}

func (s *search) check(receipts []proof.Receipt) (visit func() error, err error) {
	if file := (proof.HandFile{Commit: &receipts[0]}); !file.IsFaceDown() {
		var hand proof.Hand
		for _, receipt := range receipts {
			if err := hand.Add(s.Trust, receipt); errors.Is(err, shuffle.ErrUnknownGame) {
				return nil, fmt.Errorf("it %w (%w)", proof.ErrNewerVersion, err)
			} else if err != nil {
				return nil, err
			}
		}
		return func() error { return s.faceUp(hand) }, nil
	}
	var hand FaceDown
	for _, receipt := range receipts {
		if _, err := hand.Add(s.Trust, receipt); err != nil {
			return nil, err
		}
	}
	if hand.Close != nil {
		hand = s.unseal(hand.FaceDownHand)
	}
	return func() error { return s.faceDown(hand) }, nil
}
