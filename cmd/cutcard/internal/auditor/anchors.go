package auditor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A mistyped account may have sent millions of transactions.
const maxAnchorProblems = 20

// Anchors sets the account's transactions against the anchors that were found.
type Anchors struct {
	ChainID uint64        `json:"chain_id"`
	Account chain.Address `json:"account"`
	Sent    uint64        `json:"sent"`
	Found   []Anchor      `json:"found"`
}

// An Anchor is a transaction that carries a checkpoint of the audited history.
type Anchor struct {
	Nonce uint64 `json:"nonce"`
	chain.Sighting
}

// An anchorAudit accounts for every nonce of the site's account. The publisher's
// list only says where to look: all that counts comes from the user's node.
type anchorAudit struct {
	log   *logsource.Log
	trust *proof.Trust
	site  *chain.Site

	tip    chain.Block
	sent   uint64
	found  map[uint64]Anchor
	latest *Anchor // of those found
}

// check goes through the nonces that are not yet accounted for.
func (a *anchorAudit) check(ctx context.Context, head logsource.Head) (problems []error) {
	if a.sent == 0 {
		return []error{
			fmt.Errorf("the account %s has no confirmed transaction, so nothing is anchored", a.site.Account),
		}
	}
	for nonce := range a.sent {
		if _, done := a.found[nonce]; done {
			continue
		}
		if len(problems) == maxAnchorProblems {
			return append(problems,
				fmt.Errorf("the anchors from nonce %d on were not checked, after so many problems", nonce))
		}
		sighting, err := a.find(ctx, head, nonce)
		if err != nil {
			problems = append(problems, fmt.Errorf("the anchor with nonce %d: %w", nonce, err))
			continue
		}
		anchor := Anchor{nonce, *sighting}
		if a.found[nonce] = anchor; a.latest == nil || nonce > a.latest.Nonce {
			a.latest = &anchor
		}
	}
	return problems
}

// count learns how many transactions are deep enough. After a reorganisation
// that reached one of those found, it starts again.
func (a *anchorAudit) count(ctx context.Context) error {
	tip, err := a.site.Node.Tip(ctx, a.site.ChainID)
	if err != nil {
		return err
	}
	if a.latest != nil {
		block, err := a.site.Node.Block(ctx, a.latest.Block)
		if err != nil {
			return err
		}
		if block.Hash != a.latest.BlockHash {
			clear(a.found)
			a.latest = nil
		}
	}
	blocks := tip.Depth(0)
	sent, err := a.site.Node.Sent(ctx, a.site.Account, blocks-min(a.site.Confirmations, blocks))
	if err == nil {
		a.tip, a.sent = tip, sent
	}
	return err
}

func (a *anchorAudit) find(ctx context.Context, head logsource.Head, nonce uint64) (*chain.Sighting, error) {
	path := chain.ListingPath(a.site.ChainID, a.site.Account, nonce)
	text, err := a.log.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the account has used this nonce, but it is left out of the publisher's list")
	}
	if err != nil {
		return nil, err
	}
	listing, err := chain.ParseListing(text)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read: %w", path, err)
	}
	hash, tx, err := a.site.Node.FindListed(ctx, listing)
	switch {
	case err != nil:
		return nil, err
	case tx == nil:
		return nil, errors.New("your node has none of the transactions that are listed for it; " + chain.WhyUnknown)
	case tx.From != a.site.Account || uint64(tx.Nonce) != nonce:
		// Nobody signed the list, so any mirror can write this.
		return nil, fmt.Errorf("%s lists the transaction %s, which has another sender or nonce", path, hash)
	case !a.site.Owns(tx):
		return nil, chain.Falsef("the transaction %s is not an anchor: it is not from the account to itself", hash)
	}
	anchored, err := logsource.OpenHead(a.trust, string(tx.Input))
	if errors.Is(err, proof.ErrUnknownLog) {
		return nil, err
	}
	if err != nil {
		return nil, chain.Falsef("the transaction %s is not an anchor: %w", hash, err)
	}
	if err := logsource.Consistent(a.log.Read, anchored, head); err != nil {
		return nil, fmt.Errorf("comparing its checkpoint with the log's: %w", err)
	}
	if anchored.Size > head.Size {
		// The log may yet grow in another way, so this is not settled.
		return nil, fmt.Errorf("it covers %d records, and the log showed only %d; try again", anchored.Size, head.Size)
	}
	return a.site.Sight(ctx, a.tip, hash, tx, anchored.Size)
}

func (a *anchorAudit) report() *Anchors {
	r := &Anchors{ChainID: a.site.ChainID, Account: a.site.Account, Sent: a.sent}
	for _, nonce := range slices.Sorted(maps.Keys(a.found)) {
		r.Found = append(r.Found, a.found[nonce])
	}
	return r
}
