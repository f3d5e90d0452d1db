package sequencer

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestKeptRowsStayWithinTheirBudgetAsTheyGrow(t *testing.T) {
	const count, grown = 8000, 12_000 // bytes, as with two open hands of 64 seats
	var rows currentRows
	rows.forget()
	tables := make([]table, count)
	for _, sealed := range [][]byte{make([]byte, 100), make([]byte, grown)} {
		for i := range tables {
			rows.keep(&tables[i], store.Table{Name: fmt.Sprint(i), Sealed: sealed}, state.Digest{})
		}
	}
	if kept := len(rows.newer) + len(rows.older); kept*grown > 2*keptBytes || len(rows.older) == 0 {
		t.Errorf("%d rows of %d bytes are kept, %d of them older", kept, grown, len(rows.older))
	}
}

func TestAKeptRowHoldsNothingElseInMemory(t *testing.T) {
	r := newRig(t)
	name := strings.Repeat("t", 8<<10)[:8] // as cut from a request's line
	var steps []hand.Step
	for n := uint64(1); n <= 20*state.PageSize; n++ {
		steps = append(steps, commit(name, n), deal(name, n), reveal(name, n))
	}
	must.Do(r.Do(t.Context(), me(), steps...)[len(steps)-1].Err)
	must.Do(r.administer(t.Context(), func(*batch) error {
		row := r.rows.newer[name]
		if cap(row.Recent) > 2*state.PageSize {
			t.Errorf("the row lists %d hands, and has room for %d", len(row.Recent), cap(row.Recent))
		}
		if unsafe.StringData(row.Name) == unsafe.StringData(name) {
			t.Error("the row's name is still part of the request")
		}
		return nil
	}))
}
