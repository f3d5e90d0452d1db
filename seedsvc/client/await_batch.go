package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// AwaitBatchWitnessed is AwaitWitnessed for many hands of either kind, and polls once for them all. The URL must be
// that of the publisher's listen_internal. After an error, some of the hands may have their new receipts.
func (c *Client) AwaitBatchWitnessed(ctx context.Context, publisher string, hands []*Hand, down []*FaceDownHand) error {
	var all []awaited
	for _, hand := range hands {
		commit, err := c.awaited(hand)
		if err != nil {
			return err
		}
		all = append(all, commit)
	}
	for _, hand := range down {
		commit, err := c.awaitedFaceDown(hand)
		if err != nil {
			return err
		}
		all = append(all, commit)
	}
	for batch := range slices.Chunk(all, wire.MaxBatchOps) {
		if err := c.awaitBatch(ctx, publisher, batch); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) awaitBatch(ctx context.Context, publisher string, batch []awaited) error {
	if c.needsNoWitness(batch[0]) {
		return errNoQuorum
	}
	proofs, err := awaitProofs(ctx, publisher, batch)
	if err != nil {
		return err
	}
	for i, commit := range batch {
		receipt := &proof.Receipt{Record: commit.receipt.Record, Proof: proofs[i]}
		at, err := c.trust.Locate(*receipt)
		if err == nil && at.Witnessed && at.Index == commit.at.Index &&
			at.Checkpoint.Origin == commit.at.Checkpoint.Origin {
			commit.keepReceipt(receipt)
			continue
		}
		// Only the hand's own file can tell a fork from a faulty publisher.
		if err := c.awaitWitnessed(ctx, publisher, commit); err != nil {
			return err
		}
	}
	return nil
}

func awaitProofs(ctx context.Context, publisher string, batch []awaited) ([]string, error) {
	address, err := addressAt(publisher, "proofs")
	if err != nil {
		return nil, err
	}
	var indexes []int64
	for _, commit := range batch {
		indexes = append(indexes, commit.at.Index)
	}
	body, err := json.Marshal(map[string][]int64{"indexes": indexes})
	if err != nil {
		return nil, err
	}
	var reply struct {
		Proofs []string `json:"proofs"`
	}
	err = repeating(ctx, func() error {
		status, text, err := fetch(ctx, &http.Client{Timeout: attemptTimeout}, http.MethodPost, address, body)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case status == http.StatusMethodNotAllowed:
			return errors.New("a batch waits at the publisher's listen_internal, and this is its public address")
		case err != nil:
		case status != http.StatusOK:
			err = fmt.Errorf("the publisher answered %d", status)
		case json.Unmarshal(text, &reply) != nil || len(reply.Proofs) != len(batch):
			err = errors.New("the publisher did not answer with their proofs")
		default:
			return nil
		}
		return brokenExchange{fmt.Errorf("waiting for %d hands: %w", len(batch), err)}
	})
	return reply.Proofs, err
}
