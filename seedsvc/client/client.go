// Package client is a game server's end of the Cutcard socket. It checks every
// receipt and deck against a pinned trust file, repeats requests safely, and
// merges concurrent calls into batches.
//
// A [FaceDownHand] keeps each card from all who may not see it, the game server included. A [Hand] gives the game
// server the whole deck, and shows it to everyone at the end:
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
	trust    *proof.Trust
	http     *http.Client
	batcher  batcher[wire.Reply]
	faceDown batcher[wire.FaceDownReply]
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
	c.batcher.post = postTo[wire.Reply](c, "/v1/batch")
	c.faceDown.post = postTo[wire.FaceDownReply](c, "/v2/batch")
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
	return do(ctx, c, &c.batcher, steps)
}

// DoFaceDown is Do for the steps of face-down hands.
func (c *Client) DoFaceDown(ctx context.Context, steps ...FaceDownStep) error {
	return do(ctx, c, &c.faceDown, steps)
}

// A request is a step of either kind of hand, whose reply is an R.
type request[R any] interface {
	encode() ([]byte, error)
	refused(*R) *wire.Error
	// accept checks a reply, and only then changes the step's hand.
	accept(context.Context, *Client, *R) error
	// failed names the step in an error.
	failed(error) error
}

func do[S request[R], R any](ctx context.Context, c *Client, b *batcher[R], steps []S) error {
	var failures []error
	sent, ops := make([]S, 0, len(steps)), make([][]byte, 0, len(steps))
	for _, step := range steps {
		if op, err := step.encode(); err != nil {
			failures = append(failures, step.failed(err))
		} else {
			sent, ops = append(sent, step), append(ops, op)
		}
	}
	if len(sent) == 0 {
		return errors.Join(failures...)
	}
	var replies []R
	err := repeating(ctx, func() (err error) {
		if replies, err = b.send(ctx, ops); err != nil {
			return err
		}
		return heldUp(sent, replies)
	})
	if err != nil {
		return errors.Join(append(failures, err)...)
	}
	for i, step := range sent {
		if refused := step.refused(&replies[i]); refused != nil {
			failures = append(failures, step.failed(refusal(refused)))
		} else if err := step.accept(ctx, c, &replies[i]); err != nil {
			failures = append(failures, step.failed(err))
		}
	}
	return errors.Join(failures...)
}

// heldUp returns a refusal that may pass, unless some step got through.
func heldUp[S request[R], R any](steps []S, replies []R) (first error) {
	for i, step := range steps {
		refused := step.refused(&replies[i])
		if refused == nil {
			return nil
		}
		if first == nil && passing(refusal(refused)) {
			first = refusal(refused)
		}
	}
	return first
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
