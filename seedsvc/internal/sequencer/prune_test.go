package sequencer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestPruningOnPostgres(t *testing.T) {
	onPostgres(t, TestAHandIsWholeUntilItsCloseIsPruned, TestPruningTakesNobodysWordAlone, TestPruningWaitsForAPublisher,
		TestPruningCutShortAtEachWrite, TestWhatIsLostIsNotCalledArchived, TestAnOutgrownCheckpointDoesNotStopAStart,
		TestAReadDuringAPruningIsWholeOrArchived, pruningWaitsForAStandby)
}

// play plays a table's next hands in one batch.
func (r *rig) play(table string, hands uint64) {
	ledger, _ := r.Table(r.t.Context(), table)
	var steps []hand.Step
	for n := ledger.Committed + 1; n <= ledger.Committed+hands; n++ {
		steps = append(steps, commit(table, n), deal(table, n), reveal(table, n))
	}
	for _, result := range r.Do(r.t.Context(), me(), steps...) {
		must.Do(result.Err)
	}
}

// archived vouches for every full bundle, from the tiles that are never pruned.
func (r *rig) archived() Archived {
	view := r.View()
	before := view.tree.Size() / bundleLength * bundleLength
	root := must.Get(tlog.TreeHash(before, tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, index := range indexes {
			tile := tlog.TileForIndex(proof.TileHeight, index)
			hashes = append(hashes, must.Get(tlog.HashFromTile(tile, must.Get(r.Tile(tile)), index)))
		}
		return hashes, nil
	})))
	return Archived{From: view.summary.Pruned, Before: before, Root: root}
}

func (r *rig) prune() Pruning { return must.Get(r.Prune(r.t.Context(), r.archived())) }

// fileOf returns the verdict on a hand's file, or the code of its refusal.
func (r *rig) fileOf(table string, n uint64) string {
	logged, err := r.Hand(r.t.Context(), hand.Request{Table: table, Hand: n})
	var file proof.HandFile
	if err == nil {
		file, err = revealed.File(logged)
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return string(refusal.Code)
	}
	trust := must.Get(proof.ParseTrust([]byte("log " + r.VKey() + "\nquorum none")))
	return string(trust.Verify(must.Get(file, err)).Verdict)
}

func (r *rig) wantFiles(table string, first, last uint64, want string) {
	r.t.Helper()
	for n := first; n <= last; n++ {
		if got := r.fileOf(table, n); got != want {
			r.t.Fatalf("hand %d of %s is %s, want %s", n, table, got, want)
		}
	}
}

// wantStored says where the records and their tiles begin, and counts the kept records and the pages.
func (r *rig) wantStored(first int64, kept, pages int) {
	r.t.Helper()
	got := fmt.Sprint(must.Get(r.data.First()), len(must.Get(r.data.Kept(0, 999))), len(must.Get(r.data.Pages(store.Page{}, 999))))
	if want := fmt.Sprint(first, kept, pages); got != want || must.Get(r.data.Tile(0, first/bundleLength-1)) != nil {
		r.t.Errorf("the first record, kept records and pages are %s, want %s", got, want)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

func TestAHandIsWholeUntilItsCloseIsPruned(t *testing.T) {
	r := newRig(t)
	dealt := r.take(commit("stuck", 1), commit("stuck", 2), deal("stuck", 1))
	r.play("idle", 40)
	r.play("busy", 150) // hand 129 is committed at 509, and hand 130 at 512
	r.take(commit("late", 1))
	if got := r.prune(); got != (Pruning{Pruned: 512, Limit: 512}) {
		t.Fatal(got)
	}
	for range 2 {
		r.wantStored(512, 3, 1)
		r.wantFiles("idle", 1, 40, "archived")
		r.wantFiles("busy", 1, 129, "archived")
		r.wantFiles("busy", 130, 150, "valid")
		r.wantFiles("stuck", 1, 2, "open")
		if again := r.take(deal("stuck", 1)); again.DeckSeed != dealt.DeckSeed || again.Index != dealt.Index {
			t.Error("an open hand got another deal")
		}
		size := r.View().tree.Size()
		for _, n := range []uint64{1, 33, 40} { // whose page is gone, and in the row
			for _, step := range []hand.Step{commit("idle", n), deal("idle", n), reveal("idle", n)} {
				r.wantRefusal(step, wire.Archived)
			}
		}
		for path, gone := range map[string]bool{
			"tile/entries/001": true, "tile/0/001": true, "tile/entries/000.p/3": true,
			"tile/entries/002.p/9": false, "tile/0/002.p/9": false, "tile/1/000.p/2": false,
		} {
			_, err := r.Tile(must.Get(proof.ParseTilePath(path)))
			if refusal, _ := errors.AsType[*wire.Error](err); gone != (err != nil) || gone && refusal.Code != wire.Archived {
				t.Errorf("%s: %v", path, err)
			}
		}
		if r.View().tree.Size() != size {
			t.Error("a repeat was logged")
		}
		r.restart()
	}

	// A table goes on from a hand that has left, and a hand that has just closed outlasts the next pruning.
	r.play("idle", 100)
	r.take(reveal("stuck", 1))
	r.prune()
	r.wantFiles("stuck", 1, 1, "valid")
	r.wantFiles("late", 1, 1, "open")
	r.take(deal("stuck", 2), reveal("stuck", 2), deal("late", 1), reveal("late", 1))
	r.play("busy", 50)
	r.prune()
	r.wantFiles("stuck", 1, 2, "archived")
	r.wantStored(1024, 1, 0) // a commit at 1023
}

func TestPruningTakesNobodysWordAlone(t *testing.T) {
	r, other := newRig(t), newRig(t)
	r.minPruneAge = time.Hour
	r.restart()
	other.play("t", 200)
	r.play("t", 100)
	r.pass(time.Minute)
	r.play("t", 100)
	r.pass(time.Hour - time.Minute - time.Millisecond)
	right := r.archived()
	for phrase, wrong := range map[string]Archived{
		"another log's archive":       other.archived(),
		"first 768 records are not":   {Before: 768, Root: right.Root},
		"not a multiple of 256":       {Before: 300, Root: right.Root},
		"0 to 255 were not read back": {From: 256, Before: 512, Root: right.Root},
	} {
		_, err := r.Prune(t.Context(), wrong)
		wantError(t, err, phrase)
	}
	for _, want := range []int64{0, 256} {
		if got := r.prune(); got != (Pruning{want, want, "the minimum age of 1h0m0s"}) {
			t.Errorf("got %v, want %d", got, want)
		}
		r.pass(time.Millisecond)
		r.wall.Add(int64(1000 * time.Hour)) // a leap makes nothing old
	}
	r.wantFiles("t", 100, 200, "valid")
	must.Do(r.Retire(t.Context(), ""))
	_, err := r.Prune(t.Context(), r.archived())
	wantError(t, err, "retired")
}

func TestPruningWaitsForAPublisher(t *testing.T) {
	r := newRig(t)
	r.play("t", 300)
	must.Do(r.NoteCopy(t.Context(), "web", 511))
	r.restart()
	if got := r.prune(); got.Pruned != 256 || !strings.Contains(got.HeldBy, `publisher "web"; if it has gone for good, run `+"`"+`cutcardd forget "web"`) {
		t.Error(got)
	}
	must.Do(r.NoteCopy(t.Context(), "web", 512))
	must.Do(r.NoteCopy(t.Context(), "new", 0))
	if got := r.prune(); got.Pruned != 256 || got.Limit != 256 {
		t.Error(got)
	}
	wantError(t, r.Forget(t.Context(), "nobody"), `["new" "web"]`)
	must.Do(r.Forget(t.Context(), "new"))
	if got := r.prune(); got.Pruned != 512 {
		t.Error(got)
	}
}

func TestPruningCutShortAtEachWrite(t *testing.T) {
	for round := range 10 { // to keep, log, drop records, drop kept ones and drop pages, each lost and then stored
		r := newRig(t)
		r.take(commit("was", 1))
		r.play("t", 90)
		r.prune()
		r.take(deal("was", 1), reveal("was", 1), commit("stuck", 1), deal("stuck", 1))
		r.play("t", 170) // hand 254 is committed at 767
		writes, archived := 0, r.archived()
		r.onAppend.Store(new(func(write func() error) error {
			if writes++; writes <= round/2 {
				return write()
			} else if writes == round/2+1 && round%2 == 1 {
				must.Do(write())
			}
			return errInjected
		}))
		_, err := r.Prune(t.Context(), archived)
		wantError(t, err, errInjected.Error())
		r.restart()
		r.wantFiles("stuck", 1, 1, "open")
		if logged := round >= 3; logged {
			archived = Archived{}
			r.wantFiles("t", 1, 253, "archived")
		} else {
			r.wantFiles("t", 90, 260, "valid")
			r.wantFiles("was", 1, 1, "valid")
		}
		must.Get(r.Prune(t.Context(), archived))
		r.wantStored(768, 3, 1)
		r.wantFiles("t", 254, 260, "valid")
		r.wantFiles("stuck", 1, 1, "open")
	}
}

func TestAReadDuringAPruningIsWholeOrArchived(t *testing.T) {
	r := newRig(t)
	r.take(commit("stuck", 1), deal("stuck", 1))
	r.play("t", 1500)
	ctx, pruned := context.WithCancel(t.Context())
	var others sync.WaitGroup
	for first := range uint64(3) {
		others.Go(func() {
			for n := first; ctx.Err() == nil; n = (n + 301) % 1500 {
				if old, open := r.fileOf("t", n+1), r.fileOf("stuck", 1); old != "valid" && old != "archived" || open != "open" {
					t.Errorf("hand %d is %s, and the open one %s", n+1, old, open)
				}
			}
		})
	}
	archived := r.archived()
	others.Go(func() {
		for ctx.Err() == nil {
			r.play("u", 1)
		}
	})
	_, err := r.Prune(t.Context(), archived)
	pruned()
	others.Wait()
	must.Do(err)
	r.wantFiles("t", 1400, 1400, "archived")
}

func TestWhatIsLostIsNotCalledArchived(t *testing.T) {
	r := newRig(t)
	r.take(commit("forged", 1), commit("lost", 1))
	r.play("t", 160)
	r.prune()
	r.crash()
	r.edit("DELETE FROM pages WHERE n = 7; DELETE FROM kept WHERE n = 3; UPDATE kept SET proven = zeroblob(400) WHERE n = 2")
	must.Do(r.start())
	r.wantFiles("t", 1, 84, "archived")
	r.wantFiles("t", 113, 128, "unavailable")
	r.wantFiles("forged", 1, 1, "unavailable")
	r.wantFiles("lost", 1, 1, "unavailable")
}

func TestAnOutgrownCheckpointDoesNotStopAStart(t *testing.T) {
	r := newRig(t)
	r.seen = []string{r.View().Checkpoint}
	r.play("t", 100)
	r.prune()
	r.restart()
	r.wantFiles("t", 100, 100, "valid")
}

func pruningWaitsForAStandby(t *testing.T) {
	leader := newRig(t)
	leader.play("t", 100)
	standby := leader.standby()
	standby.awaitFollowing()
	standby.crash()
	leader.play("t", 200)
	if got := leader.prune(); got.Pruned != 256 || !strings.Contains(got.HeldBy, standby.dir) {
		t.Fatal(got)
	}
	must.Do(leader.Sync(t.Context()))
	must.Do(standby.start())
	standby.awaitFollowing()
	_, err := standby.Prunable()
	wantError(t, err, "standing by")
	if got := leader.prune(); got.Pruned != 768 {
		t.Fatal(got)
	}

	leader.crash()
	standby.take(commit("t", 301))
	standby.wantRefusal(commit("t", 1), wire.Archived)
	standby.play("u", 100)
	if got := standby.prune(); got.Pruned != 768 || !strings.Contains(got.HeldBy, leader.dir) {
		t.Fatal(got)
	}
	must.Do(standby.Forget(t.Context(), leader.dir))
	standby.prune()
	wantError(t, leader.start(), "must run `cutcardd join` again")
}
