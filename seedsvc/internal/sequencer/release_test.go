package sequencer

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// The store already shows the deal while its mark is written and its head signed.
func TestNothingIsReleasedBeforeItIsDurable(t *testing.T) {
	for _, slow := range []string{"store", "mark", "hsm"} {
		t.Run(slow, func(t *testing.T) {
			r := newRig(t)
			r.take(commit("t", 1))
			before := r.View()
			stored, proceed := make(chan bool), make(chan bool)
			hold := func(write func() error) error {
				err := write()
				close(stored)
				if slow != "hsm" {
					<-proceed
				}
				return err
			}
			if slow == "store" {
				r.onAppend.once(hold)
			} else {
				r.onMark.once(hold)
			}
			if slow == "hsm" {
				r.token.BeforeSign.Store(new(func() error { <-proceed; return nil })) //nolint:unparam // the hook's type
			}
			results := make(chan reply, 2)
			go func() { results <- r.try(deal("t", 1)) }()
			<-stored
			go func() { results <- r.try(deal("t", 1)) }()

			impatient, cancel := context.WithCancel(t.Context())
			cancel()
			_, handErr := r.Hand(impatient, commit("t", 1).Request)
			_, listErr := r.Tables(impatient, "", false, 10)
			_, tileErr := r.Tile(tlog.Tile{H: 8, L: proof.BundleLevel, W: int(before.tree.Size()) + 1})
			if handErr == nil || listErr == nil || tileErr == nil || r.View() != before || len(results) > 0 {
				t.Errorf("released early: %v, %v, %v, %d replies", handErr, listErr, tileErr, len(results))
			}
			close(proceed)
			if a, b := <-results, <-results; a.Err != nil || a.DeckSeed != b.DeckSeed || a.Index != b.Index {
				t.Errorf("%+v, and its repeat %+v", a, b)
			}
		})
	}
}

func TestWhatQueuesDuringABatchSharesTheNext(t *testing.T) {
	r := newRig(t)
	writing, proceed := make(chan bool), make(chan bool)
	r.onAppend.once(func(write func() error) error { close(writing); <-proceed; return write() })
	signatures := r.token.Signatures.Load()
	var callers sync.WaitGroup
	callers.Go(func() { r.take(commit("first", 1)) })
	<-writing
	for i := range 50 {
		callers.Go(func() { r.take(commit(fmt.Sprint("t", i), 1)) })
	}
	for must.Get(r.Status()).Queued < 50 {
		runtime.Gosched()
	}
	if err := r.Do(t.Context(), me(), make([]hand.Step, maxQueuedSteps)...)[0].Err; err == nil || err.(*wire.Error).Code != wire.Overloaded { //nolint:errorlint // it is not wrapped
		t.Errorf("the queue is not bounded: %v", err)
	}
	close(proceed)
	callers.Wait()
	if got := r.token.Signatures.Load() - signatures; got != 2 {
		t.Errorf("%d signatures for two batches", got)
	}
}

func TestEachWriteFailingBothWays(t *testing.T) {
	lost := func(func() error) error { return errInjected }
	stored := func(write func() error) error { must.Do(write()); return errInjected }
	faults := map[string]func(*rig){
		"store, lost":   func(r *rig) { r.onAppend.once(lost) },
		"store, stored": func(r *rig) { r.onAppend.once(stored) },
		"mark, lost":    func(r *rig) { r.onMark.once(lost) },
		"mark, stored":  func(r *rig) { r.onMark.once(stored) },
		"signature": func(r *rig) {
			r.token.BeforeSign.Store(new(func() error { r.token.BeforeSign.Store(nil); return errInjected }))
		},
	}
	for name, inject := range faults {
		for _, crash := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", crash ", crash), func(t *testing.T) {
				t.Parallel()
				r := newRig(t)
				steps := []hand.Step{commit("t", 1), deal("t", 1), commit("t", 2), reveal("t", 1)}
				var acknowledged []reply
				for _, op := range steps {
					inject(r)
					if r.wantRefusal(op, wire.Unavailable); crash {
						r.restart()
					}
					acknowledged = append(acknowledged, r.take(op))
					r.take(op) // lets any recovery finish
				}
				r.restart()
				for i, op := range steps {
					if got, want := r.take(op), acknowledged[i]; got.Index != want.Index || string(got.Text) != string(want.Text) || got.DeckSeed != want.DeckSeed {
						t.Errorf("%+v changed", op)
					}
				}
				r.audit()
			})
		}
	}
}

// A write that failed may be readable and yet not durable. If it were released, a
// power cut would take it back, and the hand could be dealt a second time.
func TestReadableIsNotDurable(t *testing.T) {
	for _, restart := range []bool{false, true} {
		r := newRig(t)
		r.take(commit("t", 1))
		cutPower := r.snapshot()
		r.onAppend.Store(new(func(write func() error) error { _ = write(); return errInjected })) // no sync succeeds
		r.wantRefusal(deal("t", 1), wire.Unavailable)
		<-r.View().replaced // it has tried to recover
		r.wantRefusal(deal("t", 1), wire.Unavailable)
		if _, err := r.Hand(t.Context(), commit("t", 1).Request); err == nil || r.Ready() == nil {
			t.Fatal("the unsynced deal can be read")
		}
		if restart {
			r.crash()
			r.onAppend.once(func(func() error) error { return errInjected })
			if r.start() == nil {
				t.Fatal("it started without a synced write")
			}
		}
		cutPower()
		must.Do(r.start())
		other := deal("t", 1)
		other.Seats = []string{"", "another"}
		r.take(other, reveal("t", 1))
		r.audit()
	}
}

func TestAFailingHSMDoesNotFillTheLog(t *testing.T) {
	r := newRig(t)
	r.token.BeforeSign.Store(new(func() error { return errInjected }))
	for n := range 3 {
		r.wantRefusal(commit(fmt.Sprint("t", n), 1), wire.Unavailable)
		<-r.View().replaced
	}
	r.token.BeforeSign.Store(nil)
	r.take(commit("t", 1))
	if r.wantEvents("init", "start", "recover"); r.View().tree.Size() != 5 {
		t.Errorf("%d records", r.View().tree.Size())
	}
}

// inBatch holds the sequencer between the store's sync and the mark's, until the function is called.
func (r *rig) inBatch(op hand.Step) (finish func()) {
	stored, proceed, done := make(chan bool), make(chan bool), make(chan reply)
	r.onMark.once(func(write func() error) error { stored <- true; <-proceed; return write() })
	go func() { done <- r.try(op) }()
	<-stored
	return func() { close(proceed); must.Do((<-done).Err) }
}

func TestAListOfOpenTablesWaitsForTheRevealThatShortensIt(t *testing.T) {
	r := newRig(t)
	r.take(commit("t", 1), deal("t", 1))
	finish := r.inBatch(reveal("t", 1))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if tables, err := r.Tables(gone, "", true, 10); err == nil {
		t.Errorf("it did not wait, and listed %v", tables)
	}
	finish()
	if tables := must.Get(r.Tables(gone, "", true, 10)); len(tables) != 0 {
		t.Errorf("it listed %v", tables)
	}
}

func TestARequestThatNobodyWaitsForLeavesTheQueue(t *testing.T) {
	r := newRig(t)
	finish := r.inBatch(commit("t", 1))
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if err := r.Do(gone, me(), commit("u", 1))[0].Err; err == nil || must.Get(r.Status()).Queued != 0 {
		t.Errorf("it gave %v, and %d steps are queued", err, must.Get(r.Status()).Queued)
	}
	finish()
	r.take(deal("t", 1))
	r.wantRefusal(deal("u", 1), wire.OutOfOrder)
}

// The read sees a deal that is then lost, and another record takes its index.
func TestAReadDoesNotOutliveARecovery(t *testing.T) {
	r := newRig(t)
	r.take(commit("t", 1))
	for _, table := range storeTables {
		r.edit("CREATE TABLE saved_" + table + " AS SELECT * FROM " + table)
	}
	stored, read, recovered := make(chan bool), make(chan bool), make(chan bool)
	r.onAppend.once(func(write func() error) error {
		must.Do(write())
		close(stored)
		<-read
		for _, table := range storeTables {
			r.edit("DELETE FROM " + table + "; INSERT INTO " + table + " SELECT * FROM saved_" + table)
		}
		return errInjected
	})
	r.onRead.once(func(query func() error) error {
		<-stored
		defer func() { close(read); <-recovered }()
		return query()
	})
	answered := make(chan error)
	go func() {
		table, err := r.Table(t.Context(), "t")
		if table.Dealt {
			t.Error("it shows a deal that the log does not have")
		}
		answered <- err
	}()
	for r.onRead.Load() != nil { // until the read has its first view
		runtime.Gosched()
	}
	r.wantRefusal(deal("t", 1), wire.Unavailable)
	r.take(commit("u", 1))
	close(recovered)
	if err := <-answered; err == nil || !strings.Contains(err.Error(), "recovered from a fault") {
		t.Errorf("the read gave %v", err)
	}
}
