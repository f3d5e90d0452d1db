// Package auditor runs proof.Audit on a real log, once or as it grows, and adds
// what takes a memory or a chain: forks and anchors.
package auditor

import (
	"context"
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// An Auditor audits one log. Call Once or Follow, and then Report.
type Auditor struct {
	log         *logsource.Log
	trust       *proof.Trust
	entries     *proof.Audit
	anchors     *anchorAudit // nil without a site
	escrow      *Escrow      // nil without keys
	evidenceDir string

	head     logsource.Head // the largest so far; it extends all the others
	goal     logsource.Head // what the entries are being audited against
	reached  bool
	doubts   []error         // of the latest look alone
	proven   []error         // for good
	evidence *logsource.Fork // proven if any was, and otherwise the first suspect

	uncompared []logsource.Head // signed, and not yet known to be of head's history
	forgot     bool             // there were more of those than could be kept
}

// A Report is a proof.Report whose verdict and findings also cover forks and anchors.
type Report struct {
	proof.Report
	Escrow  *Escrow         `json:"escrow,omitzero"`
	Anchors *Anchors        `json:"anchors,omitzero"`
	Fork    *logsource.Fork `json:"fork,omitzero"`
}

// New returns an Auditor that checks anchors if site is not nil.
func New(log *logsource.Log, trust *proof.Trust, site *chain.Site, evidenceDir string) *Auditor {
	a := &Auditor{log: log, trust: trust, entries: proof.NewAudit(trust), evidenceDir: evidenceDir}
	if site != nil {
		a.anchors = &anchorAudit{log: log, trust: trust, site: site, found: map[uint64]Anchor{}}
	}
	return a
}

// Once audits the log as it stands. An error means that it could not be read.
func (a *Auditor) Once(ctx context.Context, onProgress func(done, total int64)) error {
	checkAnchors := a.countAnchors(ctx)
	signed, checkpoint, err := a.log.Checkpoint()
	if err != nil {
		return err
	}
	a.entries.OnProgress = onProgress
	if err := a.entries.Advance(signed, a.log.InOrder(checkpoint.Size)); err != nil {
		return err
	}
	if a.head, err = logsource.OpenHead(a.trust, signed); err == nil { // if not, Advance has said why
		checkAnchors()
	}
	return nil
}

// countAnchors comes before the checkpoint is read, so that an honest log is never
// behind the anchors counted. It returns the step that checks them against a.head.
func (a *Auditor) countAnchors(ctx context.Context) (check func()) {
	if a.anchors == nil {
		return func() {}
	}
	if err := a.anchors.count(ctx); err != nil {
		return func() { a.note(fmt.Errorf("the anchors cannot be checked: %w", err)) }
	}
	return func() {
		for _, problem := range a.anchors.check(ctx, a.head) {
			a.note(problem)
		}
	}
}

// note files a problem as proven, or as a doubt that the next look may clear.
func (a *Auditor) note(problem error) {
	if fork, forked := errors.AsType[*logsource.Fork](problem); forked {
		if a.evidence == nil || !a.evidence.Proven() {
			problem = a.keep(fork, problem)
		}
		a.proven = append(a.proven, problem)
	} else if chain.VerdictOf(problem) == proof.Invalid {
		a.proven = append(a.proven, problem)
	} else if problem != nil {
		a.doubts = append(a.doubts, problem)
	}
}

// Report judges the log as far as it has been audited.
func (a *Auditor) Report() Report {
	r := Report{Report: a.entries.Report(), Escrow: a.escrow, Fork: a.evidence}
	if a.anchors != nil {
		r.Anchors = a.anchors.report()
	}
	add := func(verdict proof.Verdict, problems []error) {
		for _, problem := range problems {
			r.Findings = append(r.Findings, proof.Finding{Verdict: verdict, Index: -1, Problem: problem.Error()})
			if r.Verdict != proof.Invalid {
				r.Verdict = verdict
			}
		}
	}
	add(proof.Invalid, a.proven)
	add(proof.Undecided, a.doubts)
	add(proof.Undecided, a.escrow.doubts())
	return r
}
