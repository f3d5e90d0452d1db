package client

import (
	"context"
	"sync"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

// A call goes out at once while few batches are in flight. Past that, calls
// gather until one returns or they fill a batch. No timer holds a call back.
const (
	maxEagerBatches    = 3
	maxBatchesInFlight = 16
	maxOpBytes         = wire.MaxBatchBody - len(`{"ops":[]}`)
)

// A batcher merges concurrent calls. One call's ops stay together and in order.
type batcher[R any] struct {
	post func(ops [][]byte) ([]R, error)

	mu         sync.Mutex
	waiting    []*call[R]
	waitingOps int
	inFlight   int
}

type call[R any] struct {
	ctx   context.Context
	ops   [][]byte
	bytes int

	replies []R
	err     error
	done    chan struct{}
}

func (b *batcher[R]) send(ctx context.Context, ops [][]byte) ([]R, error) {
	c := &call[R]{ctx: ctx, ops: ops, done: make(chan struct{})}
	for _, op := range ops {
		c.bytes += len(op) + len(",")
	}
	if len(ops) > wire.MaxBatchOps || c.bytes > maxOpBytes {
		return nil, refusal(wire.TooLarge.Errorf("one call takes at most %d steps and 4 MiB", wire.MaxBatchOps))
	}
	b.mu.Lock()
	b.waiting, b.waitingOps = append(b.waiting, c), b.waitingOps+len(ops)
	if b.inFlight < maxEagerBatches || b.inFlight < maxBatchesInFlight && b.waitingOps >= wire.MaxBatchOps {
		b.inFlight++
		go b.fly(b.take())
	}
	b.mu.Unlock()
	select {
	case <-c.done:
		return c.replies, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// take removes as many waiting calls as fit in a batch. The lock is held.
func (b *batcher[R]) take() (calls []*call[R]) {
	ops, bytes := 0, 0
	for len(b.waiting) > 0 {
		c := b.waiting[0]
		if ops+len(c.ops) > wire.MaxBatchOps || bytes+c.bytes > maxOpBytes {
			break
		}
		b.waiting[0], b.waiting, b.waitingOps = nil, b.waiting[1:], b.waitingOps-len(c.ops)
		if c.ctx.Err() == nil {
			calls, ops, bytes = append(calls, c), ops+len(c.ops), bytes+c.bytes
		}
	}
	return calls
}

// fly sends batches until no call is waiting.
func (b *batcher[R]) fly(calls []*call[R]) {
	for {
		b.exchange(calls)
		b.mu.Lock()
		if calls = b.take(); len(calls) == 0 {
			b.inFlight--
			b.mu.Unlock()
			return
		}
		b.mu.Unlock()
	}
}

func (b *batcher[R]) exchange(calls []*call[R]) {
	var ops [][]byte
	for _, c := range calls {
		ops = append(ops, c.ops...)
	}
	replies, err := b.post(ops)
	for _, c := range calls {
		if c.err = err; err == nil {
			c.replies, replies = replies[:len(c.ops)], replies[len(c.ops):]
		}
		close(c.done)
	}
}
