package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A load plays at several tables, and keeps every hand that was acknowledged.
type load struct {
	box    *box
	steps  atomic.Int64
	stop   context.CancelFunc
	tables sync.WaitGroup
	hands  [8][]*client.Hand
}

func startLoad(b *box) *load {
	ctx, stop := context.WithCancel(b.t.Context())
	l := &load{box: b, stop: stop}
	for i := range l.hands {
		l.tables.Go(func() {
			for n := uint64(1); ctx.Err() == nil; n++ {
				hand := &client.Hand{Table: fmt.Sprint("t", i), Number: n}
				l.hands[i] = append(l.hands[i], hand)
				for _, step := range stepsOf(hand) {
					if err := b.Client.Do(ctx, step); err == nil {
						l.steps.Add(1)
					} else if !errors.Is(err, context.Canceled) {
						b.t.Error(err)
						return
					}
				}
			}
		})
	}
	b.t.Cleanup(func() { stop(); l.tables.Wait() })
	return l
}

func stepsOf(hand *client.Hand) []client.Step {
	last := client.Reveal(hand)
	if hand.Number%7 == 0 {
		last = client.Void(hand, "misdeal")
	}
	return []client.Step{client.Commit(hand, rig.Holdem), client.Deal(hand, fmt.Sprint(hand.Number), ""), last}
}

// await waits until so many more steps are acknowledged.
func (l *load) await(steps int) {
	want := l.steps.Load() + int64(steps)
	rig.Eventually(l.box.t, func() error {
		if l.box.t.Failed() {
			l.box.t.FailNow()
		}
		if l.steps.Load() < want {
			return errors.New("dealing has not resumed")
		}
		return nil
	})
}

// finish requires that every receipt ever given lies on the log's one history.
func (l *load) finish() {
	l.stop()
	l.tables.Wait()
	t, b := l.box.t, l.box
	report := b.Audit(b.Socket)
	log := must.Get(logsource.Open(t.Context(), b.Socket))
	var records []string
	var hashes []tlog.Hash
	stored := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
		for _, i := range indexes {
			found = append(found, hashes[i])
		}
		return found, nil
	})
	for first := int64(0); first < report.Size; first += proof.TileWidth {
		tile := tlog.Tile{H: proof.TileHeight, L: proof.BundleLevel, N: first / proof.TileWidth, W: int(min(proof.TileWidth, report.Size-first))}
		for _, record := range must.Get(proof.SplitBundle(must.Get(log.Read(proof.TilePath(tile))))) {
			hashes = append(hashes, must.Get(tlog.StoredHashes(int64(len(records)), record, stored))...)
			records = append(records, string(record))
		}
	}
	for _, hands := range l.hands {
		var repeats []client.Step
		for _, hand := range hands {
			for i, receipt := range []*proof.Receipt{hand.File.Commit, hand.File.Deal, hand.File.Reveal} {
				if receipt == nil {
					continue
				}
				given := must.Get(proof.ParseProof(receipt.Proof))
				checkpoint := must.Get(proof.ParseCheckpoint(given.Checkpoint))
				if checkpoint.Size > report.Size || records[given.Index] != receipt.Record || must.Get(tlog.TreeHash(checkpoint.Size, stored)) != checkpoint.Root {
					t.Fatalf("an acknowledged step is lost, or on another history:\n%s", receipt.Record)
				}
				repeats = append(repeats, stepsOf(hand)[i])
			}
		}
		for some := range slices.Chunk(repeats, 256) {
			b.Do(some...) // the client refuses another record, index or deck for a step that it knows
		}
	}
	t.Logf("%d acknowledged steps are all there; the audit counts %+v", l.steps.Load(), report.Total)
}

func TestKillNineUnderLoad(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	l, random := startLoad(b), rand.New(rand.NewPCG(1, 0))
	for range 10 {
		l.await(1 + random.IntN(40))
		b.Kill()
		b.serve()
	}
	l.await(20)
	l.finish()
}
