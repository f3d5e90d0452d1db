package e2e

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func adminJSON[Answer any](t *testing.T, a *rig.Appliance, command string) (answer Answer) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(a.Admin(command, "--json").Want(t, 0)), &answer))
	return answer
}

// loggedRecords returns the records of one kind, from a log of under 256.
func loggedRecords[Kind proof.Record](t *testing.T, a *rig.Appliance) (records []Kind) {
	t.Helper()
	_, signed := a.HTTP("GET", "/log/checkpoint", "")
	checkpoint, err := proof.ParseCheckpoint(signed)
	rig.Check(t, err)
	_, bundle := a.HTTP("GET", fmt.Sprint("/log/tile/entries/000.p/", checkpoint.Size), "")
	entries, err := proof.SplitBundle([]byte(bundle))
	rig.Check(t, err)
	for _, entry := range entries {
		record, err := proof.ParseRecord(entry)
		rig.Check(t, err)
		if wanted, ok := record.(Kind); ok {
			records = append(records, wanted)
		}
	}
	return records
}

// awaitEvents waits until the log's events end with want, in which an entropy
// event is written as its source and state.
func awaitEvents(t *testing.T, a *rig.Appliance, want ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		var events []string
		for _, event := range loggedRecords[*proof.Event](t, a) {
			if event.Name == "entropy" {
				event.Name = event.Fields[0].Value + " " + event.Fields[1].Value
			}
			events = append(events, event.Name)
		}
		if !slices.Equal(events[max(len(events)-len(want), 0):], want) {
			return fmt.Errorf("the events %q do not end with %q", events, want)
		}
		return nil
	})
}

func wantNoNewHands(t *testing.T, a *rig.Appliance, cause string) {
	t.Helper()
	awaitPage(t, a, "/readyz", http.StatusServiceUnavailable, cause)
	awaitPage(t, a, "/healthz", http.StatusOK)
	if status, reply := a.HTTP("POST", "/v1/tables/new/hands/1/commit", ""); status != http.StatusServiceUnavailable || !strings.Contains(reply, cause) {
		t.Fatalf("want 503 and %q, got %d %s", cause, status, reply)
	}
}

func TestAdminStatus(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	a.Do(client.Commit(&client.Hand{Table: "t", Number: 1}, rig.Holdem))
	status := adminJSON[adminStatus](t, a, "status")
	_, checkpoint := a.HTTP("GET", "/log/checkpoint", "")
	if !status.Ready || status.Checkpoint != checkpoint || status.OpenHands["dev"] != 1 || status.TPMMode != "optional" || len(status.Warnings) > 0 {
		t.Errorf("got %+v", status)
	}
	rig.Finish(t, exec.Command("sha256sum", rig.Program(t, "cutcardd"), a.Config)).Want(t, 0, status.BinarySHA256+"  ", status.ConfigSHA256+"  "+a.Config)

	readable := strings.Join(strings.Fields(a.Admin("status").Want(t, 0)), " ")
	phrases := []string{"state ready", status.VKey, "hsm ok", "entropy os ok", "entropy tpm ok", "dev 1", "clock ok"}
	var measures []string
	for _, measure := range status.Hardening {
		measures = append(measures, measure.Name)
		phrases = append(phrases, measure.Name+map[bool]string{true: " on: ", false: " OFF: "}[measure.InForce]+measure.Detail)
	}
	if !slices.Equal(measures, []string{"non_dumpable", "no_swap", "no_new_privileges", "landlock_files", "landlock_ports"}) {
		t.Errorf("the measures are %q", measures)
	}
	rig.Result{Stdout: readable}.Want(t, 0, append(phrases, "non_dumpable on", "no_new_privileges on")...)

	a.Stop()
	a.Admin("status").Want(t, 1, "cannot reach the daemon")
	rig.Check(t, os.Chmod(a.Path("pin"), 0o644))
	a.EditConfig("[listen]", "[sandbox]\nlandlock = false\n\n[listen]")
	a.Start()
	a.Admin("status").Want(t, 0, "OFF: switched off", "WARNING", "is open to other users")
}

func TestPauseOutlastsARestartAndRefusesNoRepeat(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t, "--metrics", "127.0.0.1:0")
	hand := &client.Hand{Table: "t", Number: 1}
	a.Do(client.Commit(hand, rig.Holdem))
	awaitPage(t, a, "/readyz", http.StatusOK, "ok")
	for range 2 {
		a.Admin("pause").Want(t, 0, "Paused")
	}
	wantNoNewHands(t, a, "paused")

	a.Kill()
	a.Start("--metrics", "127.0.0.1:0")
	wantNoNewHands(t, a, "paused")
	awaitPage(t, a, "/metrics", http.StatusOK, "cutcard_paused 1\n", "cutcard_ready 0\n")
	a.Admin("status").Want(t, 0, "NOT READY: an operator has paused")
	for range 2 { // the second time, every step is a repeat
		if again := a.Play("t", 1); again.SeedHash != hand.SeedHash {
			t.Fatal("a repeat drew another seed")
		}
	}

	a.Admin("resume").Want(t, 0, "Resumed")
	awaitPage(t, a, "/readyz", http.StatusOK, "ok")
	a.Play("new", 1)
	awaitEvents(t, a, "start", "pause", "start", "resume")
	a.Audit(a.Socket)
}

func TestVoidWaitsForItsAgeAndNoAnswerShowsASeed(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t, "--metrics", "127.0.0.1:0")
	dealt, next := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	a.Do(client.Commit(dealt, rig.Holdem), client.Deal(dealt, "lucky 7", ""), client.Commit(next, rig.Holdem))
	hands := adminJSON[[]seedsvc.OpenHand](t, a, "hands")
	if len(hands) != 2 || hands[0].State != "dealt" || hands[1].State != "committed" || hands[1].Hand != 2 || hands[1].Client != "dev" {
		t.Fatalf("got %+v", hands)
	}
	a.Admin("void", "t", "1").Want(t, 1, "wait until it has been idle for 10m0s")

	// All that an operator can be told while the hands are open.
	_, told := fetchText(t, a.MetricsURL()+"/metrics")
	for _, call := range []struct {
		line string
		code int
	}{
		{"status", 0}, {"status --json", 0}, {"hands", 0}, {"hands --json", 0}, {"void t 1", 1}, {"void t 2", 1}, {"void t 3", 1},
		{"pause", 0}, {"resume", 0}, {"clear entropy", 0}, {"clear clock", 0}, {"attest evidence --nonce " + strings.Repeat("ab", 32), 0},
		{"retire " + adminJSON[adminStatus](t, a, "status").Origin, 1},
	} {
		result := a.Admin(strings.Fields(call.line)...)
		told += result.Want(t, call.code) + result.Stderr
	}
	a.Stop()
	told += a.Output()

	a.EditConfig("[listen]", "[limits]\nvoid_age = \"1ms\"\n\n[listen]")
	a.Start()
	a.Admin("void", "t", "2").Want(t, 1, "hand 1")
	told += a.Admin("void", "t", "1").Want(t, 0, "closed as voided")
	a.Admin("void", "t", "1").Want(t, 1, "is not open")
	told += a.Admin("void", "t", "2").Want(t, 0, "closed as unused")
	if left := adminJSON[[]seedsvc.OpenHand](t, a, "hands"); len(left) > 0 {
		t.Errorf("still open: %+v", left)
	}
	a.Audit(a.Socket)

	secrets := []shuffle.Seed{dealt.DeckSeed}
	for _, reveal := range loggedRecords[*proof.Reveal](t, a) {
		if secrets = append(secrets, reveal.ServerSeed); reveal.Reason != "admin" {
			t.Errorf("hand %d closed for the reason %q", reveal.Hand, reveal.Reason)
		}
	}
	if len(secrets) != 3 {
		t.Fatalf("the log has %d reveals", len(secrets)-1)
	}
	for _, secret := range secrets {
		part := secret[:9]
		for _, form := range []string{string(part), fmt.Sprintf("%x", part), fmt.Sprintf("%X", part), base64.StdEncoding.EncodeToString(part), strings.Trim(fmt.Sprintf("%d", part), "[]")} {
			if strings.Contains(told, form) {
				t.Errorf("an operator was shown %q", form)
			}
		}
	}
}

func TestAdminSocketRefusesAnotherUserWhateverItsMode(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	pauseAsNobody := func() rig.Result {
		return rig.Finish(t, asRoot("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", rig.Program(t, "cutcardd"), "pause", "--config", a.Config))
	}
	pauseAsNobody().Want(t, 1, "are you root or its user?", "permission denied")
	rig.Check(t, os.Chmod(a.Path("admin.sock"), 0o666))
	pauseAsNobody().Want(t, 1, "are you root or its user?")
	a.Await(t, "uid 65534 is neither root nor the daemon's user")
	if adminJSON[adminStatus](t, a, "status").Paused {
		t.Error("another user paused the appliance")
	}
}

// mixingBox serves with its TPM in a mode, and reads it often.
func mixingBox(t *testing.T, mode string) (*measuredBox, *rig.Appliance) {
	box := newMeasuredBox(t)
	box.EditConfig(`mode = "optional"`, fmt.Sprintf("mode = %q\nrefresh = \"50ms\"\nmax_age = \"3s\"", mode))
	box.EditConfig("[listen]", "[listen]\nmetrics = \"127.0.0.1:0\"")
	box.serve()
	return box, box.Appliance
}

func TestOptionalTPMDegradesAndComesBack(t *testing.T) {
	t.Parallel()
	box, a := mixingBox(t, "optional")
	awaitPage(t, a, "/metrics", http.StatusOK, `cutcard_entropy_state{source="tpm",state="ok"} 1`)

	box.tpm.Stop()
	awaitPage(t, a, "/metrics", http.StatusOK, `cutcard_entropy_state{source="tpm",state="degraded"} 1`, "cutcard_entropy_halted 0\n")
	awaitEvents(t, a, "start", "tpm degraded")
	awaitPage(t, a, "/readyz", http.StatusOK)
	a.Admin("status").Want(t, 0, "degraded", "read failed")
	a.Play("t", 1)

	box.powerTPM()
	awaitPage(t, a, "/metrics", http.StatusOK, `cutcard_entropy_state{source="tpm",state="ok"} 1`)
	awaitEvents(t, a, "start", "tpm degraded", "tpm ok")
	a.Play("t", 2)
	a.Audit(a.Socket)
}

func TestRequiredTPMStopsNewHandsUntilCleared(t *testing.T) {
	t.Parallel()
	const cause = "the tpm entropy source failed"
	box, a := mixingBox(t, "required")
	hand := &client.Hand{Table: "t", Number: 1}
	a.Do(client.Commit(hand, rig.Holdem))

	box.tpm.Stop()
	wantNoNewHands(t, a, cause)
	awaitEvents(t, a, "start", "tpm failed")
	a.Do(client.Deal(hand, "lucky 7", ""), client.Reveal(hand))
	a.Admin("clear", "entropy").Want(t, 1, "fails its start-up tests")
	box.powerTPM()
	wantNoNewHands(t, a, cause)
	a.Admin("clear", "entropy").Want(t, 0)
	awaitEvents(t, a, "start", "tpm failed", "tpm ok")
	a.Play("t", 2)

	// After a restart the source is sound again, and only the halt is left to see.
	box.tpm.Stop()
	awaitEvents(t, a, "tpm ok", "tpm failed")
	a.Kill()
	box.powerTPM()
	box.serve()
	wantNoNewHands(t, a, cause)
	awaitPage(t, a, "/metrics", http.StatusOK, `cutcard_entropy_state{source="tpm",state="ok"} 1`, "cutcard_entropy_halted 1\n")
	a.Admin("status").Want(t, 0, "HALTED", "cutcardd clear entropy")
	a.Admin("clear", "entropy").Want(t, 0)
	awaitPage(t, a, "/readyz", http.StatusOK)
	awaitEvents(t, a, "tpm failed", "start", "all ok")
	a.Play("new", 1)
	a.Audit(a.Socket)
}

func TestDevLeavesNoSoftwareTPMBehind(t *testing.T) {
	t.Parallel()
	a := rig.At(t, rig.Dir(t))
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		a.Start()
		process := filepath.Join("/proc", fmt.Sprint(listenerPID(t, a.Path("tpm/tpm.sock.ctrl"))), "cmdline")
		running := func() bool { // a zombie's command line is empty
			line, _ := os.ReadFile(process)
			return strings.HasPrefix(string(line), "swtpm\x00")
		}
		if !running() {
			t.Fatalf("%s is not swtpm", process)
		}
		a.Signal(signal)
		rig.Eventually(t, func() error {
			if running() {
				return fmt.Errorf("swtpm outlived a daemon that was %v", signal)
			}
			return nil
		})
	}
}

func listenerPID(t *testing.T, socket string) int32 {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	rig.Check(t, err)
	defer conn.Close()
	file, err := conn.File()
	rig.Check(t, err)
	defer file.Close()
	peer, err := unix.GetsockoptUcred(int(file.Fd()), unix.SOL_SOCKET, unix.SO_PEERCRED)
	rig.Check(t, err)
	return peer.Pid
}
