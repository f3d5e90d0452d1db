package sequencer

import (
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/dealer"
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// faceDownSteps gives the steps of hand 1 of table t: a commit, a deal and two draws.
func faceDownSteps() []hand.Step {
	at := hand.Request{Kind: state.FaceDown, Table: "t", Hand: 1}
	game := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	up := []facedown.Move{{Kind: facedown.Up, Count: 3}}
	return []hand.Step{
		&dealer.Commit{Request: at, Game: game, Tickets: make([]facedown.Ticket, 2)},
		dealer.Deal{Request: at, Seeds: make([]*shuffle.Seed, 2)},
		dealer.Draw{Request: at, Number: 1, Moves: up}, dealer.Draw{Request: at, Number: 2, Moves: up},
	}
}

// stealRow takes a step whose write is seen in the store and then lost. The row that it wrote is kept as old.
func (r *rig) stealRow(step hand.Step) {
	for _, table := range storeTables {
		r.edit("CREATE TABLE saved_" + table + " AS SELECT * FROM " + table)
	}
	r.onAppend.once(func(write func() error) error {
		must.Do(write())
		r.edit("CREATE TABLE old AS SELECT * FROM tables")
		for _, table := range storeTables {
			r.edit("DELETE FROM " + table + "; INSERT INTO " + table + " SELECT * FROM saved_" + table)
		}
		return errInjected
	})
	r.wantRefusal(step, wire.Unavailable)
}

const putOldRowBack = "DELETE FROM tables WHERE name = 't'; INSERT INTO tables SELECT * FROM old WHERE name = 't'"

func (r *rig) wantNoFaceDownFile() {
	r.t.Helper()
	logged := must.Get(r.Hand(r.t.Context(), faceDownSteps()[0].Where()))
	if file, _, err := dealer.File(logged, true); err == nil || file.Cards != nil || file.Locks != nil {
		r.t.Errorf("the hand's file has %d cards: %v", len(file.Cards), err)
	}
}

func TestTheRowOfADrawThatWasNeverLoggedYieldsNoCard(t *testing.T) {
	r, steps := newRig(t), faceDownSteps()
	r.take(steps[:3]...)
	r.stealRow(steps[3])
	r.take(commit("u", 1), commit("u", 2)) // other records take the draw's index
	r.editUnkept(putOldRowBack)
	r.wantRefusal(steps[3], wire.Unavailable)
	if _, err := dealer.Drawn(must.Get(r.Hand(t.Context(), steps[3].Where())), 2); err == nil {
		t.Error("the draw was answered")
	}
	r.wantNoFaceDownFile()
}

func TestTheRowOfACommitThatWasNeverLoggedYieldsNoLocks(t *testing.T) {
	r, steps := newRig(t), faceDownSteps()
	r.stealRow(steps[0])
	r.take(steps[0])
	r.editUnkept(putOldRowBack)
	r.wantRefusal(steps[1], wire.Unavailable)
	r.wantNoFaceDownFile()
}

func TestAFaceDownHandsOlderRowIsNotPlayedOn(t *testing.T) {
	r, steps := newRig(t), faceDownSteps()
	r.take(steps[:2]...)
	r.edit("CREATE TABLE old AS SELECT * FROM tables")
	r.take(steps[2])
	r.editUnkept(putOldRowBack)
	r.wantRefusal(steps[2], wire.Unavailable)
	r.audit()
}

func TestAnEditedRecordYieldsNoFaceDownCard(t *testing.T) {
	r, steps := newRig(t), faceDownSteps()
	r.take(steps...)
	r.edit("UPDATE runs SET bundle = (SELECT bundle FROM runs ORDER BY first DESC LIMIT 1 OFFSET 1) WHERE first = (SELECT max(first) FROM runs)")
	r.wantRefusal(steps[3], wire.Unavailable)
	r.wantNoFaceDownFile()
}

func TestASeedDrawnBeforeAnEntropyFailureIsNotCommitted(t *testing.T) {
	for _, step := range []hand.Step{faceDownSteps()[0], commit("t", 1)} {
		r := newRig(t)
		step.(hand.Preparer).Prepare(r.drawSeed)
		r.osStuck.Store(true)
		r.wantRefusal(commit("u", 1), wire.Unavailable)
		r.wantRefusal(struct{ hand.Step }{step}, wire.Unavailable) // which hides Prepare
	}
}

func TestADrawnSeedIsCommittedOnlyOnce(t *testing.T) {
	r, step := newRig(t), commit("t", 1)
	r.take(step)
	step.Hand = 2
	if r.try(struct{ hand.Step }{step}).Err == nil {
		t.Error("a second hand has the seed")
	}
}
