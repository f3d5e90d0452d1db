package sequencer

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (r *rig) wantNoStart(want error, phrase string) {
	r.t.Helper()
	r.crash()
	signatures := r.token.Signatures.Load()
	if err := r.start(); err == nil || want != nil && !errors.Is(err, want) || !strings.Contains(err.Error(), phrase) {
		r.t.Fatalf("starting gave %v, want %v with %q", err, want, phrase)
	}
	if r.token.Signatures.Load() != signatures {
		r.t.Error("it signed all the same")
	}
}

func TestARestoredStoreIsRefused(t *testing.T) {
	r := newRig(t)
	r.take(commit("t", 1))
	restore := r.snapshot()
	r.take(deal("t", 1), reveal("t", 1))
	restore()
	r.wantNoStart(ErrRollback, "the store has 3 records, but its mark has 5")
}

func TestAWholeMachineRollbackNeedsACheckpointFromElsewhere(t *testing.T) {
	for _, dealsOn := range []bool{false, true} {
		r := newRig(t)
		r.take(commit("t", 1))
		restore, oldMark := r.snapshot(), must.Get(os.ReadFile(r.path("mark")))
		r.take(deal("t", 1), reveal("t", 1))
		published := r.View().Checkpoint
		restore()
		must.Do(os.WriteFile(r.path("mark"), oldMark, 0o600))
		phrase := "the store has 3 records, but a signed checkpoint has 5"
		if dealsOn { // nothing on the box can tell
			must.Do(r.start())
			r.take(commit("t", 2), commit("u", 1))
			phrase = "not the history of a signed checkpoint"
		}
		r.seen = []string{published}
		r.wantNoStart(ErrRollback, phrase)
		r.seen = nil
		r.wantNoStart(ErrRollback, "its mark")
	}
}

func TestOnlyItsOwnKeyAndCheckpointsAreTaken(t *testing.T) {
	r, other := newRig(t), newRig(t)
	other.take(commit("t", 1), commit("t", 2))
	r.seen = []string{other.View().Checkpoint}
	r.wantNoStart(nil, "not one of this log's")
	r.seen = nil
	must.Do(r.start())
	r.crash()
	token := r.token
	r.token = testtoken.New()
	r.wantNoStart(nil, "pinned to the key")
	r.token = token
	must.Do(os.WriteFile(r.path("mark"), must.Get(os.ReadFile(other.path("mark"))), 0o600))
	r.wantNoStart(nil, "another log's")
}

func (r *rig) edit(statements string) {
	if r.database != nil {
		r.database.edit(statements)
		return
	}
	db := must.Get(sql.Open("sqlite3", r.path("data/cutcard.db")))
	defer db.Close()
	must.Get(db.Exec(statements))
}

// editUnkept edits the store at a time when no row is in memory.
func (r *rig) editUnkept(statements string) {
	r.edit(statements)
	must.Do(r.administer(r.t.Context(), func(*batch) error {
		r.rows.newer, r.rows.older = map[string]*table{}, nil
		return nil
	}))
}

// busyRig has 120 closed hands at table t, so a full tile and some pages, and hand 121 dealt.
func busyRig(t *testing.T) *rig {
	r := newRig(t)
	var ops []hand.Step
	for n := uint64(1); n <= 120; n++ {
		ops = append(ops, commit("t", n), deal("t", n), reveal("t", n))
	}
	must.Do(r.Do(t.Context(), me(), append(ops, commit("t", 121), commit("u", 1))...)[0].Err)
	r.edit("CREATE TABLE old AS SELECT * FROM tables")
	r.take(deal("t", 121))
	return r
}

func TestAnEditedStoreDoesNotStart(t *testing.T) {
	for _, edit := range []string{
		"UPDATE head SET size = size - 1",
		"UPDATE head SET sealed = randomblob(length(sealed))",
		"DELETE FROM head",
		"UPDATE runs SET bundle = zeroblob(length(bundle)) WHERE first = 256",
		"DELETE FROM runs WHERE first = (SELECT max(first) FROM runs)",
		"UPDATE tiles SET hashes = randomblob(32) WHERE level = 1",
		"DELETE FROM tables WHERE name = 'u'",
		"DELETE FROM tables; INSERT INTO tables SELECT * FROM old",
		"UPDATE tables SET name = 'v' WHERE name = 'u'",
		"UPDATE tables SET open_since = 0",
	} {
		t.Run(edit, func(t *testing.T) {
			r := busyRig(t)
			r.crash()
			r.edit(edit)
			r.wantNoStart(store.ErrDamaged, "")
		})
	}
}

func TestAnotherFormatDoesNotStart(t *testing.T) {
	r := newRig(t)
	r.crash()
	r.edit(fmt.Sprint("PRAGMA user_version = ", store.Format+1))
	r.wantNoStart(nil, "newer release")
	must.Do(os.WriteFile(r.path("data/cutcard.db"), []byte(strings.Repeat("garbage ", 1000)), 0o600))
	r.wantNoStart(nil, "not a database")
}

func TestOldDamageIsNeverServedAndDealingGoesOn(t *testing.T) {
	for _, edit := range []string{
		"UPDATE runs SET bundle = (SELECT bundle FROM runs WHERE first = 256) WHERE first = 2",
		"DELETE FROM runs WHERE first = 2",
		"UPDATE tiles SET hashes = randomblob(8192) WHERE level = 0",
		"UPDATE pages SET sealed = (SELECT sealed FROM pages WHERE n = 1) WHERE n = 0",
		"DELETE FROM pages",
	} {
		t.Run(edit, func(t *testing.T) {
			r := busyRig(t)
			r.crash()
			r.edit(edit)
			must.Do(r.start())
			r.wantRefusal(deal("t", 1), wire.Unavailable)
			r.take(reveal("t", 121), commit("t", 122))
		})
	}
}

func TestARowForgedWhileRunningStopsOnlyItsTable(t *testing.T) {
	r := busyRig(t)
	r.editUnkept("UPDATE tables SET sealed = (SELECT sealed FROM tables WHERE name = 'u') WHERE name = 't'")
	r.wantRefusal(reveal("t", 121), wire.Unavailable)
	r.wantRefusal(commit("t", 1), wire.Unavailable)
	r.take(deal("u", 1))
	r.audit()
}

func TestAnOpenHandsOlderRowGivesNoSecondDeck(t *testing.T) {
	for _, edit := range []string{putOldRowBack, putOldRowBack + "; UPDATE tables SET open_since = 0 WHERE name = 't'"} {
		for _, closed := range []bool{false, true} {
			r := busyRig(t)
			if closed {
				r.take(reveal("t", 121))
			}
			r.editUnkept(edit)
			again := deal("t", 121)
			again.Seats[0] = "another"
			r.wantRefusal(again, wire.Unavailable)
			r.take(deal("u", 1))
			r.audit()
		}
	}
}

func TestARowInMemoryOutranksTheStores(t *testing.T) {
	r := busyRig(t)
	r.edit(putOldRowBack)
	again := deal("t", 121)
	again.Seats[0] = "another"
	r.wantRefusal(again, wire.Conflict)
	r.take(reveal("t", 121))
	r.restart()
	r.take(commit("t", 122))
	r.audit()
}

func TestAForkBelowTheMarkBarsBothHistories(t *testing.T) {
	r := newRig(t)
	first, firstMark := r.snapshot(), must.Get(os.ReadFile(r.path("mark")))
	r.take(commit("t", 1))
	published, other := r.View().Checkpoint, r.snapshot()
	first()
	must.Do(os.WriteFile(r.path("mark"), firstMark, 0o600))
	must.Do(r.start())
	r.take(commit("u", 1), commit("u", 2))
	r.seen = []string{published}
	r.wantNoStart(ErrRollback, "not the history")
	other()
	r.wantNoStart(ErrRollback, "its mark has 5")
}
