// Package auditor runs proof.Audit on a real log, once or as it grows, and adds
// what takes a disk, a memory or a chain: years of hands, forks and anchors.
package auditor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/boots"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// An Auditor audits one log. Call Once or Follow, then Report, and then Close.
type Auditor struct {
	OnLook func(Report) // if set, it is told how things stand after each of Follow's looks

	log         *logsource.Log
	trust       *proof.Trust
	entries     *proof.Audit
	anchors     *anchorAudit // nil without a site
	escrow      *Escrow      // nil without keys
	keysUsed    keyUse
	trail       *boots.Trail // nil without enrolments
	evidenceDir string

	seen    seen
	keeping bool // there is a state to save
	saved   time.Time

	head     logsource.Head // the largest so far; it extends all the others
	goal     logsource.Head // what the entries are being audited against
	reached  bool
	shown    int64           // the size of the largest checkpoint that this run has seen
	forkText string          // the finding of a proven fork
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

	Attestation *boots.Report `json:"attestation,omitzero"` // it leaves the verdict alone
}

// New returns an Auditor that checks anchors if site is not nil.
func New(log *logsource.Log, trust *proof.Trust, site *chain.Site, evidenceDir string) *Auditor {
	a := &Auditor{log: log, trust: trust, entries: proof.NewAudit(trust), evidenceDir: evidenceDir}
	a.seen.recent, a.entries.SeenBefore = map[[16]byte]struct{}{}, a.seen.add
	if site != nil {
		a.anchors = &anchorAudit{log: log, trust: trust, site: site, found: map[uint64]Anchor{}}
	}
	return a
}

// OnProgress has tell told how many entries have been read.
func (a *Auditor) OnProgress(tell func(done, total int64)) { a.entries.OnProgress = tell }

// Close gives up the state, or removes the temporary files.
func (a *Auditor) Close() { a.seen.close() }

// Once audits the log as it stands. An error means that it could not be read.
func (a *Auditor) Once(ctx context.Context) error {
	if a.keeping {
		return a.goOn(ctx)
	}
	checkAnchors := a.countAnchors(ctx)
	signed, checkpoint, err := a.log.Checkpoint()
	if err != nil {
		return err
	}
	if err := a.entries.Advance(signed, a.bounded(a.log.InOrder(checkpoint.Size))); err != nil {
		return err
	}
	if a.trail != nil && a.entries.Report().Verdict != proof.Valid {
		a.trail = nil // with records missing or unsigned, it would accuse a box of what the copy lacks
	}
	if a.head, err = logsource.OpenHead(a.trust, signed); err == nil { // if not, Advance has said why
		a.note(a.compareAgain())
		checkAnchors()
	}
	return a.findRepeats()
}

// goOn is one look of Follow's, which leaves no gap in a state.
func (a *Auditor) goOn(ctx context.Context) error {
	if _, _, err := a.log.Checkpoint(); err != nil || a.forkText != "" {
		return err
	}
	if a.look(ctx) && len(a.doubts)+len(a.proven) == 0 && a.shown < a.head.Size {
		a.note(fmt.Errorf("the log has %d records, so it does not extend the %d of the state", a.shown, a.head.Size))
	}
	return a.saveState()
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
			a.forkText = problem.Error()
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
	if a.trail != nil {
		r.Attestation = a.trail.Report()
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
