package show

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/auditor"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// An Audit is what `cutcard audit` reports.
type Audit struct {
	auditor.Report
	Development bool `json:"development"`
}

// NewAudit describes a report.
func NewAudit(report auditor.Report) Audit { return Audit{report, development(report.Origin)} }

// Exit puts the log's verdict first: a quote counts only once it is known to be in the signed log.
func (a Audit) Exit() error {
	if a.Verdict == proof.Valid && a.Attestation != nil && !a.Attestation.Passed {
		return unattested
	}
	return Exit(a.Verdict)
}

// Print writes the report for a person.
func (a Audit) Print(w io.Writer) {
	if a.Origin != "" {
		line(w, "The log %s, %d records\n", a.Origin, a.Size)
		columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		line(columns, "table\tplayed\tvoided\tunused\topen\topen hands")
		for _, t := range a.Tables {
			line(columns, "%s\t%d\t%d\t%d\t%d\t%s", t.Table, t.Played, t.Voided, t.Unused, t.Open, words(t.OpenHands))
		}
		line(columns, "(all)\t%d\t%d\t%d\t%d\t", a.Total.Played, a.Total.Voided, a.Total.Unused, a.Total.Open)
		columns.Flush()
		line(w, "")
	}
	a.printFaceDown(w)
	if a.Attestation != nil {
		printBoots(w, a.Attestation)
	}
	if a.Anchors != nil {
		printAnchors(w, *a.Anchors)
	}
	for _, finding := range a.Findings {
		if finding.Index < 0 {
			line(w, "%s: %s", finding.Verdict, finding.Problem)
		} else {
			line(w, "%s: entry %d: %s", finding.Verdict, finding.Index, finding.Problem)
		}
	}
	if a.Omitted > 0 {
		line(w, "and %d more findings", a.Omitted)
	}
	if a.Retired {
		line(w, "The log is retired.")
	}
	if a.Development {
		line(w, developmentWarning)
	}
	switch a.Verdict {
	case proof.Valid:
		line(w, "VALID: every record is under the signed checkpoint and keeps the rules.")
		if a.Attestation != nil {
			line(w, "%s", attested(a.Attestation))
		}
	case proof.Undecided, proof.Open:
		line(w, "UNDECIDED (neither a pass nor an accusation): see above.")
	case proof.Invalid:
		line(w, "INVALID: see above.")
	}
}

// printFaceDown shows all that a dishonest house has left at a face-down table: giving up hands, and blaming seats.
func (a Audit) printFaceDown(w io.Writer) {
	if len(a.FaceDown) > 0 {
		counts := map[string]proof.Counts{}
		for _, t := range a.Tables {
			counts[t.Table] = t.Counts
		}
		columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
		line(columns, "face-down table\tgiven up before the deal\tafter the deal\tnamed as missing")
		for _, t := range a.FaceDown {
			line(columns, "%s\t%d\t%d\t%s", t.Table, counts[t.Table].Unused, counts[t.Table].Voided, missing(t))
		}
		columns.Flush()
		line(w, "")
	}
	if e := a.Escrow; e != nil {
		line(w, "Escrow: %d decks fit their locks, %d do not, and %d are not in escrow with your key.\n",
			e.Checked, e.Spoiled, e.OtherKeys)
	} else if len(a.FaceDown) > 0 {
		line(w, "The log holds no face-down card. With --escrow-key, each deck is checked against its locks.\n")
	}
}

func missing(t proof.FaceDownTable) string {
	var seats []string
	for seat, times := range t.MissingBySeat {
		if times > 0 {
			seats = append(seats, fmt.Sprintf("seat %d: %d", seat, times))
		}
	}
	if len(seats) == 0 {
		return "0"
	}
	return fmt.Sprintf("%d (%s)", t.Missing, strings.Join(seats, ", "))
}
