package e2e

import (
	"reflect"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// onEachStore gives a test a new box on SQLite, where database is nil, and then one on PostgreSQL.
func onEachStore(t *testing.T, test func(t *testing.T, b *box, database *pgtest.Server)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(t, newBox(t), nil) })
	t.Run("PostgreSQL", func(t *testing.T) {
		b, database := boxOnPostgres(t)
		test(t, b, database)
	})
}

func boxOnPostgres(t *testing.T) (*box, *pgtest.Server) {
	b, database := emptyBox(t), closedAtEnd(t, must.Get(pgtest.Start()))
	b.usePostgres(database.URL())
	b.write("trust", b.Admin("init").Want(t, 0))
	return b, database
}

// inPlay is a face-down table with one hand at the flop, and the next committed.
type inPlay struct{ dealt, next *rig.FaceDown }

func (b *box) startFaceDown(table string) inPlay {
	p := inPlay{rig.NewFaceDown(table, 1, 3), rig.NewFaceDown(table, 2, 3)}
	b.DoFaceDown(append(p.dealt.Steps()[:3], p.next.Steps()[0])...)
	return p
}

// finishOn plays both hands out as a game server that has itself restarted, and requires the same cards as before.
func (p inPlay) finishOn(b *box) {
	b.t.Helper()
	for _, before := range []*rig.FaceDown{p.dealt, p.next} {
		after := *before
		after.FaceDownHand = &client.FaceDownHand{Table: before.Table, Number: before.Number}
		rig.Check(b.t, b.Client.LoadFaceDown(b.t.Context(), after.FaceDownHand))
		if after.Records.Steps[0].Link != before.Records.Steps[0].Link || !reflect.DeepEqual(after.FaceUp, before.FaceUp) ||
			!reflect.DeepEqual(after.Open(b.t, 2), before.Open(b.t, 2)) {
			b.t.Errorf("hand %d has changed", before.Number)
		}
		b.DoFaceDown(after.Steps()...)
		b.verifyFaceDown(after.SeatFile(b.t, 2, rig.History), "--seed", after.Seeds[2].String()).Want(b.t, 0, "VALID")
	}
}

func TestFaceDownHandsOutlastACrashAndAPause(t *testing.T) { onEachStore(t, crashAndPauseFaceDown) }

func crashAndPauseFaceDown(t *testing.T, b *box, database *pgtest.Server) {
	crash := func() { b.Kill(); database.Crash(); rig.Check(t, database.Run()) }
	if database == nil {
		crash = b.withFaultyDisk().cutPower
	}
	b.serve()
	crashed := b.startFaceDown("t")
	crash()
	b.serve()
	crashed.finishOn(b)

	paused := b.startFaceDown("t-paused")
	b.Admin("pause").Want(t, 0)
	paused.finishOn(b)
	if status, reply := b.HTTP("POST", "/v2/tables/t/hands/3/commit", `{"seats":[{},{}]}`); status != 503 || !strings.Contains(reply, "paused") {
		t.Errorf("a new hand while paused: %d %s", status, reply)
	}
	b.Admin("resume").Want(t, 0)
	b.PlayFaceDown("t", 3)
	if total := b.Audit(b.Socket).Total; total != (proof.Counts{Played: 5}) {
		t.Errorf("the log has %+v", total)
	}
}

func TestAnOperatorVoidsFaceDownHands(t *testing.T) { onEachStore(t, voidFaceDown) }

func voidFaceDown(t *testing.T, b *box, _ *pgtest.Server) {
	b.EditConfig("[listen]", "[limits]\nvoid_age = \"1ms\"\n\n[listen]")
	b.serve()
	p := b.startFaceDown("t")
	b.Admin("hands").Want(t, 0, "dealt", "committed")
	b.Admin("void", "t", "2").Want(t, 1, "hand 1")
	b.Admin("void", "t", "1").Want(t, 0, "closed as voided")
	b.Admin("void", "t", "2").Want(t, 0, "closed as unused")
	if err := b.Client.DoFaceDown(t.Context(), p.dealt.Steps()[3]); err == nil || len(p.dealt.FaceUp) != 3 {
		t.Errorf("the turn of a voided hand: %v", err)
	}
	for hand, outcome := range map[*rig.FaceDown]proof.Outcome{p.dealt: proof.Voided, p.next: proof.Unused} {
		rig.Check(t, b.Client.LoadFaceDown(t.Context(), hand.FaceDownHand))
		if end := hand.Records.Close; end.Outcome != outcome || end.Reason != "admin" {
			t.Errorf("hand %d ended as %+v", hand.Number, end)
		}
		b.verifyFaceDown(hand.SeatFile(t, 2, rig.History)).Want(t, 0, "VALID", "admin")
	}
	b.PlayFaceDown("t", 3)
}

func TestFaceDownHandsAreBackedUpAndMoved(t *testing.T) {
	t.Parallel()
	old := newBox(t)
	old.serve()
	old.PlayFaceDown("t-closed", 1)
	p := old.startFaceDown("t")
	old.Admin("backup", old.Path("backup")).Want(t, 0)
	rig.Run(t, "cutcardd", "export", old.Path("backup"), old.Path("tiles")).Want(t, 0)
	if total := old.Audit(old.Path("tiles")).Total; total != (proof.Counts{Played: 1, Open: 2}) {
		t.Errorf("the backup has %+v", total)
	}
	old.Stop()
	last := old.write("last", old.Admin("handover").Want(t, 0))

	moved := old.twin()
	replaceFolder(t, moved.Path("data"), old.Path("data"))
	moved.Admin("join", "--checkpoint", last).Want(t, 0)
	moved.serve()
	p.finishOn(moved)
	moved.Stop()

	// The backup lacks the later draws, so it must never deal them again.
	replaceFolder(t, moved.Path("data"), old.Path("backup"))
	moved.Admin("serve").Want(t, 1, "rollback")
}

func TestFaceDownHandsMoveToPostgresAndOutlastATakeover(t *testing.T) {
	t.Parallel()
	server := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	leader := newBox(t)
	leader.serve()
	migrated := leader.startFaceDown("t-migrated")
	leader.Stop()
	leader.usePostgres(server.URL())
	leader.Admin("migrate", leader.Path("data")).Want(t, 0)
	leader.serve()
	migrated.finishOn(leader)

	standby := leader.twin()
	standby.Admin("join", "--checkpoint", standby.write("joined", leader.Admin("checkpoint").Want(t, 0))).Want(t, 0)
	standby.launch()
	p := leader.startFaceDown("t")
	restored := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	rig.Check(t, server.DumpTo(restored))
	leader.Kill()
	awaitPage(t, standby.Appliance, "/readyz", 200)
	standby.Client = client.New(standby.Socket, leader.Trust)
	defer standby.Client.Close()
	p.finishOn(standby)
	if total := standby.Audit(standby.Socket).Total; total != (proof.Counts{Played: 4}) {
		t.Errorf("the log has %+v", total)
	}

	// The dump can be exported. It lacks the later draws, so it must never deal them again.
	rig.Run(t, "cutcardd", "export", restored.URL(), standby.Path("tiles")).Want(t, 0)
	if total := standby.Audit(standby.Path("tiles")).Total; total != (proof.Counts{Played: 2, Open: 2}) {
		t.Errorf("the dump has %+v", total)
	}
	standby.Stop()
	standby.EditConfig(server.URL(), restored.URL())
	standby.Admin("serve").Want(t, 1, "rollback")
}
