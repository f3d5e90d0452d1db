package show

import (
	"io"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	unanchored cli.Exit = 4

	timeLayout = "2006-01-02 15:04:05.000 UTC"
)

// Judged is what `cutcard verify` reports of a hand of either version.
type Judged struct {
	Verdict     proof.Verdict  `json:"verdict"`
	Problem     string         `json:"problem,omitempty"`
	Origin      string         `json:"origin,omitempty"`
	Development bool           `json:"development"`
	Table       string         `json:"table,omitempty"`
	Number      uint64         `json:"hand,omitzero"`
	Outcome     *proof.Outcome `json:"outcome"` // null without a proven reveal or close
	Reason      string         `json:"reason,omitempty"`
	Records     []Logged       `json:"records,omitempty"`
	YourSeat    *int           `json:"your_seat,omitzero"`
	Checks      []proof.Check  `json:"checks"`

	Notes  *evidence.Notes  `json:"notes,omitzero"`
	Anchor *chain.Judgement `json:"anchor,omitzero"` // if the user asked for it

	cardless bool // the file opens no card
}

// Logged is when and where one step of a hand was logged.
type Logged struct {
	Step    string        `json:"step"`
	Time    time.Time     `json:"time"`
	Index   int64         `json:"index"`
	Context *shuffle.Hash `json:"context,omitzero"`
}

// A Report is a Hand or a FaceDownHand.
type Report interface {
	Print(io.Writer)
	Exit() error
}

// NewReport describes a case, and the judgement of its anchor if there is one.
func NewReport(c *evidence.Case, anchor *chain.Judgement) Report {
	if c.FaceDown != nil {
		return NewFaceDownHand(c, anchor)
	}
	return newHand(c, anchor)
}

func newJudged(c *evidence.Case, origin string, anchor *chain.Judgement) Judged {
	j := Judged{Origin: origin, Development: development(origin), YourSeat: c.Seat, Notes: c.Notes, Anchor: anchor}
	j.Verdict, j.Problem, j.Checks = c.Verdict()
	return j
}

func (j *Judged) addRecord(name string, step *proof.Step, index int64) {
	j.Records = append(j.Records, Logged{name, step.Time, index, step.Context})
}

func (j Judged) differs() bool { return j.Notes != nil && len(j.Notes.Differences) > 0 }

// Exit ends `cutcard verify`. An anchor that was asked for and not found has a
// code of its own, so that it neither passes nor speaks against the hand.
func (j Judged) Exit() error {
	if j.differs() {
		return cli.Invalid
	}
	sound := j.Verdict == proof.Valid || j.Verdict == proof.Open
	if sound && j.Anchor != nil && j.Anchor.Verdict != proof.Valid {
		return unanchored
	}
	return Exit(j.Verdict)
}

// printHead leads with any difference from the player's notes, and then names the hand.
func (j Judged) printHead(w io.Writer) {
	if j.differs() {
		line(w, "THE PLAYER'S NOTES SAY THAT THIS HAND WENT WRONG. Nobody signed them: they are the player's word.\n")
		printPoints(w, j.Notes.Differences)
	}
	if len(j.Records) > 0 {
		line(w, "Hand %d of table %s, in the log %s", j.Number, j.Table, j.Origin)
	}
}

func (j Judged) printChecks(w io.Writer) {
	for _, r := range j.Records {
		line(w, "  %-7s  %s, log entry %d", r.Step, r.Time.Format(timeLayout), r.Index)
		if r.Context != nil {
			line(w, "           context %s", r.Context)
		}
	}
	if len(j.Records) > 0 {
		line(w, "")
	}
	marks := map[proof.Verdict]string{proof.Valid: "ok", proof.Undecided: "??", proof.Invalid: "FAIL"}
	for _, check := range j.Checks {
		line(w, "  %-4s  %s", marks[check.Verdict], check.Name)
	}
	line(w, "")
}

// printVerdict ends a report. ending is the step that an open hand lacks.
func (j Judged) printVerdict(w io.Writer, ending string) {
	if j.Notes != nil && len(j.Notes.Warnings) > 0 {
		line(w, "The player's notes have warnings. These are the player's word, and accuse nobody:\n")
		printPoints(w, j.Notes.Warnings)
	} else if j.Notes != nil && !j.differs() {
		line(w, "The player's notes agree with the records.")
	}
	if j.Anchor != nil {
		printJudgement(w, *j.Anchor)
	}
	if j.Development {
		line(w, developmentWarning)
	}
	switch {
	case j.Verdict == proof.Invalid:
		line(w, "INVALID: %s", j.Problem)
	case j.differs() && j.Verdict == proof.Undecided:
		line(w, "DISPUTED by the player's notes; see the top. The records alone are undecided: %s", j.Problem)
	case j.differs():
		line(w, "DISPUTED by the player's notes; see the top. The records alone are %s.", j.Verdict)
	case j.Verdict == proof.Open:
		line(w, "OPEN: sound so far, but not yet %s. Check it again once the hand is over.", ending)
	case j.Verdict != proof.Valid:
		line(w, "UNDECIDED (neither a pass nor an accusation): %s", j.Problem)
	case *j.Outcome == proof.Played && j.cardless:
		line(w, "VALID: played. These are the records alone, so no card was checked.")
	case *j.Outcome == proof.Played:
		line(w, "VALID: played. Compare these cards with those that you were shown.")
	default:
		line(w, "VALID: %s (%s).", *j.Outcome, j.Reason)
	}
}

func printPoints(w io.Writer, points []evidence.Point) {
	for _, point := range points {
		line(w, "  notes:    %s", oneLine(point.Says))
		if point.Records != "" {
			line(w, "  records:  %s", oneLine(point.Records))
		}
		line(w, "")
	}
}
