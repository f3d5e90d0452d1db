package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/seedsvc/client"
)

// A securityTeam keeps its files in a folder, as docs/security/attestation.md has it.
type securityTeam struct {
	t   *testing.T
	dir string
}

func (s securityTeam) keep(name, text string) string {
	path := filepath.Join(s.dir, name)
	rig.Check(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s securityTeam) read(path string) string {
	text, err := os.ReadFile(path)
	rig.Check(s.t, err)
	return string(text)
}

func (s securityTeam) attest(args ...string) rig.Result {
	cmd := rig.Command(s.t, "cutcard", append([]string{"attest"}, args...)...)
	cmd.Dir = s.dir
	return rig.Finish(s.t, cmd)
}

// ask keeps the box's evidence for a new nonce, and returns that nonce.
func (s securityTeam) ask(box *rig.Appliance) string {
	nonce := s.attest("nonce").Want(s.t, 0)
	s.keep("evidence", box.Admin("attest", "evidence", "--nonce", nonce).Want(s.t, 0, `\u2014`))
	return nonce
}

func (s securityTeam) verify(nonce string, flags ...string) rig.Result {
	return s.attest(append([]string{"verify", "--enrolment", "enrolment", "--policy", "policy", "--nonce", nonce, "evidence"}, flags...)...)
}

func measureInto(t *testing.T, socket string, pcr int, what string) {
	extension := fmt.Sprintf("%d:sha256=%x", pcr, sha256.Sum256([]byte(what)))
	// The tools give up if the daemon is in the way.
	rig.Eventually(t, func() error { return exec.Command("tpm2_pcrextend", "-T", "swtpm:path="+socket, extension).Run() })
}

func TestAttestation(t *testing.T) {
	t.Parallel()
	box, other, team := rig.Dev(t), rig.Dev(t), securityTeam{t, t.TempDir()}
	box.Play("t", 1)

	team.keep("identity", box.Admin("attest", "identity").Want(t, 0))
	team.attest("challenge", "--roots", other.Path("tpm/ek-root.pem"), "identity").Want(t, 1, "not vouched for by the roots")
	challenge := team.keep("challenge", team.attest("challenge", "--roots", box.Path("tpm/ek-root.pem"), "identity").Want(t, 0))
	other.Admin("attest", "answer", challenge).Want(t, 1, "another TPM")
	team.keep("answer", box.Admin("attest", "answer", challenge).Want(t, 0))
	team.keep("enrolment", team.attest("enrol", "--challenge", "challenge", "answer").Want(t, 0))

	first := team.ask(box)
	team.keep("policy", team.attest("record", "--enrolment", "enrolment", "--nonce", first, "evidence").Want(t, 0, "development appliance", "nothing was measured"))
	nonce := team.ask(box)
	team.verify("0x"+strings.ToUpper(nonce)).Want(t, 0, "Measured by the TPM", "not measured", "No image was measured", "Secure Boot is unknown",
		"PCR [0 2 4 7 8 9] is empty", "software (SoftHSM)", "software (swtpm)", "PASSED as a claim only, with warnings\n")
	team.verify(first).Want(t, 1, "REFUSED: nonce\n")
	team.verify("xyz").Want(t, 2, "not hex")
	team.verify(nonce, "--policy", "identity").Want(t, 2, "wrong file")

	var report attest.Report
	rig.Check(t, json.Unmarshal([]byte(team.verify(nonce, "--json").Want(t, 0)), &report))
	_, checkpoint := box.HTTP("GET", "/log/checkpoint", "")
	digest := func(path string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(team.read(path)))) }
	if said := report.Statement; said.Checkpoint != checkpoint || !strings.Contains(team.read(box.TrustFile), "log "+said.LogKey+"\n") ||
		said.Binary.String() != digest(rig.Program(t, "cutcardd")) || said.Config.String() != digest(box.Config) || said.Entropy.Sources["tpm"] != "ok" {
		t.Errorf("the statement is not true of the box: %+v", said)
	}

	foreign := team.ask(other)
	team.verify(foreign).Want(t, 1, "another TPM", "another HSM key")
	if policy := team.attest("record", "--enrolment", "enrolment", "--nonce", foreign, "evidence").Want(t, 1); policy != "" {
		t.Errorf("recorded a policy from refused evidence: %s", policy)
	}
	measureInto(t, box.Path("tpm/tpm.sock"), 4, "another boot loader")
	team.verify(team.ask(box)).Want(t, 1, "REFUSED: pcr-4\n")

	box.Stop()
	box.Admin("attest", "evidence", "--nonce", nonce).Want(t, 1, "is it running")
	box.EditConfig("", "# edited\n")
	box.Start()
	team.verify(team.ask(box)).Want(t, 1, "REFUSED: config\n")
}

// A measuredBox is a development appliance under `cutcardd serve`, with a TPM
// that the test controls.
type measuredBox struct {
	*rig.Appliance
	t   *testing.T
	tpm *swtpm.TPM
}

func newMeasuredBox(t *testing.T) *measuredBox {
	b := &measuredBox{Appliance: rig.Dev(t), t: t}
	b.Stop()
	b.reboot("firmware 1")
	return b
}

func (b *measuredBox) reboot(firmware string) {
	if b.Kill(); b.tpm != nil {
		b.tpm.Stop()
	}
	b.powerTPM()
	measureInto(b.t, b.tpm.Socket, 0, firmware)
	measureInto(b.t, b.tpm.Socket, 7, "Secure Boot is on")
}

func (b *measuredBox) powerTPM() {
	var err error
	b.tpm, err = swtpm.Start(b.Path("tpm"))
	rig.Check(b.t, err)
	b.t.Cleanup(b.tpm.Stop)
}

func (b *measuredBox) serve() {
	b.Adopt(rig.Start(b.t, rig.Command(b.t, "cutcardd", "serve", "--config", b.Config)))
}

func TestSealedPINThroughFirmwareUpdates(t *testing.T) {
	t.Parallel()
	box, team := newMeasuredBox(t), securityTeam{t, t.TempDir()}
	safe := filepath.Join(team.dir, "pin")
	rig.Check(t, os.Rename(box.Path("pin"), safe))
	box.Admin("seal", "--pin-file", safe).Want(t, 1, "hsm.pin_sealed")
	box.EditConfig(`pin_file = "pin"`, `pin_sealed = "pin.sealed"`)
	box.Admin("seal", "--pin-file", safe, "--pcrs", "8").Want(t, 0, "nothing was measured")
	box.Admin("seal", "--pin-file", safe).Want(t, 0, "PCR [0 2 4 7 8 9]")
	box.Admin("seal", "--pin-file", team.keep("typo", "123456\n")).Want(t, 1, "is unchanged", "refused the PIN")
	if drafts, _ := filepath.Glob(box.Path("pin.sealed?*")); len(drafts) > 0 {
		t.Errorf("left %q behind", drafts)
	}

	box.serve()
	hand, next := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	box.Do(client.Commit(hand, rig.Holdem), client.Deal(hand, "lucky 7", ""), client.Commit(next, rig.Holdem))
	dealt := slices.Clone(hand.Cards)

	// An update by surprise takes the PIN from the safe.
	box.reboot("firmware 2")
	if refused := box.Admin("serve"); refused.Code == 0 || !strings.Contains(refused.Stderr, "PCR [0] changed") {
		t.Fatalf("started after the update: %+v", refused)
	}
	box.Admin("seal", "--reseal").Want(t, 1, "PCR [0] changed")
	box.Admin("seal", "--pin-file", safe).Want(t, 0)
	box.serve()

	// A planned one does not.
	box.Admin("seal", "--reseal", "--pcrs", "7").Want(t, 0)
	box.reboot("firmware 3")
	box.Admin("seal", "--reseal").Want(t, 0)
	box.serve()

	again := &client.Hand{Table: "t", Number: 1}
	box.Do(client.Commit(again, rig.Holdem), client.Deal(again, "lucky 7", ""), client.Reveal(again), client.Deal(next, "", ""), client.Reveal(next))
	if len(dealt) != 52 || !slices.Equal(again.Cards, dealt) {
		t.Errorf("dealt %v before the updates, and %v after", dealt, again.Cards)
	}
	box.Audit(box.Socket)
}
