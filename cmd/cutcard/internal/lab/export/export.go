// Package export writes out a table's closed hands for an auditor, or a few hands for a support desk.
package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Selection is a table's hands from one time up to, but not including, another.
// A hand's time is its deal's, or its reveal's or close's if it was never dealt.
type Selection struct {
	Table    string
	From, To *time.Time // nil leaves that end open
}

// A Summary says what was exported.
type Summary struct {
	Origin string
	Hands  int
	Open   []uint64 // the table's hands that have not closed yet, and were left out

	FaceDown  bool // the table is
	Sealed    int  // dealt hands that were exported without their cards
	whySealed string
	usedIndex bool
}

// Print writes the summary for a person.
func (s Summary) Print(w io.Writer) {
	fmt.Fprintf(w, "Hands exported from %s: %d.\n", s.Origin, s.Hands)
	if s.Hands == 0 {
		fmt.Fprintln(w, "Check the times, and the table's name, which is case-sensitive.")
	}
	if s.Sealed > 0 {
		fmt.Fprintf(w, "%d face-down hands were exported without any card: %s.\n", s.Sealed, s.whySealed)
	}
	for _, hand := range s.Open {
		fmt.Fprintf(w, "Hand %d is still open, and was left out.\n", hand)
	}
	if len(s.Open) > 0 && s.usedIndex {
		fmt.Fprintln(w, "The archive's index, which nobody signs, could have hidden a close. "+
			"To be sure that a hand is open, use find --no-index.")
	}
	if strings.HasPrefix(s.Origin, proof.DevelopmentPrefix) {
		fmt.Fprintln(w, "Note:", hands.DevelopmentNote)
	}
}

// Select reads a selection as it is typed.
func Select(table, from, to string) (s Selection, err error) {
	s.Table = table
	s.From, s.To, err = Span(from, to)
	return s, cmp.Or(err, proof.CheckTable(table))
}

// Span reads two times as they are typed. Either may be empty.
func Span(fromText, toText string) (from, to *time.Time, err error) {
	if from, err = parseTime(fromText); err != nil {
		return nil, nil, err
	}
	if to, err = parseTime(toText); err != nil {
		return nil, nil, err
	}
	if from != nil && to != nil && !from.Before(*to) {
		return nil, nil, errors.New("--to must be later than --from: " +
			"the span stops short of it, so for one whole day give the next date")
	}
	return from, to, nil
}

// A time of day without a zone is refused, not guessed.
func parseTime(text string) (*time.Time, error) {
	if text == "" {
		return nil, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, text); err == nil {
			return &t, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not a time: give a UTC date such as 2026-12-25, "+
		"or a time with its zone such as 2026-12-25T17:00:00Z", text)
}

func (s Selection) holds(step proof.Step) bool {
	return step.Table == s.Table &&
		(s.From == nil || !step.Time.Before(*s.From)) && (s.To == nil || step.Time.Before(*s.To))
}

// each audits the whole log if there is no span. Otherwise it reads the span, and checks each of its hands.
func (s Selection) each(
	log *hands.Log, writeFaceUp func(proof.Hand) error, writeFaceDown func(hands.FaceDown) error,
) (Summary, error) {
	summary := Summary{Origin: log.Checkpoint.Origin, whySealed: log.WhySealed()}
	faceUp := func(hand proof.Hand) error {
		if hand.Reveal == nil {
			summary.Open = append(summary.Open, hand.Commit.Hand)
			return nil
		}
		timed := hand.Reveal.Step
		if hand.Deal != nil {
			timed = hand.Deal.Step
		}
		if !s.holds(timed) {
			return nil
		}
		summary.Hands++
		return writeFaceUp(hand)
	}
	faceDown := func(hand hands.FaceDown) error {
		if summary.FaceDown = true; hand.Close == nil {
			summary.Open = append(summary.Open, hand.Commit.Hand)
			return nil
		}
		if !s.holds(*hand.Steps[1].Step) { // the deal, or else the close
			return nil
		}
		if summary.Hands++; hand.Sealed() {
			summary.Sealed++
		}
		return writeFaceDown(hand)
	}
	if s.From != nil || s.To != nil {
		err := log.Search(hands.Query{Table: s.Table, From: s.From, To: s.To, Whole: true}, faceUp, faceDown)
		summary.usedIndex = log.UsedIndex
		return summary, err
	}
	audit, err := log.Each(faceUp, faceDown)
	if err != nil {
		return Summary{}, err
	}
	i := slices.IndexFunc(audit.Tables, func(t proof.TableReport) bool { return t.Table == s.Table })
	if i < 0 {
		return Summary{}, fmt.Errorf("the log has no table %s; names are case-sensitive, "+
			"and 'cutcard audit' lists them", s.Table)
	}
	summary.Open = audit.Tables[i].OpenHands
	summary.FaceDown = slices.ContainsFunc(audit.FaceDown,
		func(t proof.FaceDownTable) bool { return t.Table == s.Table })
	return summary, nil
}
