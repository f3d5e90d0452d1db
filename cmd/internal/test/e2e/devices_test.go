package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func init() {
	soakFaults["HSM's library cannot restart"] = func(s *soak) {
		rig.Check(s.t, s.hsm.Set("absent", "needs="+s.Path("no-such-file")))
		s.awaitOutage()
		rig.Check(s.t, s.hsm.Set("needs="+s.Path("no-such-file")))
		awaitPage(s.t, s.Appliance, "/readyz", 503, "does not initialize")
		rig.Check(s.t, s.hsm.Set())
	}
	soakFaults["PIN is changed"] = func(s *soak) {
		s.Stop()
		s.write("pin", s.changePIN("test", s.read("pin")))
		s.serve()
	}
	soakFaults["doctor beside the daemon"] = func(s *soak) { diagnose(s.t, s.Appliance, "ok store") }
}

// changePIN changes it on the token, and returns the new one.
func (b *box) changePIN(token, old string) string {
	fresh := rand.Text()
	b.tool("pkcs11-tool", "--module", must.Get(softhsm.Module()), "--token-label", token,
		"--change-pin", "--pin", strings.TrimSpace(old), "--new-pin", fresh).Want(b.t, 0)
	return fresh
}

// leaveOpen deals a hand of each version. What it returns requires that they can be finished, with the same cards.
func leaveOpen(t *testing.T, a *rig.Appliance) (finish func()) {
	hand := &client.Hand{Table: "t-open", Number: 1}
	a.Do(client.Commit(hand, rig.Holdem), client.Deal(hand, "lucky 7", ""))
	faceDown := rig.NewFaceDown("t-face-down", 1, 2)
	a.DoFaceDown(faceDown.Steps()[:3]...)
	return func() {
		t.Helper()
		a.DoFaceDown(faceDown.Steps()[3:]...) // The client checks each card against the commit's locks.
		again := &client.Hand{Table: hand.Table, Number: 1}
		a.Do(client.Commit(again, rig.Holdem), client.Deal(again, "lucky 7", ""), client.Reveal(again))
		if len(hand.Cards) != 52 || !slices.Equal(again.Cards, hand.Cards) {
			t.Errorf("dealt %v, and then %v", hand.Cards, again.Cards)
		}
		a.Audit(a.Socket)
	}
}

func TestChangingThePIN(t *testing.T) {
	t.Parallel()
	measured := newMeasuredBox(t)
	b := &box{Appliance: measured.Appliance, t: t}
	b.serve()
	finish := leaveOpen(t, b.Appliance)

	b.Stop()
	b.write("pin", b.changePIN("cutcard", b.read("pin")))
	diagnose(t, b.Appliance, "ok pin")
	b.serve()

	b.Stop()
	b.EditConfig(`pin_file = "pin"`, `pin_sealed = "pin.sealed"`)
	b.Admin("seal", "--pin-file", b.Path("pin")).Want(t, 0)
	old := b.read("pin.sealed")
	b.write("pin", b.changePIN("cutcard", b.read("pin")))
	b.Admin("seal", "--pin-file", b.Path("pin")).Want(t, 0)
	resealed := b.read("pin.sealed")
	b.write("pin.sealed", old) // A copy of the old file is worth nothing now.
	b.Admin("serve").Want(t, 78, "refused the PIN")
	b.write("pin.sealed", resealed)
	diagnose(t, b.Appliance, "ok pin")
	b.serve()
	finish()
}

func TestDoctorTriesADeviceBeforeInit(t *testing.T) {
	t.Parallel()
	b := emptyBox(t)
	library := b.withFaultyHSM()
	b.EditConfig(`mark_file = "mark"`, `mark_file = "marks/mark"`)
	rig.Check(t, library.Set("no-ed25519"))
	diagnose(t, b.Appliance, "fail mechanisms", "fail key: hsm: this token does not offer Ed25519")
	b.Admin("init").Want(t, 1, "cutcardd: hsm: this token does not offer Ed25519")
	rig.Check(t, library.Set("nshield"))
	diagnose(t, b.Appliance, "ok mechanisms", `fail key: .*set hsm.store_keys = "signature"`)
	rig.Check(t, library.Set("nethsm", "no-data-objects"))
	diagnose(t, b.Appliance, `fail mechanisms: .* -> .*store_keys = "signature"`)

	b.EditConfig("pin_file", "store_keys = \"signature\"\npin_file")
	diagnose(t, b.Appliance, "fail store: there is no log yet", "ok mechanisms", "ok pin", "warn key: .*whoever may sign",
		"(ok|warn) signing: median", "ok confined")
	listed := b.tool("pkcs11-tool", "--module", must.Get(softhsm.Module()), "--token-label", "test", "--pin", boxPIN, "--list-objects")
	if objects := listed.Want(t, 0); objects != "" {
		t.Errorf("doctor left in the token:\n%s", objects)
	}

	b.write("trust", b.Admin("init").Want(t, 0))
	b.serve()
	finish := leaveOpen(t, b.Appliance)
	b.Kill()
	b.EditConfig(`"signature"`, `"hmac"`)
	b.Admin("serve").Want(t, 1, `init fixed it as "signature"`)
	b.EditConfig(`store_keys = "hmac"`, "")
	diagnose(t, b.Appliance, "ok store", "ok mechanisms", "warn key: .*whoever may sign")
	b.serve()
	finish()

	b.EditConfig("\"data\"\nmark_file = \"marks/", "\"second\"\nmark_file = \"second-marks/")
	diagnose(t, b.Appliance, "fail key: the key has already had a log")
	b.Admin("init").Want(t, 1, "already had a log")
}

func TestAMissingSandboxEntryShowsAtOnce(t *testing.T) {
	t.Parallel()
	b, vendor := newBox(t), rig.Dir(t)
	rig.Check(t, os.WriteFile(vendor+"/library.conf", nil, 0o644))
	rig.Check(t, b.withFaultyHSM().Set("needs="+vendor+"/library.conf"))
	b.Admin("serve").Want(t, 78, "inside the sandbox", "[sandbox]", "does not initialize")
	diagnose(t, b.Appliance, "ok pin", `fail confined: .* -> .*\[sandbox\]`)
	b.EditConfig("", fmt.Sprintf("[sandbox]\nread_only = [%q]\n", vendor))
	diagnose(t, b.Appliance, "ok confined")
	b.serve()
	b.Play("t", 1)

	// So too with the real library, whose tokens are outside the sandbox.
	b = newBox(t)
	replaceFolder(t, vendor+"/tokens", b.Path("softhsm/tokens"))
	rig.Check(t, os.WriteFile(vendor+"/softhsm2.conf", []byte("directories.tokendir = "+vendor+"/tokens\n"), 0o644))
	b.EditConfig(`softhsm_dir = "softhsm"`, "")
	for command, code := range map[string]int{"serve": 78, "doctor": 1} {
		cmd := rig.Command(t, "cutcardd", command, "--config", b.Config)
		cmd.Env = append(cmd.Env, "SOFTHSM2_CONF="+vendor+"/softhsm2.conf")
		rig.Finish(t, cmd).Want(t, code, "inside the sandbox")
	}
}

func TestDoctorFailsAStoreThatServeRefuses(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	bothRefuse := func(cause string) {
		t.Helper()
		mark := b.read("mark")
		if diagnose(t, b.Appliance, "fail store: .*"+regexp.QuoteMeta(cause)); b.read("mark") != mark {
			t.Error("doctor moved the mark")
		}
		b.Admin("serve").Want(t, 1, cause)
	}
	replaceFolder(t, b.Path("old"), b.Path("data"))
	oldMark := b.read("mark")
	b.serve()
	b.Play("t", 1)
	b.saveCheckpoint("published")
	b.Stop()
	replaceFolder(t, b.Path("current"), b.Path("data"))
	currentMark := b.read("mark")

	replaceFolder(t, b.Path("data"), b.Path("old"))
	bothRefuse("but its mark has")
	b.write("mark", oldMark)
	b.EditConfig("reserve_mib", "checkpoints = [\"published\"]\nreserve_mib")
	bothRefuse("but a signed checkpoint has")
	replaceFolder(t, b.Path("data"), b.Path("current"))
	b.write("mark", newBox(t).read("mark"))
	bothRefuse("the mark is another log's")
	b.write("mark", currentMark)
	b.EditConfig("example/log1", "example/log2")
	diagnose(t, b.Appliance, "ok store", "fail key: the store is that of poker.example/log1")
	b.EditConfig("example/log2", "example/log1")
	b.Admin("handover").Want(t, 0)
	bothRefuse("handed the log over")
}

func TestCertificatesAreWatched(t *testing.T) {
	t.Parallel()
	b, front := newBox(t), newProxy(t, "a")
	soon := time.Now().Add(24 * time.Hour)
	_, old := certificate("poker", soon, nil)
	_, renewed := certificate("poker", soon.AddDate(2, 0, 0), nil)
	peers := front.write("peers.crt", renewed+old)
	b.EditConfig("", fmt.Sprintf("certificates = [%q, %q]\n", front.Path("own.crt"), peers))
	b.serve()
	wantExpiry := func(seconds float64) {
		t.Helper()
		awaitPage(t, b.Appliance, "/metrics", 200, fmt.Sprintf("cutcard_certificate_expiry_time_seconds{client=\"me\"} %g\n", seconds))
	}
	wantExpiry(float64(soon.Unix()))
	diagnose(t, b.Appliance, "ok certificate: .*own.crt", "warn certificate: .*peers.crt expires on")

	front.write("peers.crt", "")
	wantExpiry(0)
	b.Await(t, "cannot read a client's certificate")
	front.write("peers.crt", renewed)
	front.write("own.crt", renewed)
	wantExpiry(float64(soon.AddDate(2, 0, 0).Unix()))
}
