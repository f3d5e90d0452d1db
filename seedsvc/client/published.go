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
	if hand.File.Commit != nil && c.needsNoWitness(hand) {
		return errors.New("waiting for witnesses needs a trust file whose quorum is not none")
	}
	return c.await(ctx, publisher, hand, func(file proof.HandFile, public *proof.Hand) error {
		if !public.CommitAt.Witnessed {
			return errors.New("too few witnesses have cosigned")
		}
		hand.File.Commit = file.Commit
		return nil
	})
}

// AwaitAnchored waits in the same way until the publisher names a confirmed anchor
// of the hand's commit, and puts it in hand.File. It checks the anchor's proof, but
// takes the publisher's word for the chain; players ask a node of their own.
func (c *Client) AwaitAnchored(ctx context.Context, publisher string, hand *Hand) error {
	return c.await(ctx, publisher, hand, func(file proof.HandFile, public *proof.Hand) error {
		if file.Anchor == nil {
			return errors.New("the commitment has no confirmed anchor yet")
		}
		if err := public.Add(c.trust, proof.Receipt{Record: file.Commit.Record, Proof: file.Anchor.Proof}); err != nil {
			return fmt.Errorf("the anchor's proof: %w", err)
		}
		hand.File.Anchor = file.Anchor
		return nil
	})
}

// needsNoWitness reports whether the log's signature alone meets the quorum.
func (c *Client) needsNoWitness(hand *Hand) bool {
	at := hand.proven.CommitAt.Checkpoint
	bare := at.Text() + "\n"
	for line := range strings.Lines(hand.File.Commit.Proof) {
		if strings.HasPrefix(line, "— "+at.Origin+" ") {
			bare += line
		}
	}
	_, witnessed, _ := c.trust.OpenCheckpoint(bare)
	return witnessed
}

// await polls the hand's public file until it holds our commit and take accepts it.
func (c *Client) await(ctx context.Context, publisher string, hand *Hand,
	take func(proof.HandFile, *proof.Hand) error) error {
	if hand.proven.Commit == nil {
		return errors.New("commit or load the hand before waiting for it")
	}
	if err := hand.checkReuse(); err != nil {
		return err
	}
	base, err := url.Parse(publisher)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" {
		return errors.New("the publisher's address must be a URL that begins with https:// or http://")
	}
	address := base.JoinPath("hands", hand.Table, fmt.Sprint(hand.Number)).String()
	return repeating(ctx, func() error {
		file, err := fetchPublished(ctx, address)
		public := new(proof.Hand)
		if err == nil {
			err = public.Add(c.trust, *file.Commit)
		}
		if err == nil && (public.Origin() != hand.proven.Origin() || !hand.is(public.Commit)) {
			err = errors.New("the publisher served another hand")
		}
		if err == nil {
			if file.Commit.Record != hand.File.Commit.Record || public.CommitAt.Index != hand.proven.CommitAt.Index {
				return unverified("the log has forked: %s has another commit for this hand", address)
			}
			err = take(file, public)
		}
		if err == nil || errors.Is(err, ctx.Err()) {
			return err
		}
		return brokenExchange{fmt.Errorf("waiting for hand %d of table %s: %w", hand.Number, hand.Table, err)}
	})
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
