package proof

import (
	"maps"
	"slices"
)

// A Report is what an audit has found so far.
type Report struct {
	Verdict  Verdict         `json:"verdict"`
	Origin   string          `json:"origin"`
	Size     int64           `json:"size"`
	Retired  bool            `json:"retired"`
	Total    Counts          `json:"total"`
	Tables   []TableReport   `json:"tables"`              // of both versions
	FaceDown []FaceDownTable `json:"face_down,omitempty"` // more about those that are face down
	Findings []Finding       `json:"findings"`
	Omitted  int             `json:"findings_omitted"` // findings beyond those listed
}

// Counts tallies hands by how they stand.
type Counts struct {
	Played int64 `json:"played"`
	Voided int64 `json:"voided"` // given up after the deal
	Unused int64 `json:"unused"` // given up before the deal
	Open   int64 `json:"open"`
}

// A TableReport tallies one table.
type TableReport struct {
	Table string `json:"table"`
	Counts
	OpenHands []uint64 `json:"open_hands"`
}

// A FaceDownTable tallies the seats that a face-down table's closes named as missing. Giving up hands, and blaming
// that on players, is all that a dishonest house has left.
type FaceDownTable struct {
	Table         string  `json:"table"`
	Missing       int64   `json:"missing"`
	MissingBySeat []int64 `json:"missing_by_seat"` // up to the highest seat named
}

// A Finding is one reason for a log not to be valid.
type Finding struct {
	Verdict Verdict `json:"verdict"` // Invalid or Undecided
	Index   int64   `json:"index"`   // the entry concerned, or -1 for the checkpoint
	Problem string  `json:"problem"`
}

const (
	wholeLog    = -1
	maxFindings = 100 // of each verdict
)

type findings struct {
	listed []Finding
	count  map[Verdict]int
}

func (f *findings) add(verdict Verdict, index int64, err error) {
	if f.count[verdict]++; f.count[verdict] <= maxFindings {
		f.listed = append(f.listed, Finding{verdict, index, err.Error()})
	}
}

// Report judges the log as far as it has been audited. An entry that breaks a rule makes it invalid only once a
// signed checkpoint is known to cover that entry.
func (a *Audit) Report() Report {
	r := Report{
		Verdict:  Valid,
		Origin:   a.head.Checkpoint.Origin,
		Size:     a.size,
		Retired:  a.history.retired,
		Findings: slices.Clone(a.findings.listed),
	}
	r.Omitted = a.findings.count[Invalid] + a.findings.count[Undecided] - len(r.Findings)
	switch {
	case r.Origin == "" && len(r.Findings) == 0, a.size < a.head.Checkpoint.Size:
		r.Findings = append(r.Findings, Finding{Undecided, wholeLog, "the audit is not finished"})
	case r.Origin != "" && !a.head.Witnessed:
		r.Findings = append(r.Findings,
			Finding{Undecided, wholeLog, "the checkpoint's cosignatures do not meet the trust file's quorum"})
	}
	for i, f := range r.Findings {
		if f.Verdict == Invalid && f.Index >= a.signed {
			r.Findings[i] = Finding{Undecided, f.Index, f.Problem + " (but no signature is known to cover this entry)"}
		}
		if r.Verdict != Invalid {
			r.Verdict = r.Findings[i].Verdict
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.history.tables)) {
		r.addTable(name, a.history.tables[name], a.history.gaps)
	}
	return r
}

func (r *Report) addTable(name string, t *tableHistory, gaps int) {
	row, sum := TableReport{Table: name, Counts: t.counts, OpenHands: t.openHands(gaps)}, r.Total
	row.Open = int64(len(row.OpenHands))
	r.Tables = append(r.Tables, row)
	r.Total = Counts{sum.Played + row.Played, sum.Voided + row.Voided, sum.Unused + row.Unused, sum.Open + row.Open}
	if !t.faceDown {
		return
	}
	more := FaceDownTable{Table: name, MissingBySeat: slices.Clone(t.missing)}
	for _, times := range t.missing {
		more.Missing += times
	}
	r.FaceDown = append(r.FaceDown, more)
}
