package sequencer

import (
	"errors"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestAPair(t *testing.T) {
	onPostgres(t,
		aStandbyAnswersNothingUntilItTakesOver, aStandbyMarksOnlyWhatWasReleased, aFrozenLeaderWakesToNothing,
		aLeaderWithABrokenMarkStepsAside, anEntropyHaltOutlastsATakeover, aRollbackThatOnlyTheLeaderSeesStopsBoth,
		anOldOrHiddenRowDealsNoHandTwice, rowsThatCancelOutDoNotLoad)
}

// standby starts a second appliance, which has joined at the leader's mark.
func (r *rig) standby() *rig {
	other := &rig{t: r.t, dir: r.t.TempDir(), token: r.token, database: r.database}
	other.wall.Store(r.wall.Load())
	joined := r.markAt(must.Get(proof.ParseCheckpoint(must.Get(r.Checkpoint()))))
	must.Do(must.Get(mark.Create(other.path("mark"), joined)).Close())
	must.Do(other.start())
	r.t.Cleanup(other.crash)
	if !other.StandingBy() {
		r.t.Fatal("it does not stand by: ", other.Ready())
	}
	return other
}

// awaitTrouble waits for trouble that has phrase in it.
func (r *rig) awaitTrouble(phrase string) {
	r.t.Helper()
	deadline := time.After(time.Minute)
	for view := r.View(); view.mode == dealing || !strings.Contains(view.why.Error(), phrase); view = r.View() {
		select {
		case <-view.replaced:
		case <-deadline:
			r.t.Fatalf("the trouble is %v, want %q", view.why, phrase)
		}
	}
}

// awaitFollowing waits until a standby has read the store again, from start to end.
func (r *rig) awaitFollowing() {
	for loads := r.View().loads; ; {
		view := r.View()
		if view.loads >= loads+2 {
			return
		}
		<-view.replaced
	}
}

// wantNoAnswers requires a 503 even where the answer would be "not found".
func (r *rig) wantNoAnswers() {
	r.t.Helper()
	r.wantRefusal(deal("t", 9), wire.Unavailable)
	_, checkpointErr := r.Checkpoint()
	_, handErr := r.Hand(r.t.Context(), commit("t", 1).Request)
	_, tableErr := r.Table(r.t.Context(), "none")
	_, listErr := r.Tables(r.t.Context(), "", false, 10)
	_, tileErr := r.Tile(tlog.Tile{H: 8, N: 99, W: 1})
	for i, err := range []error{checkpointErr, handErr, tableErr, listErr, tileErr} {
		if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Code != wire.Unavailable || r.Ready() == nil {
			r.t.Errorf("read %d gave %v", i, err)
		}
	}
}

func aStandbyAnswersNothingUntilItTakesOver(t *testing.T) {
	leader := newRig(t)
	standby := leader.standby()
	dealt := leader.take(commit("t", 1), deal("t", 1))
	standby.wantNoAnswers()
	must.Do(standby.LogReload(t.Context(), nil))
	leader.crash()
	if again := standby.take(deal("t", 1)); again.DeckSeed != dealt.DeckSeed || again.Index != dealt.Index {
		t.Error("the deal changed")
	}
	standby.take(reveal("t", 1))
	standby.wantEvents("init", "start", "takeover")
	if must.Do(leader.start()); !leader.StandingBy() {
		t.Error("the old leader came back as ", leader.Ready())
	}
}

func aStandbyMarksOnlyWhatWasReleased(t *testing.T) {
	leader := newRig(t)
	standby := leader.standby()
	leader.take(commit("t", 1))
	released := leader.View().tree.Size()
	stored, proceed := make(chan bool), make(chan bool)
	leader.onMark.once(func(write func() error) error { close(stored); <-proceed; return write() })
	defer close(proceed)
	go leader.try(deal("t", 1))
	<-stored
	standby.awaitFollowing()
	seen := must.Get(standby.Status()).Size
	if standby.crash(); seen != released+1 || standby.Get().Size != released {
		t.Errorf("%d records are released; the standby saw %d and marked %d", released, seen, standby.Get().Size)
	}
}

func aFrozenLeaderWakesToNothing(t *testing.T) {
	leader := newRig(t)
	leader.take(commit("t", 1))
	frozen, thaw, answered := make(chan bool), make(chan bool), make(chan reply)
	leader.onAppend.once(func(write func() error) error { close(frozen); <-thaw; return write() })
	go func() { answered <- leader.try(deal("t", 1)) }()
	<-frozen
	leader.database.leaseTime = time.Second
	standby := leader.standby()
	leader.edit("UPDATE head SET expires = now()")
	other := deal("t", 1)
	other.Seats = []string{"", "another"}
	standby.take(other)

	close(thaw)
	if result := <-answered; result.Err == nil {
		t.Fatal("the hand was dealt twice")
	}
	leader.awaitTrouble("standing by")
	leader.wantNoAnswers()
	standby.take(reveal("t", 1))
	standby.audit()
}

func aLeaderWithABrokenMarkStepsAside(t *testing.T) {
	leader := newRig(t)
	leader.yieldTime = time.Hour
	leader.restart()
	standby := leader.standby()
	leader.onMark.Store(new(func(func() error) error { return errInjected }))
	leader.wantRefusal(commit("t", 1), wire.Unavailable)
	standby.take(commit("t", 1), deal("t", 1))
	standby.wantEvents("init", "start", "start", "takeover")
}

func anEntropyHaltOutlastsATakeover(t *testing.T) {
	leader := newRig(t)
	standby := leader.standby()
	leader.take(commit("t", 1))
	leader.osStuck.Store(true)
	leader.wantRefusal(commit("t", 2), wire.Unavailable)
	leader.crash()
	standby.take(deal("t", 1))
	standby.wantRefusal(commit("t", 2), wire.Unavailable)
	must.Do(standby.ClearEntropy(t.Context()))
	standby.take(commit("t", 2))
}

func aRollbackThatOnlyTheLeaderSeesStopsBoth(t *testing.T) {
	leader := newRig(t)
	leader.take(commit("t", 1))
	standby := leader.standby()
	standby.crash() // so that its mark lags
	restore := leader.database.snapshot()
	leader.take(deal("t", 1), reveal("t", 1))
	restore()
	leader.wantRefusal(commit("u", 1), wire.Unavailable)
	leader.awaitTrouble("the store has 3 records, but its mark has 5")
	leader.wantNoAnswers()
	leader.crash()
	leader.edit("UPDATE head SET holder = ''")
	standby.wantNoStart(nil, "has barred this database")
}

func anOldOrHiddenRowDealsNoHandTwice(t *testing.T) {
	r := busyRig(t)
	r.editUnkept("DELETE FROM tables; INSERT INTO tables SELECT * FROM old WHERE name = 't'")
	other := deal("t", 121)
	other.Seats = []string{"", "another"}
	r.wantRefusal(other, wire.Unavailable)
	r.wantRefusal(commit("u", 1), wire.Unavailable)
	r.take(commit("v", 1), deal("v", 1), reveal("v", 1))
	r.audit()
	r.wantNoStart(store.ErrDamaged, "out of date")
}

func rowsThatCancelOutDoNotLoad(t *testing.T) {
	r := busyRig(t)
	r.crash()
	r.edit("ALTER TABLE tables DROP CONSTRAINT tables_pkey; INSERT INTO tables SELECT old.* FROM old, generate_series(1, 2) WHERE name = 't'")
	r.wantNoStart(store.ErrDamaged, "out of date")
}
