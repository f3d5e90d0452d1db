package sequencer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// idleRig has more idle tables than a start waits for. They sort before y, which is idle, and z, which is open.
func idleRig(t *testing.T) *rig {
	r := newRig(t)
	var steps []hand.Step
	for i := range rowsBeforeDealing + 3*rowsInALook {
		name := fmt.Sprint("idle-", i)
		void := reveal(name, 1)
		void.Void = "unused"
		steps = append(steps, commit(name, 1), void)
	}
	for _, result := range r.Do(t.Context(), me(), steps...) {
		must.Do(result.Err)
	}
	r.take(commit("y", 1), deal("y", 1), reveal("y", 1), commit("z", 1))
	r.crash()
	return r
}

func TestRowsMayChangeOnBothSidesOfTheCheck(t *testing.T) {
	r := idleRig(t)
	// Open and start without the sequencer's goroutine, so that the test takes turns with the check.
	r.data, r.marker = must.Get(sqlite.Open(r.path("data"))), must.Get(mark.Open(r.path("mark")))
	defer r.closeParts()
	s := must.Get(newSequencer(r.config()))
	must.Do(s.start(nil))
	defer s.entropy.Close()
	n := uint64(1)
	for ; !s.rowCheck.done; n++ {
		steps := []hand.Step{commit("a", n), deal("a", n), reveal("a", n), commit("y", n+1), deal("y", n+1), reveal("y", n+1)}
		must.Do(s.prepare(t.Context(), me(), steps))
		played := &request{steps: steps, results: make([]Result, len(steps))}
		must.Do(s.sequence([]*request{played}))
		for _, result := range played.results {
			must.Do(result.Err)
		}
		s.checkMoreRows()
		must.Do(s.View().idle())
	}
	if n < 3 {
		t.Error("the start waited for the idle tables")
	}
}

func TestALostIdleRowStopsDealingAndEveryLaterStart(t *testing.T) {
	r := idleRig(t)
	r.edit("DELETE FROM tables WHERE name = 'y'")
	must.Do(r.start())
	view := r.View()
	for ; view.mode == dealing; view = r.View() {
		<-view.replaced
	}
	if !strings.Contains(view.why.Error(), "row is missing") {
		t.Error(view.why)
	}
	r.crash()
	r.wantNoStart(store.ErrDamaged, "row is missing")
}

func TestALostOpenRowStopsTheStartHoweverManyAreIdle(t *testing.T) {
	r := idleRig(t)
	r.edit("DELETE FROM tables WHERE name = 'z'")
	r.wantNoStart(store.ErrDamaged, "row is missing")
}

// recut gives the SQL values of a row whose bytes are divided at a later line feed, and so have the same sum.
func recut(row store.Table) (values string, ok bool) {
	before, after, _ := bytes.Cut(row.Sealed, []byte("\n"))
	if len(after) < 8 {
		return "", false
	}
	name := append(binary.BigEndian.AppendUint64([]byte(row.Name+"\n"), uint64(row.OpenSince)), before...)
	return fmt.Sprintf("(CAST(x'%x' AS TEXT), %d, x'%x')", name, int64(binary.BigEndian.Uint64(after)), after[8:]), true
}

func TestARowUnderAnotherNameDoesNotCoverForAnOlderOne(t *testing.T) {
	r := newRig(t)
	for i := 0; ; i++ { // until both of a table's sealed rows happen to hold a line feed
		name := fmt.Sprint("t", i)
		r.take(commit(name, 1))
		old := must.Get(r.data.Table(name))[0]
		r.take(deal(name, 1))
		cancelsOld, oldOK := recut(old)
		standsForCurrent, currentOK := recut(must.Get(r.data.Table(name))[0])
		if oldOK && currentOK {
			r.crash()
			r.edit(fmt.Sprintf("REPLACE INTO tables VALUES ('%s', %d, x'%x'), %s, %s",
				name, old.OpenSince, old.Sealed, cancelsOld, standsForCurrent))
			r.wantNoStart(store.ErrDamaged, "row is missing")
			return
		}
	}
}
