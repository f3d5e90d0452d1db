//go:build compat

package e2e

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (b *box) released(args ...string) *exec.Cmd {
	return exec.Command(released("cutcardd-release"), append(args, "--config", b.Config)...)
}

func TestTheReleaseRefusesAnUpgradedStore(t *testing.T) {
	b := emptyBox(t)
	b.write("trust", rig.Finish(t, b.released("init")).Want(t, 0))
	b.serve()
	b.Stop()
	rig.Finish(t, b.released("serve")).Want(t, 1, "format 2", "use a newer release")
}

func TestTheReleaseIsUpgradedBoxByBoxOnPostgres(t *testing.T) {
	server := closedAtEnd(t, must.Get(pgtest.Start()))
	wantFormat := func(want string) {
		t.Helper()
		if format := must.Get(server.SQL("SELECT format FROM head")); format != want {
			t.Fatalf("the format is %s", format)
		}
	}
	old := emptyBox(t)
	old.usePostgres(server.URL())
	old.write("trust", rig.Finish(t, old.released("init")).Want(t, 0))
	old.Adopt(rig.Start(t, old.released("serve")))
	hand := &client.Hand{Table: "t", Number: 1}
	old.Do(client.Commit(hand, rig.Holdem))

	newer, forgotten := old.twin(), old.twin()
	for _, b := range []*box{newer, forgotten} {
		b.Admin("join", "--checkpoint", b.write("joined", old.Admin("checkpoint").Want(t, 0))).Want(t, 0)
	}
	newer.serve()
	rig.Run(t, "cutcardd", "export", server.URL(), old.Path("tiles")).Want(t, 0)
	old.Do(client.Deal(hand, "", ""))
	wantFormat("1")

	// An older standby is running when the upgrade comes, and is frozen only so that it loses the race.
	forgotten.Adopt(rig.Start(t, forgotten.released("serve")))
	thaw := forgotten.freeze()
	old.Stop()
	newer.Do(client.Reveal(hand))
	wantFormat("2")
	term := must.Get(server.SQL("SELECT term FROM head"))
	newer.Stop()
	thaw()
	// It cannot read the new head. If it had read the old one just before, the database refuses it the lease.
	forgotten.Await(t, "unknown object member name")
	forgotten.wantRefusal("t/hands/2/commit", "unknown object member name")
	rig.Finish(t, old.released("serve")).Want(t, 1, "use a newer release")
	if now := must.Get(server.SQL("SELECT term FROM head")); now != term {
		t.Errorf("the old release took the lease: term %s, not %s", now, term)
	}
	newer.serve()
	newer.Play("t", 2)
	newer.Audit(newer.Socket)
}

func (b *box) freeze() (thaw func()) {
	rig.Check(b.t, b.Cmd.Process.Signal(syscall.SIGSTOP))
	return func() { rig.Check(b.t, b.Cmd.Process.Signal(syscall.SIGCONT)) }
}
