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
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	loadTables = 8
	// A load runs flat out until this many steps past the latest wait, which is when faults strike. Then it slows to a
	// step a table in each trickle, so that a long outage or a slow command does not grow the log without bound.
	loadBurst = 100
	trickle   = 50 * time.Millisecond
)

// A load plays at several tables, half of them face down, and keeps every hand that was acknowledged.
type load struct {
	box     *box
	steps   atomic.Int64
	awaited atomic.Int64
	stop    context.CancelFunc
	tables  sync.WaitGroup

	hands    [loadTables / 2][]*client.Hand
	faceDown [loadTables / 2][]*rig.FaceDown
}

func startLoad(b *box) *load {
	ctx, stop := context.WithCancel(b.t.Context())
	l := &load{box: b, stop: stop}
	for i := range l.hands {
		l.tables.Go(func() {
			for n, going := uint64(1), true; going; n++ {
				hand := &client.Hand{Table: fmt.Sprint("t", i), Number: n}
				l.hands[i] = append(l.hands[i], hand)
				going = takeEach(ctx, l, b.Client.Do, stepsOf(hand))
			}
		})
		l.tables.Go(func() {
			for n, going := uint64(1), true; going; n++ {
				hand := rig.NewFaceDown(fmt.Sprint("t", len(l.hands)+i), n, 3)
				l.faceDown[i] = append(l.faceDown[i], hand)
				going = takeEach(ctx, l, b.Client.DoFaceDown, faceDownStepsOf(hand))
			}
		})
	}
	b.t.Cleanup(func() { stop(); l.tables.Wait() })
	return l
}

func takeEach[S any](ctx context.Context, l *load, do func(context.Context, ...S) error, steps []S) (going bool) {
	for _, step := range steps {
		if l.steps.Load() > l.awaited.Load()+loadBurst {
			time.Sleep(trickle)
		}
		if err := do(ctx, step); err != nil {
			if !errors.Is(err, context.Canceled) {
				l.box.t.Error(err)
			}
			return false
		}
		l.steps.Add(1)
	}
	return true
}

func faceDownStepsOf(hand *rig.FaceDown) []client.FaceDownStep {
	switch steps := hand.Steps(); hand.Number % 7 {
	case 3:
		return append(steps[:1], hand.Void("", "no-seed", 1))
	case 5:
		return append(steps[:3], hand.Void("all call\n", "misdeal"))
	default:
		return steps
	}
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
	l.awaited.Store(want)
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
// It returns how many there were of each kind of hand.
func (l *load) finish() (revealed, faceDown int) {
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
	requireLogged := func(receipt proof.Receipt) {
		given := must.Get(proof.ParseProof(receipt.Proof))
		checkpoint := must.Get(proof.ParseCheckpoint(given.Checkpoint))
		if checkpoint.Size > report.Size || records[given.Index] != receipt.Record || must.Get(tlog.TreeHash(checkpoint.Size, stored)) != checkpoint.Root {
			t.Fatalf("an acknowledged step is lost, or on another history:\n%s", receipt.Record)
		}
	}
	var repeats []client.Step
	for _, hand := range slices.Concat(l.hands[:]...) {
		for i, receipt := range []*proof.Receipt{hand.File.Commit, hand.File.Deal, hand.File.Reveal} {
			if receipt != nil {
				requireLogged(*receipt)
				repeats = append(repeats, stepsOf(hand)[i])
			}
		}
	}
	var faceDownRepeats []client.FaceDownStep
	for _, hand := range slices.Concat(l.faceDown[:]...) {
		if hand.Records.Commit == nil {
			continue
		}
		feed := hand.Feed(2, "")
		requireLogged(feed.Commit)
		for _, step := range feed.Steps {
			requireLogged(step.Receipt)
		}
		hand.Open(t, 2)
		faceDownRepeats = append(faceDownRepeats, faceDownStepsOf(hand)[:1+len(feed.Steps)]...)
	}
	// The client refuses another record, index or deck for a step that it knows.
	for some := range slices.Chunk(repeats, 256) {
		b.Do(some...)
	}
	for some := range slices.Chunk(faceDownRepeats, 256) {
		b.DoFaceDown(some...)
	}
	t.Logf("%d acknowledged steps are all there; the audit counts %+v", l.steps.Load(), report.Total)
	return len(repeats), len(faceDownRepeats)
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
