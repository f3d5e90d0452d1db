package chain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Site says where anchors must be. All of it is the user's word, never a file's.
type Site struct {
	Node          *Node
	ChainID       uint64
	Account       Address
	Confirmations uint64 // blocks required, counting the anchor's own
}

// A Sighting is an anchor as the user's node shows it.
type Sighting struct {
	Tx            Hash      `json:"tx"`
	Size          int64     `json:"size"` // of the checkpoint that it carries
	Block         uint64    `json:"block"`
	BlockHash     Hash      `json:"block_hash"`
	Time          time.Time `json:"time"`
	Confirmations uint64    `json:"confirmations"` // when it was checked
}

// A Judgement is the verdict on one hand's anchor, apart from that on the hand.
type Judgement struct {
	Verdict proof.Verdict `json:"verdict"`
	Problem string        `json:"problem,omitempty"`
	*Sighting
}

type falsehood struct{ error }

// Falsef makes an error that the evidence proves. Any other leaves things undecided.
func Falsef(format string, args ...any) error { return falsehood{fmt.Errorf(format, args...)} }

// VerdictOf classifies an error.
func VerdictOf(err error) proof.Verdict {
	if _, proven := errors.AsType[falsehood](err); proven {
		return proof.Invalid
	} else if err != nil {
		return proof.Undecided
	}
	return proof.Valid
}

// WhyUnknown is why a node may not know an honest anchor's transaction.
const WhyUnknown = "most nodes index only recent transactions, so an old anchor needs a node with a full index"

// Judge checks the anchor of a judged hand file.
func (s *Site) Judge(ctx context.Context, trust *proof.Trust, c *evidence.Case) Judgement {
	sighting, err := s.find(ctx, trust, c)
	if err != nil {
		return Judgement{VerdictOf(err), err.Error(), sighting}
	}
	return Judgement{Verdict: proof.Valid, Sighting: sighting}
}

// proven returns the time of a proven commit, and the places of the receipts that were proved, the commit's first.
func proven(c *evidence.Case) (committed time.Time, receipts []proof.Position) {
	if r := c.FaceDown; r != nil && r.Hand.Commit != nil {
		return r.Hand.Commit.Time, []proof.Position{r.Hand.CommitAt, r.Hand.LastAt}
	}
	if r := c.Revealed; r != nil && r.Hand.Commit != nil {
		return r.Hand.Commit.Time, []proof.Position{r.Hand.CommitAt, r.Hand.DealAt, r.Hand.RevealAt}
	}
	return time.Time{}, nil
}

// unknownToNode blames a reorganisation only for a hand that is new enough for one.
func unknownToNode(hash Hash, age time.Duration) error {
	why := "after a reorganisation, get the hand file again"
	if age > 24*time.Hour {
		why = WhyUnknown
	}
	return fmt.Errorf("your node has no block with the transaction %s; %s", hash, why)
}

func (s *Site) find(ctx context.Context, trust *proof.Trust, c *evidence.Case) (*Sighting, error) {
	file := c.File
	committed, receipts := proven(c)
	var hash Hash
	switch {
	case len(receipts) == 0:
		return nil, errors.New("there is no proven commit to look for")
	case file.Anchor == nil:
		return nil, errors.New("the hand file names no anchor; the publisher's copy will, once one is confirmed")
	case hash.UnmarshalText([]byte(file.Anchor.Tx)) != nil:
		return nil, errors.New("the hand file's anchor cannot be read")
	case file.Anchor.ChainID != s.ChainID:
		return nil, fmt.Errorf("the anchor is said to be on chain %d, not on chain %d", file.Anchor.ChainID, s.ChainID)
	}
	anchored, err := trust.Locate(proof.Receipt{Record: file.Commit.Record, Proof: file.Anchor.Proof})
	if errors.Is(err, proof.ErrDamaged) {
		return nil, fmt.Errorf("the anchor's proof: %w", err)
	}
	if err != nil {
		return nil, Falsef("the anchor's proof: %w", err)
	}
	if anchored.Checkpoint.Origin != receipts[0].Checkpoint.Origin || anchored.Index != receipts[0].Index {
		return nil, Falsef("the anchor's proof is for another entry or log than the commit's")
	}
	for _, at := range receipts {
		if ours, its := at.Checkpoint, anchored.Checkpoint; ours.Size == its.Size && ours.Root != its.Root {
			return nil, Falsef("the log has forked: the anchor and a receipt sign two histories of %d entries; "+
				"keep this file", its.Size)
		}
	}
	under, err := proof.ParseProof(file.Anchor.Proof)
	if err != nil {
		return nil, err
	}
	tip, err := s.Node.Tip(ctx, s.ChainID)
	if err != nil {
		return nil, err
	}
	tx, err := s.Node.Transaction(ctx, hash)
	switch {
	case err != nil:
		return nil, err
	case !tx.Mined():
		return nil, unknownToNode(hash, time.Unix(int64(tip.Time), 0).Sub(committed))
	case !s.Owns(tx):
		return nil, Falsef("the transaction %s is not from the account %s to itself", hash, s.Account)
	case string(tx.Input) != under.Checkpoint:
		return nil, Falsef("the transaction %s does not carry the checkpoint of the anchor's proof", hash)
	}
	sighting, err := s.Sight(ctx, tip, hash, tx, anchored.Checkpoint.Size)
	if err == nil && sighting.Confirmations < s.Confirmations {
		err = fmt.Errorf("it has %d of the %d confirmations that you asked for",
			sighting.Confirmations, s.Confirmations)
	}
	return sighting, err
}

// Owns reports whether a transaction is from the site's account to itself.
func (s *Site) Owns(tx *Transaction) bool {
	return tx.From == s.Account && tx.To != nil && *tx.To == s.Account
}

// Sight dates a mined transaction.
func (s *Site) Sight(ctx context.Context, tip Block, hash Hash, tx *Transaction, size int64) (*Sighting, error) {
	number := uint64(*tx.BlockNumber)
	block, err := s.Node.Block(ctx, number)
	if err != nil {
		return nil, err
	}
	if block.Hash != *tx.BlockHash {
		return nil, errors.New("the chain reorganised during the check; try again")
	}
	return &Sighting{hash, size, number, block.Hash, time.Unix(int64(block.Time), 0).UTC(), tip.Depth(number)}, nil
}
