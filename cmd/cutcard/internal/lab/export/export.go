// Package export writes out a table's closed hands for an auditor.
package export

import (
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
}

// Print writes the summary for a person.
func (s Summary) Print(w io.Writer) {
	fmt.Fprintf(w, "Hands exported from %s: %d.\n", s.Origin, s.Hands)
	if s.Sealed > 0 {
		fmt.Fprintf(w, "%d face-down hands were exported without any card: %s.\n", s.Sealed, s.whySealed)
	}
	for _, hand := range s.Open {
		fmt.Fprintf(w, "Hand %d is still open, and was left out.\n", hand)
	}
	if strings.HasPrefix(s.Origin, proof.DevelopmentPrefix) {
		fmt.Fprintln(w, "Note:", hands.DevelopmentNote)
	}
}

// Select reads a selection as it is typed. Either time may be empty.
func Select(table, from, to string) (s Selection, err error) {
	s.Table = table
	if s.From, err = parseTime(from); err != nil {
		return s, err
	}
	if s.To, err = parseTime(to); err != nil {
		return s, err
	}
	if s.From != nil && s.To != nil && !s.From.Before(*s.To) {
		return s, errors.New("--to must be later than --from: " +
			"the span stops short of it, so for one whole day give the next date")
	}
	return s, proof.CheckTable(table)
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

func (s Selection) each(
	log *hands.Log, writeFaceUp func(proof.Hand) error, writeFaceDown func(hands.FaceDown) error,
) (summary Summary, err error) {
	audit, err := log.Each(func(hand proof.Hand) error {
		timed := hand.Reveal.Step
		if hand.Deal != nil {
			timed = hand.Deal.Step
		}
		if !s.holds(timed) {
			return nil
		}
		summary.Hands++
		return writeFaceUp(hand)
	}, func(hand hands.FaceDown) error {
		if !s.holds(*hand.Steps[1].Step) { // the deal, or else the close
			return nil
		}
		if summary.Hands++; hand.Sealed() {
			summary.Sealed++
		}
		return writeFaceDown(hand)
	})
	if err != nil {
		return Summary{}, err
	}
	i := slices.IndexFunc(audit.Tables, func(t proof.TableReport) bool { return t.Table == s.Table })
	if i < 0 {
		return Summary{}, fmt.Errorf("the log has no table %s; names are case-sensitive, "+
			"and 'cutcard audit' lists them", s.Table)
	}
	summary.Origin, summary.Open, summary.whySealed = audit.Origin, audit.Tables[i].OpenHands, log.WhySealed()
	summary.FaceDown = slices.ContainsFunc(audit.FaceDown,
		func(t proof.FaceDownTable) bool { return t.Table == s.Table })
	return summary, nil
}
