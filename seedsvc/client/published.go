package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// AwaitWitnessed waits until the publisher at that URL serves the hand's commit
// under a checkpoint that meets the trust file's quorum, and puts that receipt in
// hand.File. Commit the next hand while this one is played, and it seldom waits.
//
// It outlasts any trouble with the publisher until ctx ends. If the public was
// shown another commitment for the hand, the error is ErrUnverified.
func (c *Client) AwaitWitnessed(ctx context.Context, publisher string, hand *Hand) error {
	commit, err := c.awaited(hand)
	if err != nil {
		return err
	}
	return c.awaitWitnessed(ctx, publisher, commit)
}

// AwaitAnchored waits in the same way until the publisher names a confirmed anchor
// of the hand's commit, and puts it in hand.File. It checks the anchor's proof, but
// takes the publisher's word for the chain; players ask a node of their own.
func (c *Client) AwaitAnchored(ctx context.Context, publisher string, hand *Hand) error {
	commit, err := c.awaited(hand)
	if err != nil {
		return err
	}
	return commit.awaitAnchored(ctx, publisher)
}

// AwaitWitnessedFaceDown is AwaitWitnessed for a face-down hand, whose feeds and files then have that receipt.
func (c *Client) AwaitWitnessedFaceDown(ctx context.Context, publisher string, hand *FaceDownHand) error {
	commit, err := c.awaitedFaceDown(hand)
	if err != nil {
		return err
	}
	return c.awaitWitnessed(ctx, publisher, commit)
}

// AwaitAnchoredFaceDown is AwaitAnchored for a face-down hand, whose files then have the anchor.
func (c *Client) AwaitAnchoredFaceDown(ctx context.Context, publisher string, hand *FaceDownHand) error {
	commit, err := c.awaitedFaceDown(hand)
	if err != nil {
		return err
	}
	return commit.awaitAnchored(ctx, publisher)
}

// An awaited is the commit of either kind of hand, as the appliance gave it.
type awaited struct {
	*proof.Step
	receipt proof.Receipt
	at      proof.Position
	// locate verifies another commit's receipt.
	locate func(proof.Receipt) (*proof.Step, proof.Position, error)
	// These put what was waited for in the hand.
	keepReceipt func(*proof.Receipt)
	keepAnchor  func(*proof.Anchor)
}

var (
	errNoCommit = errors.New("commit or load the hand before waiting for it")
	errNoQuorum = errors.New("waiting for witnesses needs a trust file whose quorum is not none")
)

func (c *Client) awaited(hand *Hand) (awaited, error) {
	if hand.proven.Commit == nil {
		return awaited{}, errNoCommit
	}
	locate := func(receipt proof.Receipt) (*proof.Step, proof.Position, error) {
		var public proof.Hand
		if err := public.Add(c.trust, receipt); err != nil {
			return nil, proof.Position{}, err
		}
		return &public.Commit.Step, public.CommitAt, nil
	}
	return awaited{
		&hand.proven.Commit.Step, *hand.File.Commit, hand.proven.CommitAt, locate,
		func(r *proof.Receipt) { hand.File.Commit = r }, func(a *proof.Anchor) { hand.File.Anchor = a },
	}, hand.checkReuse()
}

func (c *Client) awaitedFaceDown(hand *FaceDownHand) (awaited, error) {
	if hand.Records.Commit == nil {
		return awaited{}, errNoCommit
	}
	locate := func(receipt proof.Receipt) (*proof.Step, proof.Position, error) {
		var public proof.FaceDownHand
		step, err := public.Add(c.trust, receipt)
		return step.Step, public.CommitAt, err
	}
	return awaited{
		&hand.Records.Commit.Step, hand.commit, hand.Records.CommitAt, locate,
		func(r *proof.Receipt) { hand.commit = *r }, func(a *proof.Anchor) { hand.anchor = a },
	}, hand.checkReuse()
}

func (c *Client) awaitWitnessed(ctx context.Context, publisher string, commit awaited) error {
	if c.needsNoWitness(commit) {
		return errNoQuorum
	}
	return commit.await(ctx, publisher, func(file proof.HandFile, at proof.Position) error {
		if !at.Witnessed {
			return errors.New("too few witnesses have cosigned")
		}
		commit.keepReceipt(file.Commit)
		return nil
	})
}

func (a awaited) awaitAnchored(ctx context.Context, publisher string) error {
	return a.await(ctx, publisher, func(file proof.HandFile, _ proof.Position) error {
		if file.Anchor == nil {
			return errors.New("the commitment has no confirmed anchor yet")
		}
		_, at, err := a.locate(proof.Receipt{Record: file.Commit.Record, Proof: file.Anchor.Proof})
		if err != nil {
			return fmt.Errorf("the anchor's proof: %w", err)
		}
		if at.Index != a.at.Index || at.Checkpoint.Origin != a.at.Checkpoint.Origin {
			return errors.New("the anchor's proof is of another entry")
		}
		a.keepAnchor(file.Anchor)
		return nil
	})
}

// needsNoWitness reports whether the log's signature alone meets the quorum.
func (c *Client) needsNoWitness(commit awaited) bool {
	at := commit.at.Checkpoint
	bare := at.Text() + "\n"
	for line := range strings.Lines(commit.receipt.Proof) {
		if strings.HasPrefix(line, "— "+at.Origin+" ") {
			bare += line
		}
	}
	_, witnessed, _ := c.trust.OpenCheckpoint(bare)
	return witnessed
}

// await polls the hand's public file until it holds this commit, and ready accepts it.
func (a awaited) await(ctx context.Context, publisher string, ready func(proof.HandFile, proof.Position) error) error {
	address, err := addressAt(publisher, "hands", a.Table, fmt.Sprint(a.Hand))
	if err != nil {
		return err
	}
	look := func() error {
		file, err := fetchPublished(ctx, address)
		if err != nil {
			return err
		}
		step, at, err := a.locate(*file.Commit)
		if err != nil {
			return err
		}
		if at.Checkpoint.Origin != a.at.Checkpoint.Origin || step.Table != a.Table || step.Hand != a.Hand {
			return errors.New("the publisher served another hand")
		}
		if file.Commit.Record != a.receipt.Record || at.Index != a.at.Index {
			return unverified("the log has forked: %s has another commit for this hand", address)
		}
		return ready(file, at)
	}
	return repeating(ctx, func() error {
		err := look()
		if err == nil || errors.Is(err, ErrUnverified) || errors.Is(err, ctx.Err()) {
			return err
		}
		return brokenExchange{fmt.Errorf("waiting for hand %d of table %s: %w", a.Hand, a.Table, err)}
	})
}

func addressAt(publisher string, path ...string) (string, error) {
	base, err := url.Parse(publisher)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return "", errors.New("the publisher's address must be a URL that begins with https:// or http://")
	}
	return base.JoinPath(path...).String(), nil
}

func fetchPublished(ctx context.Context, address string) (proof.HandFile, error) {
	status, text, err := fetch(ctx, &http.Client{Timeout: attemptTimeout}, http.MethodGet, address, nil)
	if err != nil {
		return proof.HandFile{}, err
	}
	if status != http.StatusOK {
		return proof.HandFile{}, fmt.Errorf("the publisher answered %d", status)
	}
	return proof.ParseHandFile(text)
}
