package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (b *box) verify(hand *client.Hand) rig.Result {
	return rig.Run(b.t, "cutcard", "verify", "--trust", b.TrustFile, b.write("hand.json", string(must.Get(json.Marshal(hand.File)))))
}

func (b *box) saveCheckpoint(name string) string {
	_, signed := b.HTTP("GET", "/log/checkpoint", "")
	return b.write(name, signed)
}

// succeed sets up the next log beside b's, with one trust file for both.
func (b *box) succeed(checkpoint string) *box {
	next := &box{Appliance: rig.At(b.t, rig.Dir(b.t)), t: b.t}
	next.write("pin", boxPIN)
	next.write("cutcard.toml", strings.NewReplacer("log1", "log2", `"softhsm"`, `"`+b.Path("softhsm")+`"`).Replace(b.read("cutcard.toml")))
	next.write("trust", "log "+b.Trust.Logs()[0]+"\n"+next.Admin("init", "--predecessor", checkpoint).Want(b.t, 0))
	next.serve()
	if first := loggedRecords[*proof.Event](b.t, next.Appliance)[0]; !slices.Contains(first.Fields, proof.Field{Key: "predecessor", Value: "poker.example/log1"}) {
		b.t.Errorf("the new log begins with %+v", first)
	}
	return next
}

func TestALostStoreIsExportedAndSucceeded(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	l := startLoad(b)
	l.await(300)
	saved := b.Play("t-saved", 1)
	b.Admin("backup", b.Path("backup")).Want(t, 0)
	b.Admin("backup", b.Path("backup")).Want(t, 1, "never overwritten")
	l.await(20)
	l.finish()
	lost, published := b.Play("t-lost", 1), b.saveCheckpoint("published")
	b.Kill()

	replaceFolder(t, b.Path("data"), b.Path("backup"))
	b.Admin("serve").Want(t, 1, "rollback: the store has", "but its mark has")
	b.Admin("handover").Want(t, 1, "rollback")
	b.Admin("join", "--checkpoint", published).Want(t, 1, "rollback")
	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("tiles")).Want(t, 0)
	tables := b.Audit(b.Path("tiles")).Tables
	if tables[0].Table != "t-saved" || tables[0].Played != 1 || len(tables) != 9 {
		t.Errorf("the export has %+v", tables)
	}
	rig.Check(t, os.Remove(b.Path("mark"))) // as on a box that was built anew
	b.Admin("serve").Want(t, 1, "can only be exported")
	b.Admin("join", "--checkpoint", b.Path("tiles/checkpoint")).Want(t, 1, "cutcardd handover")

	next := b.succeed(published)
	next.Play("t-saved", 1)
	next.verify(saved).Want(t, 0)
	next.verify(lost).Want(t, 0)
}

func TestARolledBackMarkIsCaughtByAPublishedCheckpoint(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	oldMark := b.read("mark")
	replaceFolder(t, b.Path("old"), b.Path("data"))
	b.serve()
	b.Play("t", 1)
	published := b.saveCheckpoint("published")
	b.Stop()
	b.EditConfig("reserve_mib", "checkpoints = [\"published\"]\nreserve_mib")
	b.serve()
	b.Stop()

	replaceFolder(t, b.Path("data"), b.Path("old"))
	rig.Check(t, os.Remove(b.Path("mark")))
	b.Admin("serve").Want(t, 1, "there is no mark")
	b.write("mark", oldMark)
	b.EditConfig("checkpoints = [\"published\"]\n", "")
	b.Admin("serve", "--checkpoint", published).Want(t, 1, "the store has 1 records, but a signed checkpoint has 5")
	b.Admin("serve").Want(t, 1, "the store has 1 records, but its mark has 5")
}

func TestMovingToANewBox(t *testing.T) {
	t.Parallel()
	old := newBox(t)
	old.serve()
	hand := &client.Hand{Table: "t", Number: 1}
	old.Do(client.Commit(hand, rig.Holdem), client.Deal(hand, "lucky 7", ""))
	stale := old.saveCheckpoint("stale")
	old.Admin("handover").Want(t, 1, "in use")
	old.Kill()
	old.Admin("handover").Want(t, 1, "did not stop cleanly")
	old.serve()
	old.Stop()
	last := old.write("last", old.Admin("handover").Want(t, 0))
	old.Admin("serve").Want(t, 1, "handed the log over")

	moved := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	for _, name := range []string{"cutcard.toml", "pin", "trust"} {
		moved.write(name, old.read(name))
	}
	replaceFolder(t, moved.Path("softhsm"), old.Path("softhsm"))
	replaceFolder(t, moved.Path("data"), old.Path("data"))
	moved.Admin("serve").Want(t, 1, "cutcardd join")
	moved.Admin("join", "--checkpoint", stale).Want(t, 1, "not the old box's last")
	moved.Admin("join", "--checkpoint", last).Want(t, 0)
	moved.serve()
	moved.Do(client.Reveal(hand))
	moved.verify(hand).Want(t, 0)
	moved.Audit(moved.Socket)
}

func TestRotatingTheKey(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	hand := &client.Hand{Table: "t", Number: 1}
	b.Do(client.Commit(hand, rig.Holdem))
	next := b.succeed(b.saveCheckpoint("checkpoint"))
	retire := func(origin string) rig.Result { return b.Admin("retire", origin, "--successor", next.Trust.Logs()[1]) }
	retire("poker.example/log1").Want(t, 1, "still open")
	b.Do(client.Deal(hand, "", ""), client.Reveal(hand))
	retire("poker.example/log2").Want(t, 1, "this config's log is")
	retire("poker.example/log1").Want(t, 0)
	if events := loggedRecords[*proof.Event](t, b.Appliance); events[len(events)-1].Fields[0].Value != next.Trust.Logs()[1] {
		t.Errorf("the log ends with %+v", events[len(events)-1])
	}
	b.Stop()
	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("tiles")).Want(t, 0)
	if !next.Audit(b.Path("tiles")).Retired {
		t.Error("the export is not of a retired log")
	}
	next.verify(hand).Want(t, 0)
	next.verify(next.Play("t", 1)).Want(t, 0)
}

func TestABackupCannotBeJoined(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	b.Do(client.Commit(&client.Hand{Table: "t", Number: 1}, rig.Holdem))
	b.Admin("backup", b.Path("backup")).Want(t, 0)
	itsLast := b.saveCheckpoint("checkpoint")
	b.Play("t", 1)
	b.Stop()

	// To call a move off, the old box joins again, once.
	last := b.write("last", b.Admin("handover").Want(t, 0))
	b.Admin("join", "--checkpoint", last).Want(t, 0)
	rig.Check(t, os.Remove(b.Path("mark")))
	b.Admin("join", "--checkpoint", last).Want(t, 1, "was not handed over")

	replaceFolder(t, b.Path("data"), b.Path("backup"))
	b.Admin("join", "--checkpoint", itsLast).Want(t, 1, "was not handed over")
	b.Admin("serve").Want(t, 1, "there is no mark")
}
