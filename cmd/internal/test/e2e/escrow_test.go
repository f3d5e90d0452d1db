package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/guide"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// An escrowHolder is a folder off the appliance, with escrow.pem and escrow.pub.
type escrowHolder struct{ private, public, hex string }

// newEscrowHolder runs the manual's own commands.
func newEscrowHolder(t *testing.T) escrowHolder {
	dir := rig.Dir(t)
	return escrowHolder{dir + "/escrow.pem", dir + "/escrow.pub", guide.Follow(t, "docs/security/escrow.md", guide.Reader{Dir: dir})}
}

func (h escrowHolder) unseal(t *testing.T, a *rig.Appliance, table string, n int) rig.Result {
	_, file := a.HTTP("GET", fmt.Sprintf("/v2/tables/%s/hands/%d", table, n), "")
	cmd := rig.Command(t, "cutcard", "unseal", "--trust", a.TrustFile, "--escrow-key", h.private, "-")
	cmd.Stdin = strings.NewReader(file)
	return rig.Finish(t, cmd)
}

func wantEscrow(t *testing.T, a *rig.Appliance, keys ...string) {
	t.Helper()
	var status struct {
		Escrow []string `json:"escrow"`
	}
	rig.Check(t, json.Unmarshal([]byte(a.Admin("status", "--json").Want(t, 0)), &status))
	if !slices.Equal(status.Escrow, keys) {
		t.Fatalf("the escrow keys are %q, not %q", status.Escrow, keys)
	}
}

func TestAReloadReplacesTheEscrowKeysOfNewHands(t *testing.T) {
	t.Parallel()
	b, old, fresh := newBox(t), newEscrowHolder(t), newEscrowHolder(t)
	installed := rig.Dir(t) + "/escrow.pub" // outside the config's folder, so Landlock must be told
	install := func(text []byte) {
		rig.Check(t, os.WriteFile(installed+".new", text, 0o644))
		rig.Check(t, os.Rename(installed+".new", installed))
	}
	install(must.Get(os.ReadFile(old.public)))
	b.EditConfig("", fmt.Sprintf("\n[escrow]\nkeys = [%q]\n", installed))
	b.serve()
	b.awaitStatus("escrow " + old.hex)
	diagnose(t, b.Appliance, "ok escrow: .*"+old.hex, "ok permissions")
	open := rig.NewFaceDown("t", 1, 2)
	b.DoFaceDown(open.Steps()[:3]...)

	install(must.Get(os.ReadFile(fresh.private)))
	b.EditConfig("", otherClients)
	b.reload("must stay off the appliance")
	b.curlAs(otherUID, otherGID, "GET", "/v1/key", "").Want(t, 0, "status 403")
	b.EditConfig(installed, fresh.public)
	b.reload("outside the sandbox")
	wantEscrow(t, b.Appliance, old.hex)

	b.EditConfig(fresh.public, installed)
	install(must.Get(os.ReadFile(fresh.public)))
	b.reload("reloaded the clients count=3")
	b.Await(t, "have escrow keys=["+fresh.hex)
	wantEscrow(t, b.Appliance, fresh.hex)
	b.DoFaceDown(open.Steps()[3:]...)
	next := b.PlayFaceDown("t", 2)
	old.unseal(t, b.Appliance, "t", 1).Want(t, 0, open.Open(t, 0)[0].Card)
	fresh.unseal(t, b.Appliance, "t", 1).Want(t, 2)
	fresh.unseal(t, b.Appliance, "t", 2).Want(t, 0, next.Open(t, 2)[0].Card)
	old.unseal(t, b.Appliance, "t", 2).Want(t, 2)

	b.EditConfig(fmt.Sprintf("%q", installed), "")
	b.reload("have no escrow")
	b.awaitStatus("escrow none")
	if keys := b.PlayFaceDown("t", 3).Records.Commit.Escrow; len(keys) != 0 {
		t.Errorf("the commit names %v", keys)
	}
}

func TestBadEscrowKeysAreRefusedBeforeTheTokenIsTried(t *testing.T) {
	t.Parallel()
	b, holder := newBox(t), newEscrowHolder(t)
	library := b.withFaultyHSM()
	public := string(must.Get(os.ReadFile(holder.public)))
	b.write("a.pub", public)
	b.write("windows.pub", "\ufeff"+strings.ReplaceAll(public, "\n", "\r\n"))
	b.write("private.pem", string(must.Get(os.ReadFile(holder.private))))
	b.write("zero.pub", "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VuAyEA"+strings.Repeat("A", 43)+"=\n-----END PUBLIC KEY-----\n")
	config := b.read("cutcard.toml") + "\n[escrow]\n"
	for keys, cause := range map[string]string{
		`"absent.pub"`:              "no such file",
		`"a.pub", "private.pem"`:    "must stay off the appliance",
		`"zero.pub"`:                "HPKE refuses",
		`"a.pub", "windows.pub"`:    "the same escrow key",
		`"a.pub", "b.pub", "c.pub"`: "at most 2",
	} {
		b.write("cutcard.toml", config+"keys = ["+keys+"]\n")
		b.Admin("serve").Want(t, 1, cause)
	}
	if logins := must.Get(library.Logins()); logins != 0 {
		t.Errorf("there were %d logins", logins)
	}
	b.write("cutcard.toml", config+`keys = ["zero.pub"]`)
	diagnose(t, b.Appliance, "fail escrow: .*HPKE refuses")
	b.write("cutcard.toml", config+`keys = ["a.pub"]`)
	rig.Check(t, os.Chmod(b.Path("a.pub"), 0o666))
	diagnose(t, b.Appliance, "ok escrow", "warn permissions: other users can change .*/a.pub")
}

func TestAnOperatorListsAndVoidsAFaceDownHand(t *testing.T) {
	t.Parallel()
	first, second, a := newEscrowHolder(t), newEscrowHolder(t), rig.At(t, rig.Dir(t))
	rig.Run(t, "cutcardd", "dev", "--dir", a.Dir, "--escrow", first.private).Want(t, 1, "must stay off the appliance")
	a.Start("--escrow", first.public, "--escrow", second.public)
	wantEscrow(t, a, first.hex, second.hex)
	hand := rig.NewFaceDown("stranded", 1, 2)
	a.DoFaceDown(hand.Steps()[:4]...)
	a.HTTP("POST", "/v1/tables/face-up/hands/1/commit", "")
	listed := regexp.MustCompile(`\nface-up +1 +committed +dev .* no\nstranded +1 +dealt +dev .* yes, draws: 2\n`)
	if hands := a.Admin("hands").Want(t, 0); !listed.MatchString(hands) {
		t.Errorf("the open hands are:\n%s", hands)
	}

	// The commit's keys hold, although this run has none.
	a.Kill()
	a.EditConfig("", "\n[limits]\nvoid_age = \"1ns\"\n")
	a.Start()
	wantEscrow(t, a)
	rig.Eventually(t, func() error {
		if voided := a.Admin("void", "stranded", "1"); !strings.Contains(voided.Stdout, "closed as voided") {
			return fmt.Errorf("%+v", voided)
		}
		return nil
	})
	for _, holder := range []escrowHolder{first, second} {
		holder.unseal(t, a, "stranded", 1).Want(t, 0, hand.Open(t, 1)[0].Card)
	}
	a.Audit(a.Socket)
}
