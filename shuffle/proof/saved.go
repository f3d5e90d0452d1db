package proof

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle"
)

const savedVersion = 1

// A savedAudit is an Audit between two bundles. Users keep these for years, so a change needs a new version.
type savedAudit struct {
	Version    int
	Head       Position
	Size       int64
	Signed     int64
	Frontier   []tlog.Hash
	Holed      bool
	Findings   []Finding
	Counted    map[Verdict]int
	Latest     time.Time
	Retired    bool
	Gaps       int
	LastUnread int64
	Tables     map[string]savedTable
}

type savedTable struct {
	FaceDown      bool `json:",omitzero"`
	Progress      Progress
	CommittedAsOf int `json:",omitzero"`
	ClosedAsOf    int `json:",omitzero"`
	LastCommit    uint64
	Counts        Counts
	LastSeedHash  shuffle.Hash  `json:",omitzero"`
	LastLink      Link          `json:",omitzero"`
	Newer         [2]uint64     `json:",omitzero"`
	Missing       []int64       `json:",omitempty"`
	Open          []savedRecord `json:",omitempty"` // hand by hand
}

type savedRecord struct {
	Index int64
	Text  string
}

// MarshalBinary saves the audit, between calls of Advance or from within its TileReader. The commitments are not
// saved, so the audit must have had SeenBefore from its start.
func (a *Audit) MarshalBinary() ([]byte, error) {
	h := &a.history
	if len(h.commitments) > 0 {
		return nil, errors.New("an audit that is to be saved needs SeenBefore")
	}
	s := savedAudit{
		savedVersion, a.head, a.size, a.signed, a.frontier, a.holed, a.findings.listed, a.findings.count,
		h.latest, h.retired, h.gaps, h.lastUnread, make(map[string]savedTable, len(h.tables)),
	}
	for name, t := range h.tables {
		s.Tables[name] = savedTable{
			t.faceDown, t.progress, t.committedAsOf, t.closedAsOf, t.lastCommit, t.counts,
			t.lastSeedHash, t.lastLink, t.newer, t.missing, t.openRecords(),
		}
	}
	return json.Marshal(s, jsontext.AllowInvalidUTF8(true))
}

func (t *tableHistory) openRecords() (records []savedRecord) {
	add := func(index int64, r Record) { records = append(records, savedRecord{index, string(r.appendLines(nil))}) }
	for _, hand := range t.open {
		if hand != nil {
			if add(hand.CommitAt.Index, hand.Commit); dealt(hand) {
				add(hand.DealAt.Index, hand.Deal)
			}
		}
	}
	for _, hand := range t.openFaceDown {
		if hand != nil {
			for _, step := range hand.Steps {
				add(step.Index, step.Record)
			}
		}
	}
	return records
}

// UnmarshalBinary has a new audit go on from a saved one, which it believes. Call Advance before Report, so that the
// checkpoint is held to this audit's trust.
func (a *Audit) UnmarshalBinary(saved []byte) error {
	var s savedAudit
	if err := json.Unmarshal(saved, &s); s.Version > savedVersion {
		return fmt.Errorf("the saved audit %w", ErrNewerVersion)
	} else if err != nil || s.Version != savedVersion || s.Counted == nil {
		return errors.New("this is not a saved audit")
	}
	a.head, a.size, a.signed, a.frontier, a.holed = s.Head, s.Size, s.Signed, s.Frontier, s.Holed
	a.findings = findings{s.Findings, s.Counted}
	h := &a.history
	h.latest, h.retired, h.gaps, h.lastUnread = s.Latest, s.Retired, s.Gaps, s.LastUnread
	for name, was := range s.Tables {
		t := &tableHistory{
			faceDown: was.FaceDown, progress: was.Progress, committedAsOf: was.CommittedAsOf,
			closedAsOf: was.ClosedAsOf, lastCommit: was.LastCommit, counts: was.Counts,
			lastSeedHash: was.LastSeedHash, lastLink: was.LastLink, newer: was.Newer, missing: was.Missing,
		}
		for _, record := range was.Open {
			if err := t.reopen(record, a.head); err != nil {
				return fmt.Errorf("the saved audit of table %s: %w", name, err)
			}
		}
		h.tables[name] = t
	}
	return nil
}

// reopen puts a record back in its open hand.
func (t *tableHistory) reopen(saved savedRecord, at Position) error {
	record, err := ParseAnyRecord([]byte(saved.Text))
	if err != nil {
		return err
	}
	at.Index = saved.Index
	switch r := record.(type) {
	case *Commit:
		t.open[r.Hand%2] = &Hand{Commit: r, CommitAt: at}
		return nil
	case *Deal:
		if hand := t.hand(r.Hand); hand != nil {
			return hand.place(r, at)
		}
	case *FaceDownCommit:
		t.openFaceDown[r.Hand%2] = &FaceDownHand{CommitAt: at}
	case *Reveal, *Event, *FaceDownDeal, *Draw, *Close:
	}
	step, _, faceDown := faceDownHead(record)
	if !faceDown || t.openFaceDown[step.Hand%2] == nil {
		return errors.New("a record is of no open hand")
	}
	hand := t.openFaceDown[step.Hand%2]
	hand.LastAt = at
	return hand.take(record, Link{at.Index, RecordID([]byte(saved.Text))})
}
