package boots

import (
	"slices"
	"time"

	"github.com/cutcard/cutcard/seedsvc/attest"
)

// A Report judges the log's quotes so far.
type Report struct {
	Passed    bool    `json:"passed"`
	Hands     Hands   `json:"hands"`
	DoubtFrom int64   `json:"doubt_from,omitzero"` // the first record that an unapproved boot may have made
	Boots     []*Boot `json:"boots"`
}

// A Boot is the records of one process, from its start or takeover to the next.
type Boot struct {
	From  int64     `json:"from"`
	To    int64     `json:"to"` // its last record so far
	Began time.Time `json:"began"`
	End   string    `json:"end,omitempty"` // stop, retire or crash

	// As of the latest quote that passed.
	Quotes    int64        `json:"quotes"`
	Quoted    int64        `json:"last_quote,omitzero"`
	QuotedAt  time.Time    `json:"last_quote_time,omitzero"`
	Enrolment string       `json:"enrolment,omitempty"`
	Version   string       `json:"version,omitempty"`
	Configs   []string     `json:"configs,omitempty"`
	Token     attest.Token `json:"token,omitzero"`
	Worth     attest.Worth `json:"worth,omitzero"`

	Hands      Hands            `json:"hands"`
	Tables     map[string]Range `json:"tables"` // the hands that it dealt, attested or not
	MoreTables bool             `json:"more_tables,omitzero"`
	Failures   []Failure        `json:"failures"`
}

// Hands counts hands by the boot in which their deal falls.
type Hands struct {
	Attested   int64 `json:"attested"`
	Doubted    int64 `json:"doubted"`    // under an approved boot, but after one that was not
	Unattested int64 `json:"unattested"` // no quote that passed vouches for them
	Awaiting   int64 `json:"awaiting"`   // dealt since the latest quote of a process that may still be running
}

// A Range is a table's first and last hand.
type Range struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// A Failure is why attestation does not pass.
type Failure struct {
	Index   int64  `json:"index"`
	Problem string `json:"problem"`
}

// Report changes nothing: a process that is late with its first quote may yet log it.
func (t *Trail) Report() *Report {
	now := *t
	if boot := t.running(); boot != nil && t.Last.Heard == 0 && !t.Last.JustTookOver {
		last := *boot
		last.Failures = slices.Clone(last.Failures)
		now.Boots = append(slices.Clone(t.Boots[:len(t.Boots)-1]), &last)
		now.end("")
	}
	r := &Report{Passed: true, DoubtFrom: now.DoubtFrom, Boots: now.Boots}
	for _, boot := range r.Boots {
		r.Passed = r.Passed && len(boot.Failures) == 0
		r.Hands.Attested += boot.Hands.Attested
		r.Hands.Doubted += boot.Hands.Doubted
		r.Hands.Unattested += boot.Hands.Unattested
		r.Hands.Awaiting += boot.Hands.Awaiting
	}
	return r
}
