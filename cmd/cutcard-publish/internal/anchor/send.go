package anchor

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
)

// The reasons for which an anchor waits on the operator.
var (
	ErrFeeCap = errors.New("the fee cap is too low for the chain's fees")
	ErrFunds  = errors.New("the account cannot pay for an anchor")
)

// A sender holds what one step has learnt.
type sender struct {
	*Anchorer
	tip     chain.Block
	balance *big.Int
	now     time.Time
}

func (a *Anchorer) readBalance(ctx context.Context) (*big.Int, error) {
	text, err := chain.Call[string](ctx, a.cfg.Node, "eth_getBalance", a.cfg.Key.Account, "latest")
	if err != nil {
		return nil, err
	}
	balance, ok := new(big.Int).SetString(text, 0)
	if !ok {
		return nil, errors.New("the node's answer for the balance is not a number")
	}
	roughly, _ := balance.Float64()
	a.balance.Store(&roughly)
	return balance, nil
}

// start anchors head, if the log has grown and the pace allows.
func (s sender) start(ctx context.Context, head logsource.Head) error {
	if head.Size == 0 {
		return nil
	}
	if s.listed > 0 {
		last, err := s.load(s.listed - 1)
		if err != nil || head.Size <= last.size || s.now.Sub(last.Attempts[0].Time) < s.cfg.Pace {
			return err
		}
	}
	fresh := chain.Listing{Version: chain.ListingVersion, Checkpoint: head.Bare()}
	return s.attempt(ctx, listing{fresh, s.listed, head.Size})
}

// chase sees to an anchor that is listed but not mined.
func (s sender) chase(ctx context.Context, nonce uint64) error {
	l, err := s.load(nonce)
	if err != nil {
		return err
	}
	last := l.Attempts[len(l.Attempts)-1]
	waiting, err := s.cfg.Node.Transaction(ctx, last.Tx)
	if err != nil || waiting.Mined() {
		return err
	}
	if waiting == nil { // it was dropped, undone or never sent, or the node hides its pool
		err = s.send(ctx, l)
		if _, again := s.resent[last.Tx]; !again {
			s.resent[last.Tx] = s.now
		}
	}
	if s.now.Sub(last.Time) < s.cfg.StuckAfter || s.now.Sub(s.resent[last.Tx]) < s.cfg.StuckAfter {
		return err
	}
	return s.attempt(ctx, l)
}

// attempt sends a listing's checkpoint at the chain's present fees, outbidding any earlier attempt.
func (s sender) attempt(ctx context.Context, l listing) error {
	if s.tip.BaseFee == nil {
		return errors.New("this chain has no base fee: anchors need EIP-1559")
	}
	tip, err := chain.Call[chain.Quantity](ctx, s.cfg.Node, "eth_maxPriorityFeePerGas")
	if err != nil {
		return err
	}
	next, err := price(uint64(*s.tip.BaseFee), uint64(tip), s.cfg.MaxFee, l.Attempts)
	if err != nil {
		return err
	}
	account := s.cfg.Key.Account
	call := map[string]any{"from": account, "to": account, "data": chain.Data(l.Checkpoint)}
	gas, err := chain.Call[chain.Quantity](ctx, s.cfg.Node, "eth_estimateGas", call)
	if err != nil {
		return err
	}
	next.Gas, next.Time = uint64(gas+gas/4), s.now.UTC() // on a rollup the estimate moves; unused gas is not paid for
	cost := new(big.Int).Mul(new(big.Int).SetUint64(next.Gas), new(big.Int).SetUint64(next.MaxFee))
	if cost.Cmp(s.balance) > 0 {
		return fmt.Errorf("%w: %s holds %s wei and needs %s; send it funds", ErrFunds, account, s.balance, cost)
	}
	if _, next.Tx, err = s.cfg.Key.sign(s.cfg.ChainID, l, next); err != nil {
		return err
	}
	l.Attempts = append(l.Attempts, next)
	return s.send(ctx, l)
}

// send lists the last attempt durably, and only then lets it out.
func (s sender) send(ctx context.Context, l listing) error {
	last := l.Attempts[len(l.Attempts)-1]
	if last.MaxFee > s.cfg.MaxFee {
		return fmt.Errorf("%w: nonce %d was signed at %d wei a gas, under a higher cap",
			ErrFeeCap, l.nonce, last.MaxFee)
	}
	raw, _, err := s.cfg.Key.sign(s.cfg.ChainID, l, last)
	if err != nil {
		return err
	}
	if err := s.save(l); err != nil {
		return err
	}
	s.listed = max(s.listed, l.nonce+1)
	_, err = chain.Call[chain.Hash](ctx, s.cfg.Node, "eth_sendRawTransaction", raw)
	return err
}

// price chooses fees of at most limit, which is below 2^60.
func price(base, tip, limit uint64, earlier []chain.Attempt) (least chain.Attempt, err error) {
	const advice = "wait, or raise max_fee_gwei"
	if base > limit {
		return least, fmt.Errorf("%w: the base fee is %d wei a gas; %s", ErrFeeCap, base, advice)
	}
	if len(earlier) > 0 { // nodes replace a transaction only for a tenth more on both fees
		last := earlier[len(earlier)-1]
		least.Tip, least.MaxFee = last.Tip+last.Tip/8+1, last.MaxFee+last.MaxFee/8+1
		if least.MaxFee > limit {
			return least, fmt.Errorf("%w: an anchor is stuck at %d wei a gas; %s", ErrFeeCap, last.MaxFee, advice)
		}
	}
	tip = max(min(tip, limit), least.Tip)
	return chain.Attempt{Tip: tip, MaxFee: max(min(2*base+tip, limit), least.MaxFee)}, nil
}
