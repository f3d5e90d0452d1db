// Package client is a game server's end of the Cutcard socket. It checks every
// receipt and deck against a pinned trust file, repeats requests safely, and
// merges concurrent calls into batches.
//
//	c := client.New("/run/cutcard/game.sock", trust)
//	hand := &client.Hand{Table: "holdem-7", Number: 1}
//	err := c.Do(ctx, client.Commit(hand, game))
//	// Show hand.File.Commit to the players, and collect their seeds.
//	err = c.Do(ctx, client.Deal(hand, "lucky 7", ""))
//	// Play with hand.Seats and hand.Board.
//	err = c.Do(ctx, client.Reveal(hand))
//	// Give hand.File to the players.
package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	attemptTimeout = 15 * time.Second
	firstPause     = 10 * time.Millisecond
	longestPause   = 500 * time.Millisecond
)

// ErrUnverified marks a reply that failed its checks. Do not use the appliance
// until you know why.
var ErrUnverified = errors.New("the appliance's reply does not verify")

// An Error is the appliance's refusal.
type Error struct {
	Code    string // the protocol's, such as "conflict" or "out_of_order"
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

func refusal(e *wire.Error) error { return &Error{string(e.Code), e.Message} }

// A Client is safe for concurrent use, and is best shared by all tables.
type Client struct {
	trust   *proof.Trust
	http    *http.Client
	batcher batcher
}

// New returns a client of the socket at path. It connects when it is first used.
func New(path string, trust *proof.Trust) *Client {
	c := &Client{trust: trust, http: &http.Client{
		Timeout: attemptTimeout,
		Transport: &http.Transport{
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, "unix", path)
			},
			MaxIdleConnsPerHost: maxBatchesInFlight,
			IdleConnTimeout:     time.Minute,
			DisableCompression:  true,
		},
	}}
	c.batcher.post = c.postBatch
	return c
}

// Close closes the connections that are not in use.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Do takes the steps in order, in one round trip, and fills in their hands. Each
// step succeeds or fails alone, and the error joins those that failed.
//
// While the appliance is away or overloaded, Do repeats the request until ctx
// ends. Once any step has got through it returns, so that a paused appliance does
// not hold up the hand in play. If ctx ends, or the code is "unavailable", a step
// may or may not have been taken: calling Do again with it is always safe.
func (c *Client) Do(ctx context.Context, steps ...Step) error {
	var unsent error
	sent, ops := make([]Step, 0, len(steps)), make([][]byte, 0, len(steps))
	for _, step := range steps {
		if op, err := step.encode(); err != nil {
			unsent = errors.Join(unsent, step.failed(err))
		} else {
			sent, ops = append(sent, step), append(ops, op)
		}
	}
	if len(sent) == 0 {
		return unsent
	}
	return errors.Join(unsent, c.take(ctx, sent, ops))
}

func (c *Client) take(ctx context.Context, steps []Step, ops [][]byte) error {
	var replies []wire.Reply
	err := repeating(ctx, func() (err error) {
		if replies, err = c.batcher.send(ctx, ops); err != nil {
			return err
		}
		if slices.ContainsFunc(replies, func(r wire.Reply) bool { return r.Error == nil }) {
			return nil
		}
		for _, reply := range replies {
			if err := refusal(reply.Error); passing(err) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, step := range steps {
		if stepErr := c.accept(ctx, step, &replies[i]); stepErr != nil {
			err = errors.Join(err, step.failed(stepErr))
		}
	}
	return err
}

// repeating tries until it succeeds, fails for good, or ctx ends.
func repeating(ctx context.Context, try func() error) error {
	var last error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if passing(err) {
			last = err
		} else if ctx.Err() == nil || !errors.Is(err, ctx.Err()) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), last)
		}
	}
}

// A brokenExchange is a request that got no whole answer.
type brokenExchange struct{ error }

func (e brokenExchange) Unwrap() error { return e.error }

// passing reports whether the same request might succeed later.
func passing(err error) bool {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Code == string(wire.Unavailable) || refused.Code == string(wire.Overloaded)
	}
	_, broken := errors.AsType[brokenExchange](err)
	return broken
}

func unverified(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrUnverified, fmt.Errorf(format, args...))
}
