// Package anchor writes the log's checkpoints to an EVM chain.
//
// Its only state is the public list of anchors, one file a nonce. Each step
// compares that list with the chain and does what is missing, so a restart, a
// dropped transaction and a reorganisation all take the same path. A nonce keeps
// its checkpoint for good: only its fees can change.
package anchor

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
)

// Config is an Anchorer's settings.
type Config struct {
	Node          *chain.Node
	ChainID       uint64
	Key           Key
	Pace          time.Duration // between one anchor and the next, at least
	StuckAfter    time.Duration // before a waiting transaction gets higher fees
	Confirmations uint64        // counting the anchor's own block
	MaxFee        uint64        // in wei for each unit of gas
	Logger        *slog.Logger
}

// An Anchorer owns one account. One goroutine calls Step; any may call the rest.
type Anchorer struct {
	cfg   Config
	files *folder.Folder

	listed    uint64
	resent    map[chain.Hash]time.Time // when each was first sent again, which restarts its wait
	confirmed atomic.Uint64
	balance   atomic.Pointer[float64]
	undone    atomic.Uint64
}

// Open reads the list of anchors. It asks no node.
func Open(files *folder.Folder, cfg Config) (*Anchorer, error) {
	a := &Anchorer{cfg: cfg, files: files, resent: map[chain.Hash]time.Time{}}
	a.balance.Store(new(math.NaN()))
	return a, a.resume()
}

// Balance is the account's balance in wei, or NaN before the node has told it.
func (a *Anchorer) Balance() float64 { return *a.balance.Load() }

// Undone counts the confirmed anchors that reorganisations took back since the start.
func (a *Anchorer) Undone() uint64 { return a.undone.Load() }

// Step brings the list and the chain into line, and anchors head if that is due.
func (a *Anchorer) Step(ctx context.Context, head logsource.Head, now time.Time) error {
	tip, err := a.cfg.Node.Tip(ctx, a.cfg.ChainID)
	if err != nil {
		return err
	}
	balance, err := a.readBalance(ctx)
	if err != nil {
		return err
	}
	if err := a.retreat(ctx); err != nil {
		return err
	}
	mined, err := a.cfg.Node.Sent(ctx, a.cfg.Key.Account, uint64(tip.Number))
	if err != nil {
		return err
	}
	if mined > a.listed {
		return fmt.Errorf("the account %s has sent %d transactions, but only %d are listed; "+
			"restore public/anchors from a copy, or use a new account that nothing else uses",
			a.cfg.Key.Account, mined, a.listed)
	}
	if err := a.confirm(ctx, tip, mined); err != nil {
		return err
	}
	s := sender{a, tip, balance, now}
	if mined == a.listed {
		clear(s.resent)
		return s.start(ctx, head)
	}
	// After a reorganisation there may be several.
	for nonce := max(mined, a.confirmed.Load()); nonce < a.listed; nonce++ {
		if err := s.chase(ctx, nonce); err != nil {
			return err
		}
	}
	return nil
}

// retreat takes back each confirmation whose block has left the chain. A block
// that is still there vouches for all before it.
func (a *Anchorer) retreat(ctx context.Context) error {
	for a.confirmed.Load() > 0 {
		l, err := a.load(a.confirmed.Load() - 1)
		if err != nil {
			return err
		}
		if was := l.Confirmed; was != nil {
			block, err := a.cfg.Node.Block(ctx, was.Block)
			if err != nil || block.Hash == was.BlockHash {
				return err
			}
			a.cfg.Logger.Warn("a reorganisation undid a confirmed anchor", "nonce", l.nonce, "block", was.Block)
			a.undone.Add(1)
		}
		l.Confirmed = nil
		if err := a.save(l); err != nil {
			return err
		}
		a.confirmed.Store(l.nonce)
	}
	return nil
}

// confirm marks the mined anchors that are deep enough.
func (a *Anchorer) confirm(ctx context.Context, tip chain.Block, mined uint64) error {
	for nonce := a.confirmed.Load(); nonce < mined; nonce++ {
		l, err := a.load(nonce)
		if err != nil {
			return err
		}
		hash, tx, err := a.cfg.Node.FindMined(ctx, l.Listing)
		if err != nil {
			return err
		}
		if tx == nil {
			return fmt.Errorf("the account has used nonce %d, but the node shows no anchor with it; "+
				"if that lasts, something else has the key", nonce)
		}
		if tip.Depth(uint64(*tx.BlockNumber)) < a.cfg.Confirmations {
			return nil
		}
		// The next step's retreat relies on each confirmed block descending from the last.
		if err := a.retreat(ctx); err != nil || a.confirmed.Load() != nonce {
			return err
		}
		l.Confirmed = &chain.Inclusion{Tx: hash, Block: uint64(*tx.BlockNumber), BlockHash: *tx.BlockHash}
		if err := a.save(l); err != nil {
			return err
		}
		a.confirmed.Store(nonce + 1)
		a.cfg.Logger.Info("anchored", "size", l.size, "nonce", nonce, "tx", hash, "block", l.Confirmed.Block)
	}
	return nil
}
