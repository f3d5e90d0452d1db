package boots

import "slices"

// A Report judges the log's quotes so far.
type Report struct {
	Passed    bool    `json:"passed"`
	Hands     Hands   `json:"hands"`
	DoubtFrom int64   `json:"doubt_from,omitzero"` // the first record that an unapproved boot may have made
	Boots     []*Boot `json:"boots"`
}

// Report changes nothing: a process that has just taken over may yet log its first quote.
func (t *Trail) Report() *Report {
	now := *t
	if boot := t.running(); boot != nil {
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
