package auditor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const maxUncompared = 1000

// Follow audits the log as it grows, until ctx ends, the log is invalid, or its
// checkpoint is no longer by a trusted key. It tells each change in how things
// stand. An error means that there was no log to begin with, or
// that the state could not be saved.
func (a *Auditor) Follow(ctx context.Context, interval time.Duration, tell func(news string)) error {
	if _, _, err := a.log.Checkpoint(); err != nil || a.forkText != "" {
		return err
	}
	if a.head.Signed != "" { // the first whole look clears this
		a.note(errors.New("the audit was stopped before it had compared the log with its state"))
	}
	a.follow(ctx, interval, tell)
	return a.saveState()
}

func (a *Auditor) follow(ctx context.Context, interval time.Duration, tell func(news string)) {
	for told := ""; ; {
		earlier := a.doubts
		a.doubts = nil
		trusted := a.look(ctx)
		if ctx.Err() != nil {
			a.doubts = earlier // being interrupted is no fault of the log's
			return
		}
		if time.Since(a.saved) > saveEvery {
			a.note(a.saveState())
		}
		report := a.Report()
		if a.OnLook != nil {
			a.OnLook(report)
		}
		if !trusted || report.Verdict == proof.Invalid {
			return
		}
		if news := a.summary(report); news != told {
			tell(news)
			told = news
		}
		select {
		case <-time.After(interval):
		case <-ctx.Done():
			return
		}
	}
}

func (a *Auditor) look(ctx context.Context) (trusted bool) {
	checkAnchors := a.countAnchors(ctx)
	signed, _, err := a.log.Checkpoint()
	if err != nil {
		a.note(err)
		return true
	}
	head, err := logsource.OpenHead(a.trust, signed)
	if err != nil {
		a.note(a.saveState())
		// Anyone can serve such a checkpoint, so it must not spoil the state.
		a.keeping = false
		a.note(a.entries.Advance(signed, a.log.Read)) // which makes it a finding
		return false
	}
	a.shown = max(a.shown, head.Size)
	if err := a.accept(head); err != nil {
		a.note(err)
		return true
	}
	behind := a.catchUp() // which finds more to compare, in quotes
	a.note(a.compareAgain())
	a.note(behind)
	a.note(a.findRepeats())
	checkAnchors()
	return true
}

// accept compares a checkpoint with the largest so far. An older one of the
// same history is only a stale cache's.
func (a *Auditor) accept(head logsource.Head) error {
	if a.head.Origin != "" && head.Origin != a.head.Origin {
		return fmt.Errorf("the checkpoint is now of another log, %s; audit that one apart", head.Origin)
	}
	err := logsource.Consistent(a.log.Read, a.head, head)
	older := head.Size < a.head.Size
	if err == nil && !older {
		a.head = head
	}
	if _, forked := errors.AsType[*logsource.Fork](err); err == nil || forked {
		return err
	}
	a.setAside(head)
	if older && a.shown < a.head.Size { // only the state has seen more, and perhaps at another copy
		return fmt.Errorf("the log has %d records and the state %d, so the state keeps this checkpoint to compare "+
			"later; if this is a copy that lags, such as the archive, audit it once it has caught up",
			head.Size, a.head.Size)
	}
	if older {
		err = fmt.Errorf("the log has gone back from %d entries to %d, and the two cannot be compared: %w",
			a.head.Size, head.Size, err)
		if a.evidence == nil {
			return a.keep(logsource.Suspect(head, a.head), err)
		}
	}
	return err
}

// setAside keeps a checkpoint that came without its tiles. Otherwise a house
// could show a second history for a moment, and be cleared by going back to the first.
func (a *Auditor) setAside(head logsource.Head) {
	if slices.ContainsFunc(a.uncompared, func(kept logsource.Head) bool { return kept.Checkpoint == head.Checkpoint }) {
		return
	}
	if len(a.uncompared) >= maxUncompared {
		a.forgot = true
		return
	}
	a.uncompared = append(a.uncompared, head)
}

// compareAgain goes through the checkpoints that were set aside, as the log reaches their size.
func (a *Auditor) compareAgain() (err error) {
	tree := logsource.NewTree(a.log.Read, a.head.Size) // a year's quotes share most of their tiles
	a.uncompared = slices.DeleteFunc(a.uncompared, func(kept logsource.Head) bool {
		if err != nil || kept.Size > a.head.Size {
			return false
		}
		err = tree.Consistent(kept, a.head)
		return err == nil
	})
	switch _, forked := errors.AsType[*logsource.Fork](err); {
	case forked:
		return err
	case len(a.uncompared) > 0:
		return fmt.Errorf("the log showed a checkpoint of %d entries that has not yet been compared with the latest",
			a.uncompared[0].Size)
	case a.forgot:
		return fmt.Errorf("the log showed over %d checkpoints without their tiles, and some were never compared",
			maxUncompared)
	}
	a.evidence = nil // a suspect has turned out sound; a proven fork ends the following
	return nil
}

// catchUp waits at a bundle that is held back or wrong, where Once would step over it. It
// keeps its goal meanwhile: entries are tied to a signature only at a checkpoint,
// and under a timed hold the latest is never within reach.
func (a *Auditor) catchUp() error {
	for !a.reached || a.goal.Signed != a.head.Signed {
		if a.reached || a.goal.Signed == "" {
			a.goal, a.reached = a.head, false
		}
		if err := a.entries.Advance(a.goal.Signed, a.bounded(a.log.ProvenInOrder(a.goal, a.head))); err != nil {
			return err
		}
		a.reached = true
	}
	return nil
}

func (a *Auditor) summary(r Report) string {
	news := fmt.Sprintf("%s: %d of %d records audited", r.Verdict, r.Size, a.head.Size)
	if r.Anchors != nil {
		news += fmt.Sprintf(", %d of %d anchors", len(r.Anchors.Found), r.Anchors.Sent)
	}
	if r.Attestation != nil {
		news += fmt.Sprintf(", %d hands attested", r.Attestation.Hands.Attested)
		for _, boot := range slices.Backward(r.Attestation.Boots) {
			if n := len(boot.Failures); n > 0 {
				latest := boot.Failures[n-1]
				news += fmt.Sprintf("; NOT ATTESTED: entry %d: %s", latest.Index, latest.Problem)
				break
			}
		}
	}
	for _, finding := range r.Findings[max(len(r.Findings)-2, 0):] {
		news += "; " + finding.Problem
	}
	return news
}
