// Package hands streams the closed hands of a log while it audits that log, or searches it for a few.
package hands

import (
	"cmp"
	"context"
	"crypto/ecdh"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// DevelopmentNote goes with anything made from a development appliance's log.
const DevelopmentNote = "This is the log of a development appliance. Its key is not in real hardware."

const queuedHands = 1024

// errStopped is never fs.ErrNotExist, which would blame the log.
var errStopped = errors.New("stopped")

// A Log is a log as of one checkpoint, which is not verified until Each or Search.
type Log struct {
	ctx        context.Context
	Source     *logsource.Log
	Trust      *proof.Trust
	Keys       []*ecdh.PrivateKey // for escrow
	Signed     string
	Checkpoint proof.Checkpoint
	Spoiled    Spoiled // among the hands that were visited
	UsedIndex  bool    // an index, which nobody signs, has ruled some bundle out
}

// An AuditError says that a log's hands cannot be relied on.
type AuditError struct {
	Verdict proof.Verdict
	Problem string
}

func (e *AuditError) Error() string {
	return fmt.Sprintf("the log's audit is %s: %s; see 'cutcard audit'", e.Verdict, e.Problem)
}

// Open reads the trust file, any private escrow keys and the latest checkpoint of the log at location.
func Open(ctx context.Context, trustPath, location string, keyPaths ...string) (*Log, error) {
	trust, err := textfile.Trust(trustPath)
	if err != nil {
		return nil, err
	}
	keys, err := escrow.Keys(keyPaths)
	if err != nil {
		return nil, err
	}
	source, err := logsource.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	signed, checkpoint, err := source.Checkpoint()
	return &Log{ctx: ctx, Source: source, Trust: trust, Keys: keys, Signed: signed, Checkpoint: checkpoint}, err
}

// Each visits the hands in the order in which they closed. They are known to be
// genuine and complete only once it has returned no error.
func (l *Log) Each(faceUp func(proof.Hand) error, faceDown func(FaceDown) error) (proof.Report, error) {
	bar := show.NewBar("records")
	defer bar.End()

	// The visits cost as much as the audit, so they get a core of their own.
	queue := make(chan func() error, queuedHands)
	visits, ctx := errgroup.WithContext(l.ctx)
	visits.Go(func() error {
		for visit := range queue {
			if err := visit(); err != nil {
				return err
			}
		}
		return nil
	})
	enqueue := func(visit func() error) {
		select {
		case queue <- visit:
		case <-ctx.Done():
		}
	}
	l.Spoiled = Spoiled{}
	audit := proof.NewAudit(l.Trust)
	audit.OnProgress = bar.Tell
	audit.OnHand = func(hand proof.Hand) { enqueue(func() error { return faceUp(hand) }) }
	audit.OnFaceDownHand = func(hand proof.FaceDownHand) {
		enqueue(func() error { return faceDown(l.unseal(hand)) })
	}
	read := l.Source.InOrder(l.Checkpoint.Size)
	err := audit.Advance(l.Signed, func(path string) ([]byte, error) {
		if ctx.Err() != nil {
			return nil, errStopped
		}
		return read(path)
	})
	close(queue)
	failed := visits.Wait()
	if l.ctx.Err() != nil {
		err = errStopped // hands may have been dropped from the last bundle
	}
	report := audit.Report()
	// A false entry may be why a visit failed, so it is told first.
	if err := cmp.Or(failed, err); err != nil && report.Verdict != proof.Invalid {
		return report, err
	}
	for _, finding := range report.Findings {
		if finding.Verdict == report.Verdict {
			return report, &AuditError{report.Verdict, finding.Problem}
		}
	}
	return report, nil
}

// Cards returns a closed hand's deck in dealing order, or nil if it was never dealt.
func Cards(hand proof.Hand) ([]shuffle.Card, error) {
	deckSeed, dealt := hand.DeckSeed()
	if !dealt {
		return nil, nil
	}
	return hand.Commit.Game.Shuffle(deckSeed)
}
