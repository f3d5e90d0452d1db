package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func init() {
	power := func(s *soak) {
		rig.Check(s.t, os.MkdirAll(s.Path("tpm"), 0o700))
		s.tpm = must.Get(swtpm.Start(s.Path("tpm")))
		s.t.Cleanup(s.tpm.Stop)
	}
	soakSetups = append(soakSetups, func(s *soak) {
		power(s)
		s.EditConfig("[listen]", "[tpm]\ndevice = \"tpm/tpm.sock\"\nmode = \"required\"\nrefresh = \"100ms\"\n\n[listen]")
	})
	soakFaults["TPM away"] = func(s *soak) {
		s.tpm.Stop()
		s.awaitStatus("read failed")
		s.load.await(100)
		power(s)
		awaitPage(s.t, s.Appliance, "/readyz", 200)
	}
}

// This follows the runbook's entry for a failed TPM.
func TestABoxWithASealedPINGoesOnWithoutItsTPM(t *testing.T) {
	t.Parallel()
	box, a := mixingBox(t, "required")
	a.Stop()
	a.EditConfig(`pin_file = "pin"`, `pin_sealed = "pin.sealed"`)
	a.Admin("seal", "--pin-file", a.Path("pin")).Want(t, 0)
	box.serve()
	hand := &client.Hand{Table: "t", Number: 1}
	a.Do(client.Commit(hand, rig.Holdem))
	box.tpm.Stop()
	a.Await(t, "refusing new hands")

	a.EditConfig(`mode = "required"`, `mode = "optional"`)
	pinCheck := func() string { return strings.Join(strings.Fields(a.Admin("doctor").Stdout), " ") }
	if report := pinCheck(); strings.Contains(report, "ok pin") {
		t.Fatal("doctor would let a sealed PIN through: ", report)
	}
	a.EditConfig(`pin_sealed = "pin.sealed"`, `pin_file = "pin"`)
	if report := pinCheck(); !strings.Contains(report, "ok pin") {
		t.Fatal(report)
	}
	a.Stop()
	box.serve()
	if strings.Contains(a.Output(), "INFO dealing") {
		t.Errorf("a halted daemon began with %s", a.Output())
	}
	a.Admin("clear", "entropy").Want(t, 0)
	a.Await(t, "INFO dealing")
	a.Do(client.Deal(hand, "", ""), client.Reveal(hand))
	a.Play("t", 2)
}
