package e2e

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A quotingBox logs quotes, and keeps the security team's files in its own folder.
type quotingBox struct {
	*box
	tpm *swtpm.TPM
}

func newQuotingBox(t *testing.T, every string) *quotingBox {
	b := &quotingBox{box: newBox(t)}
	b.quoteEvery(every)
	b.boot("image 1")
	return b
}

func (b *box) quoteEvery(every string) {
	b.EditConfig("[listen]", fmt.Sprintf("[tpm]\ndevice = \"tpm/tpm.sock\"\nattest_every = %q\n\n[listen]", every))
}

// boot powers the TPM afresh, and measures into it as firmware and a unified kernel image would.
func (b *quotingBox) boot(image string) {
	if b.tpm != nil {
		b.tpm.Stop()
	}
	b.tpm = must.Get(swtpm.Start(b.Path("tpm")))
	b.t.Cleanup(b.tpm.Stop)
	for pcr, what := range map[int]string{0: "firmware", 2: "ROMs", 7: "keys", 4: image, 11: image} {
		measureInto(b.t, b.tpm.Socket, pcr, what)
	}
}

// build predicts boot's measurements, without the TPM.
func (b *quotingBox) build(image string) string {
	measured := sha256.Sum256([]byte(image))
	return b.write(image, fmt.Sprintf(`{"format": "cutcard/v1 policy", "builds": [{"name": %q, "binary_sha256": "%x",
		"pcrs": {"4": "%x", "11": "%[3]x", "12": "%064[4]d", "13": "%064[4]d"}}]}`,
		image, sha256.Sum256(must.Get(os.ReadFile(rig.Program(b.t, "cutcardd")))),
		sha256.Sum256(append(make([]byte, 32), measured[:]...)), 0))
}

func (b *quotingBox) enrol(name string) {
	t, team := b.t, securityTeam{b.t, b.Dir}
	team.keep("identity", b.Admin("attest", "identity").Want(t, 0))
	challenge := team.keep("challenge", team.attest("challenge", "--roots", "tpm/ek-root.pem", "identity").Want(t, 0))
	team.keep("answer", b.Admin("attest", "answer", challenge).Want(t, 0))
	team.keep(name, team.attest("enrol", "--challenge", "challenge", "answer").Want(t, 0))
}

func (b *quotingBox) record(flags ...string) rig.Result {
	team := securityTeam{b.t, b.Dir}
	return team.attest(append([]string{"record", "--enrolment", "enrolment", "--nonce", team.ask(b.Appliance), "evidence"}, flags...)...)
}

func (b *quotingBox) recordPolicy() {
	b.write("policy", b.record("--build", b.build("image 1")).Want(b.t, 0, `measured the image "image 1"`, "PASSED as a measured image, with warnings"))
}

func (b *quotingBox) approve(flags ...string) {
	b.write("policy", securityTeam{b.t, b.Dir}.attest(append([]string{"approve", "policy"}, flags...)...).Want(b.t, 0))
}

func startQuotingBox(t *testing.T, every string) *quotingBox {
	b := newQuotingBox(t, every)
	b.serve()
	b.enrol("enrolment")
	b.recordPolicy()
	return b
}

func (b *box) auditArgs(args ...string) []string {
	return append([]string{"audit", "--trust", b.TrustFile, "--enrolment", b.Path("enrolment"), "--policy", b.Path("policy")}, args...)
}

func (b *box) auditQuotes(args ...string) rig.Result {
	return rig.Run(b.t, "cutcard", b.auditArgs(args...)...)
}

func (b *box) awaitAttested(hands int, flags ...string) {
	b.t.Helper()
	b.awaitAudit(0, fmt.Sprintf("Hands: %d attested", hands), flags...)
}

func (b *box) awaitAudit(code int, phrase string, flags ...string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		if got := b.auditQuotes(append(flags, b.Socket)...); got.Code != code || !strings.Contains(got.Stdout, phrase) {
			return fmt.Errorf("want %d and %q, got %+v", code, phrase, got)
		}
		return nil
	})
}

func TestEachHandIsUnderItsBoot(t *testing.T) {
	t.Parallel()
	b := startQuotingBox(t, "1h")
	state := b.Path("audit")
	b.record("--build", b.build("image 2")).Want(t, 1, "REFUSED: pcr-4, pcr-11\n")
	b.Play("t", 1)
	b.PlayFaceDown("t-down", 1)
	open := &client.Hand{Table: "t", Number: 2}
	b.Do(client.Commit(open, rig.Holdem))
	b.auditQuotes("--state", state, b.Socket).Want(t, 0, "0 attested, 0 in doubt, 0 unattested, 2 awaiting")

	// An upgrade, to another build and config. The stop's quote covers the hands so far.
	b.Stop()
	b.EditConfig("", "# upgraded\n")
	b.boot("image 2")
	b.serve()
	b.Do(client.Deal(open, "", ""), client.Reveal(open))
	b.auditQuotes(b.Socket).Want(t, 4, "pcr-4: found", "config: found", "NOT ATTESTED", "Hands: 2 attested")
	b.approve("--build", b.build("image 2"), "--config", b.Config)

	// The hand before a crash has no quote after it.
	b.Kill()
	b.serve()
	b.Play("t", 3)
	b.Admin("retire", "poker.example/log1").Want(t, 0)
	b.Stop()
	b.serve() // which adds nothing to a retired log, or the audit would fail
	whole := b.auditQuotes(b.Socket).Want(t, 0, "hands 1 to 1 of t, hands 1 to 1 of t-down: 2 attested", `image "image 1"`,
		"it crashed", "hands 2 to 2 of t: 0 attested, 0 in doubt, 1 unattested", `image "image 2"`, "then the log was retired",
		"software (SoftHSM)", "PARTLY ATTESTED as a measured image, with warnings. Hands: 3 attested, 0 in doubt, 1 unattested, 0 awaiting")
	if resumed := b.auditQuotes("--state", state, b.Socket).Want(t, 0); resumed != whole || strings.Contains(whole, "is empty") {
		t.Errorf("from a state:\n%s\nand whole:\n%s", resumed, whole)
	}
	var report struct {
		Attestation struct {
			Passed bool           `json:"passed"`
			Hands  map[string]int `json:"hands"`
		} `json:"attestation"`
	}
	rig.Check(t, json.Unmarshal([]byte(b.auditQuotes("--json", b.Socket).Want(t, 0)), &report))
	if got := report.Attestation; !got.Passed || !maps.Equal(got.Hands, map[string]int{"attested": 3, "doubted": 0, "unattested": 1, "awaiting": 0}) {
		t.Errorf("%+v", got)
	}
	b.auditQuotes("--max-gap", "1ms", b.Socket).Want(t, 4, "a gap: the quote in entry 2")

	rig.Run(t, "cutcard", "audit", "--trust", b.TrustFile, "--state", state, b.Socket).Want(t, 2, "in every run of one state")
	b.auditQuotes("--max-gap", "1m", "--state", state, b.Socket).Want(t, 2, "for a shorter --max-gap")
	b.auditQuotes("--enrolment", b.write("emptied", `{"format": "cutcard/v1 enrolment"}`), b.Socket).Want(t, 2, "emptied: its ak is missing")
	rig.Run(t, "cutcard", "audit", "--trust", b.TrustFile, "--policy", b.Path("policy"), b.Socket).Want(t, 2, "enrolment")
	b.auditQuotes("--policy", b.build("image 1"), b.Socket).Want(t, 2, "image 1", "log_key")
	b.write("policy", repoText(t, "seedsvc/attest/testdata/vm/policy.json"))
	b.auditQuotes(b.Socket).Want(t, 2, "no policy has this log's key")
}

func TestQuotesOfAPrunedLog(t *testing.T) {
	t.Parallel()
	b := newQuotingBox(t, "1h")
	b.EditConfig("", noMinimumAge)
	b.serve()
	b.enrol("enrolment")
	b.recordPolicy()
	b.fill("t")
	state := b.Path("audit")
	b.auditQuotes("--state", state, b.Socket).Want(t, 0, "100 awaiting")
	b.pruneAll()
	b.Admin("retire", "poker.example/log1").Want(t, 0)
	b.auditQuotes(b.Socket).Want(t, 2, "has been pruned")
	b.auditQuotes("--state", state, b.Socket).Want(t, 0, "Hands: 100 attested")
	rig.Run(t, "cutcard", "archive", "--trust", b.TrustFile, b.Socket, b.Path("archive")).Want(t, 0)
	b.auditQuotes(b.Path("archive")).Want(t, 0, "Hands: 100 attested")

	// A copy without the start and its quote is no fault of the box's.
	must.Do(os.Remove(b.Path("archive/tile/entries/000")))
	if text := b.auditQuotes(b.Path("archive")).Want(t, 2, "UNDECIDED"); strings.Contains(text, "FAILED") {
		t.Error(text)
	}
}

func TestAFollowerSeesAChangedPCR(t *testing.T) {
	t.Parallel()
	b := startQuotingBox(t, "1s")
	follower := rig.Start(t, rig.Command(t, "cutcard", b.auditArgs("--follow", "--interval", "50ms", "--metrics", "127.0.0.1:0", b.Socket)...))
	follower.Await(t, "/metrics")
	address := regexp.MustCompile(`http://\S+/metrics`).FindString(follower.Output())
	await := func(series ...string) (page string) {
		rig.Eventually(t, func() error {
			_, page = fetchText(t, address)
			short := strings.NewReplacer(`origin="poker.example/log1",`, "", `{origin="poker.example/log1"}`, "").Replace(page)
			if slices.ContainsFunc(series, func(s string) bool { return !strings.Contains(short, "\ncutcard_audit_"+s+"\n") }) {
				return fmt.Errorf("want %q in %s", series, page)
			}
			return nil
		})
		return page
	}
	b.Play("t", 1)
	page := await(`hands{state="attested"} 1`, "attestation_passed 1", "measured_image 1", "valid 1")
	for _, name := range regexp.MustCompile(`cutcard_audit_\w+`).FindAllString(page+repoText(t, "deploy/prometheus/audit-alerts.yml"), -1) {
		if !strings.Contains(page, name+"{") || !strings.Contains(repoText(t, "docs/reference/auditing.md"), "`"+name+"`") {
			t.Errorf("%s is not both served and documented", name)
		}
	}

	measureInto(t, b.tpm.Socket, 12, "another command line")
	await("attestation_passed 0", "attestation_failures 1")
	b.Play("t", 2)
	await(`hands{state="unattested"} 1`)

	// A good boot does not end the doubt.
	b.Stop()
	b.boot("image 1")
	b.serve()
	b.Play("t", 3)
	await(`hands{state="doubted"} 1`, `hands{state="attested"} 1`, "attestation_passed 0", "valid 1")
	if code := follower.Signal(syscall.SIGTERM); code != 4 {
		t.Errorf("the follower exited with %d:\n%s", code, follower.Output())
	}
	b.auditQuotes(b.Socket).Want(t, 4, "a quote fails: pcr-12: found", "casts doubt on every hand", "Hands: 1 attested, 1 in doubt, 1 unattested")
}

func TestAQuoteThatFailsStopsNoHand(t *testing.T) {
	t.Parallel()
	b := startQuotingBox(t, "1s")
	b.tpm.Stop()
	awaitPage(t, b.Appliance, "/metrics", http.StatusOK, "cutcard_quote_failing 1\n", "cutcard_ready 1\n")
	b.Admin("status").Want(t, 0, "FAILING: TPM")
	b.Play("t", 1)
	b.Stop()

	b.serve()
	b.Await(t, "a quote could not be logged")
	b.auditQuotes(b.Socket).Want(t, 0, "No quote of it passed", "0 attested, 0 in doubt, 1 unattested")
	b.Play("t", 2)
	b.auditQuotes(b.Socket).Want(t, 4, "dealt without a quote at its start, or since", "casts doubt", "2 unattested")

	// A late quote shows the boot, and does not make up for its lateness.
	booting := &quotingBox{box: &box{Appliance: rig.At(t, b.Path("elsewhere")), t: t}}
	must.Do(os.Mkdir(booting.Dir, 0o700))
	must.Do(os.Rename(b.Path("tpm"), booting.Path("tpm"))) // out of the daemon's reach until it has been measured
	booting.boot("image 1")
	must.Do(os.Symlink(booting.Path("tpm"), b.Path("tpm")))
	awaitPage(t, b.Appliance, "/metrics", http.StatusOK, "cutcard_quote_failing 0\n")
	if text := b.auditQuotes(b.Socket).Want(t, 4, "this is its first", "2 unattested"); strings.Contains(text, "casts doubt") {
		t.Error(text)
	}
}

func TestQuotesCoverTheEscrowKeys(t *testing.T) {
	t.Parallel()
	b := startQuotingBox(t, "1h")
	team := securityTeam{t, b.Dir}
	b.escrowToNewKey()
	b.approve("--config", b.Config, "--escrow", b.Path("escrow.pem"))
	b.PlayFaceDown("t", 1)
	rig.Check(t, b.Cmd.Process.Signal(syscall.SIGHUP))
	b.awaitAttested(1)
	b.PlayFaceDown("t", 2)
	team.verify(team.ask(b.Appliance)).Want(t, 0, "escrow")

	// The key's file changes, and the config does not.
	thief := newEscrowHolder(t)
	b.write("escrow.pem", team.read(thief.public))
	rig.Check(t, b.Cmd.Process.Signal(syscall.SIGHUP))
	b.awaitAudit(4, "the policy does not list the escrow key "+thief.hex)
	team.verify(team.ask(b.Appliance)).Want(t, 1, "REFUSED: escrow\n")

	// What comes and goes between two quotes shows in the records themselves.
	b.tpm.Stop()
	b.PlayFaceDown("t", 3)
	b.EditConfig("", "# edited\n")
	rig.Check(t, b.Cmd.Process.Signal(syscall.SIGHUP))
	b.awaitAudit(4, "it loaded the config "+fmt.Sprintf("%x", sha256.Sum256([]byte(b.read(filepath.Base(b.Config))))))
	b.auditQuotes(b.Socket).Want(t, 4, "a hand names the escrow key "+thief.hex+", which no policy lists")
}

func TestAStandbyQuotesWhenItTakesOver(t *testing.T) {
	t.Parallel()
	leader := &quotingBox{box: emptyBox(t)}
	leader.usePostgres(closedAtEnd(t, must.Get(pgtest.Start())).URL())
	leader.quoteEvery("1h")
	leader.write("trust", leader.Admin("init").Want(t, 0))
	leader.boot("image 1")
	leader.serve()
	leader.enrol("enrolment")
	leader.recordPolicy()
	standby := &quotingBox{box: leader.twin()}
	standby.boot("image 1")
	standby.enrol("its own")
	standby.Admin("join", "--checkpoint", standby.write("joined", leader.Admin("checkpoint").Want(t, 0))).Want(t, 0)
	standby.serve()
	leader.Play("t", 1)
	leader.Stop()

	standby.write("enrolment", leader.read("enrolment"))
	standby.write("policy", leader.read("policy"))
	standby.awaitAudit(4, "no enrolled TPM signed it")
	standby.Play("t", 2)
	rig.Check(t, standby.Cmd.Process.Signal(syscall.SIGHUP))
	standby.awaitAttested(2, "--enrolment", standby.Path("its own"))
}
