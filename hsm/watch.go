package hsm

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const (
	retryInterval = 250 * time.Millisecond
	keepAliveIdle = 2 * time.Second

	// patience is how many timeouts are allowed for work that is rare and may be slow.
	patience = 10

	// Each stuck call holds a thread, and keeps the library from being
	// finalized, which may be the only cure.
	maxStuckCalls    = 32
	maxStuckTimeouts = 40
)

// calls puts a deadline on calls into a library, which cannot be interrupted.
type calls struct{ stuck atomic.Int32 }

// run waits for call until the timeout. A call that is still running then is
// counted as stuck until it returns, and its session is closed.
func (c *calls) run(timeout time.Duration, call func(context.Context) (*session, error)) (*session, error) {
	type result struct {
		session *session
		err     error
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	done := make(chan result, 1)
	go func() {
		s, err := call(ctx)
		done <- result{s, err}
	}()
	select {
	case r := <-done:
		return r.session, r.err
	case <-ctx.Done():
		c.stuck.Add(1)
		go func() {
			(<-done).session.close()
			c.stuck.Add(-1)
		}()
		return nil, fmt.Errorf("the token did not answer within %v; check the device and its connection: %w",
			timeout, ctx.Err())
	}
}

// watch keeps a healthy session alive and replaces a lost one, until ctx ends.
// A new session is opened beside any stuck call, which may never return.
func (k *Key) watch(ctx context.Context) {
	var giveUp sync.Once
	unblocked := time.Now() // when the key was last healthy, or free of stuck calls
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(retryInterval, k.cfg.Timeout)):
		}
		stuck, fault := k.calls.stuck.Load(), k.Err()
		if stuck == 0 || fault == nil {
			unblocked = time.Now()
		}
		if k.cfg.OnStuck != nil && (stuck >= maxStuckCalls || time.Since(unblocked) > maxStuckTimeouts*k.cfg.Timeout) {
			err := fmt.Errorf("hsm: calls stuck inside %s: %d; only a restart frees them", k.cfg.Module, stuck)
			giveUp.Do(func() { go k.cfg.OnStuck(err) })
		}
		switch {
		case fault == nil:
			k.keepAlive()
		case k.refusal() != nil:
			k.replace(nil, k.refusal())
		case stuck < maxStuckCalls:
			k.replace(k.calls.run(k.cfg.Timeout, k.reconnect))
		}
	}
}

func (k *Key) keepAlive() {
	if !k.turn.TryLock() {
		return
	}
	defer k.turn.Unlock()
	if time.Since(k.lastUse) >= keepAliveIdle {
		_ = k.do((*session).ping) // Err tells of a failure.
	}
}

func (k *Key) replace(s *session, err error) {
	k.turn.Lock()
	defer k.turn.Unlock()
	k.settle(s, err)
}
