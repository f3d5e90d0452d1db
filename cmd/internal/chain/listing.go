package chain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// ListingVersion is the version of the format that Listing describes.
const ListingVersion = 1

const maxAttempts = 1000 // fees rise by an eighth each time, so 64 bits run out first

// A Listing is the publisher's public account of one nonce. It is written before
// anything is sent, so an honest list is never shorter than the chain's.
type Listing struct {
	Version    int        `json:"version"`
	Checkpoint string     `json:"checkpoint"`
	Attempts   []Attempt  `json:"attempts"` // at most one of them can be mined
	Confirmed  *Inclusion `json:"confirmed,omitzero"`
}

// An Attempt is one signed transaction. Fees are in wei for each unit of gas.
type Attempt struct {
	Tx     Hash      `json:"tx"`
	Time   time.Time `json:"time"`
	Gas    uint64    `json:"gas"`
	Tip    uint64    `json:"tip"`
	MaxFee uint64    `json:"max_fee"`
}

// An Inclusion is a transaction's place on the chain.
type Inclusion struct {
	Tx        Hash   `json:"tx"`
	Block     uint64 `json:"block"`
	BlockHash Hash   `json:"block_hash"`
}

// ListingPath returns where a nonce is listed, below the log's prefix.
func ListingPath(chainID uint64, account Address, nonce uint64) string {
	return fmt.Sprintf("anchors/%d/%s/%d", chainID, account, nonce)
}

// ParseListing checks a listing's form.
func ParseListing(text []byte) (Listing, error) {
	var listing Listing
	if err := json.Unmarshal(text, &listing); err != nil {
		return Listing{}, err
	}
	if listing.Version != ListingVersion {
		return Listing{}, fmt.Errorf("a listing of version %d %w", listing.Version, proof.ErrNewerVersion)
	}
	if len(listing.Attempts) == 0 || len(listing.Attempts) > maxAttempts {
		return Listing{}, errors.New("it names no transaction, or too many")
	}
	return listing, nil
}

// FindMined returns the attempt that is in a block, or a nil transaction.
func (n *Node) FindMined(ctx context.Context, listing Listing) (Hash, *Transaction, error) {
	for _, attempt := range slices.Backward(listing.Attempts) {
		if tx, err := n.Transaction(ctx, attempt.Tx); err != nil || tx.Mined() {
			return attempt.Tx, tx, err
		}
	}
	return Hash{}, nil, nil
}

// FindListed is FindMined for a listing of any age. A node forgets where old transactions are but keeps their
// blocks, so it also looks in the block that the listing names.
func (n *Node) FindListed(ctx context.Context, listing Listing) (Hash, *Transaction, error) {
	hash, tx, err := n.FindMined(ctx, listing)
	if tx.Mined() || listing.Confirmed == nil {
		return hash, tx, err
	}
	block, err := Call[struct {
		Transactions []Transaction `json:"transactions"`
	}](ctx, n, "eth_getBlockByNumber", Quantity(listing.Confirmed.Block), true)
	for _, tx := range block.Transactions {
		if err == nil && tx.Hash == listing.Confirmed.Tx && tx.Mined() {
			return tx.Hash, &tx, nil
		}
	}
	return Hash{}, nil, err
}
