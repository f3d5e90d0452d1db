package publisher_test

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A witness is a litewitness process.
type witness struct {
	*rig.Process
	t             *testing.T
	args          []string
	address, vkey string
}

func newWitness(t *testing.T, name, logKey string) *witness {
	dir := rig.Dir(t)
	db, socket := filepath.Join(dir, "db"), filepath.Join(dir, "agent.sock")
	origin, _, _ := strings.Cut(logKey, "+")
	rig.Finish(t, tool("witnessctl", "add-log", "-db", db, "-origin", origin)).Want(t, 0)
	rig.Finish(t, tool("witnessctl", "add-key", "-db", db, "-origin", origin, "-key", logKey)).Want(t, 0)

	// It cannot say which port it was given. Nothing else takes ports on this address.
	free := must.Get(net.Listen("tcp", "127.0.0.2:0"))
	rig.Check(t, free.Close())
	w := &witness{t: t, address: free.Addr().String()}
	w.args = []string{"-name", name + ".witness.example", "-db", db, "-ssh-agent", socket, "-key", serveAgent(t, socket), "-listen", w.address}
	w.start()
	return w
}

// serveAgent holds a new key, and returns its fingerprint.
func serveAgent(t *testing.T, socket string) string {
	public, private, err := ed25519.GenerateKey(nil)
	keys := agent.NewKeyring()
	rig.Check(t, errors.Join(err, keys.Add(agent.AddedKey{PrivateKey: private})))
	listener := must.Get(net.Listen("unix", socket))
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = agent.ServeAgent(keys, conn) // until that witness ends
			conn.Close()
		}
	}()
	return ssh.FingerprintSHA256(must.Get(ssh.NewPublicKey(public)))
}

func (w *witness) start() {
	w.Process = rig.Start(w.t, tool("litewitness", w.args...))
	w.vkey = strings.Trim(awaitMatch(w.t, w.Process, `vkey=(\S+)`), `"`)
	w.Await(w.t, "listening")
}

// witnessedBy starts witnesses w0, w1, … and puts them in the trust file, before its last lines.
func (h *house) witnessedBy(count int, lastLines string) (witnesses []*witness) {
	text := "log " + h.Trust.Logs()[0] + "\n"
	for i := range count {
		w := newWitness(h.t, fmt.Sprint("w", i), h.Trust.Logs()[0])
		text += fmt.Sprintf("witness w%d %s http://%s\n", i, w.vkey, w.address)
		witnesses = append(witnesses, w)
	}
	h.Trust = must.Get(textfile.Trust(h.write("trust", text+lastLines+"\n")))
	h.Client = client.New(h.Socket, h.Trust)
	h.t.Cleanup(h.Client.Close)
	return witnesses
}

func (h *house) awaitCosigners(names ...string) {
	h.t.Helper()
	h.awaitPublished()
	rig.Eventually(h.t, func() error {
		signed := h.get("checkpoint", http.StatusOK)
		for _, name := range names {
			if !strings.Contains(signed, "— "+name+".witness.example ") || strings.Count(signed, "— ") != 1+len(names) {
				return fmt.Errorf("want cosignatures by %q:\n%s", names, signed)
			}
		}
		return nil
	})
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("want an error with %q, got %v", phrase, err)
	}
}

// wantObstacle requires that a wait runs out, and says why. A busy machine may need a longer one to find out.
func wantObstacle(t *testing.T, phrase string, wait func(context.Context) error) {
	t.Helper()
	rig.Eventually(t, func() error {
		err := wait(within(t, 200*time.Millisecond))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("the wait ended with %v", err)
		}
		if strings.Contains(err.Error(), phrase) {
			return nil
		}
		return err
	})
}

func TestTwoOfThreeWitnesses(t *testing.T) {
	h := newHouse(t)
	wantError(t, h.Client.AwaitWitnessed(t.Context(), "", h.commit("t", 1)), "quorum is not none")
	w := h.witnessedBy(3, "group most 2 w0 w1 w2\nquorum most")
	h.publish()
	fromSocket := h.Play("t", 1).File
	h.awaitCosigners("w0", "w1", "w2")
	h.verify(fromSocket).Want(t, 2, "quorum")
	h.verify(h.hand("t", 1)).Want(t, 0, "enough witnesses cosigned")
	h.audit(h.Socket).Want(t, 2, "quorum")

	t.Log("one is down")
	w[0].Signal(syscall.SIGKILL)
	h.playMany("t", 2, 100)
	h.awaitCosigners("w1", "w2")
	h.awaitMetric(`witness_up{witness="w0"}`, 0)
	h.Audit(h.url)
	strict := h.write("strict", strings.Replace(readText(h.TrustFile), "group most 2 w0 w1 w2", "group some any w1 w2\ngroup most all some w0", 1))
	h.verify(h.hand("t", 100), "--trust", strict).Want(t, 2, "quorum")
	h.audit(h.url, "--trust", strict).Want(t, 2, "quorum")

	t.Log("two are down: dealing goes on, and publishing waits")
	w[1].Signal(syscall.SIGKILL)
	next := h.commit("t", 101)
	h.awaitMetric(`task_up{task="publish"}`, 0)
	wantObstacle(t, "answered 404", func(ctx context.Context) error { return h.Client.AwaitWitnessed(ctx, h.internal, next) })

	t.Log("one comes back, far behind")
	w[0].start()
	rig.Check(t, h.Client.AwaitWitnessed(within(t, rig.Patience), h.internal, next))
	h.verify(next.File).Want(t, 3, "enough witnesses cosigned")

	t.Log("after a restart, the witnesses are ahead of what the publisher recalls; and one hangs")
	w[1].start()
	rig.Check(t, w[2].Cmd.Process.Signal(syscall.SIGSTOP))
	h.publish()
	h.Play("t", 101)
	h.awaitCosigners("w0", "w1")
}

func TestWitnessesRefuseAFork(t *testing.T) {
	h := newHouse(t)
	w := h.witnessedBy(3, "group most 2 w0 w1 w2\nquorum most")
	restore := h.snapshot()
	h.publish()
	h.playMany("t", 1, 3)
	h.awaitCosigners("w0", "w1", "w2")
	first := httptest.NewServer(handServer(h.get("hands/t/1", http.StatusOK)))
	defer first.Close()

	t.Log("the house starts again, with a publisher that never saw the first history")
	h.unpublish()
	restore()
	rig.Check(t, os.RemoveAll(h.Path("state")))
	second := h.commit("t", 1)
	h.publish()
	h.publisher.Await(t, "it is ahead of us")
	h.playMany("t", 1, 5)
	for i := range w {
		h.publisher.Await(t, fmt.Sprintf(`witness=w%d cause="it refuses this log as a fork`, i))
	}
	h.get("checkpoint", http.StatusNotFound)
	h.get("hands/t/1", http.StatusNotFound)

	if err := h.Client.AwaitWitnessed(within(t, rig.Patience), first.URL, second); !errors.Is(err, client.ErrUnverified) {
		t.Errorf("a game server that was shown both commitments got %v", err)
	}
}

func TestOneWitnessAheadDoesNotStopTheQuorum(t *testing.T) {
	h := newHouse(t)
	w := h.witnessedBy(3, "group most 2 w0 w1 w2\nquorum w2")
	restore := h.snapshot()
	w[0].Signal(syscall.SIGKILL)
	w[1].Signal(syscall.SIGKILL)
	h.publish()
	h.playMany("t", 1, 3)
	h.awaitCosigners("w2")
	h.unpublish()
	restore()
	rig.Check(t, os.RemoveAll(h.Path("state")))

	w[0].start()
	w[1].start()
	h.write("trust", strings.Replace(readText(h.TrustFile), "quorum w2", "quorum most", 1))
	h.publish()
	h.publisher.Await(t, `witness=w2 cause="it is ahead of us`)
	h.awaitCosigners("w0", "w1")
}

func handServer(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func TestNobodyTakesAnAnswerOnTrust(t *testing.T) {
	h := newHouse(t)
	w := h.witnessedBy(2, "quorum w0")
	forged := "— w1.witness.example " + strings.Repeat("A", 104) + "\n"
	liar := httptest.NewServer(handServer(forged))
	defer liar.Close()
	h.write("trust", strings.Replace(readText(h.TrustFile), "http://"+w[1].address, liar.URL, 1))
	h.publish()
	other, hand := h.commit("other", 1), h.commit("t", 1)
	h.publisher.Await(t, "its answer is not a cosignature")
	h.awaitCosigners("w0")

	_, bare := h.HTTP("GET", "/v1/tables/t/hands/1", "")
	genuine := h.get("hands/t/1", http.StatusOK)
	for phrase, body := range map[string]string{
		"too few witnesses": bare,
		"another hand":      h.get("hands/other/1", http.StatusOK),
		"not a hand file":   "<html>",
		"proof was changed": strings.Replace(genuine, hand.SeedHash.String(), other.SeedHash.String(), 1),
	} {
		server := httptest.NewServer(handServer(body))
		wantObstacle(t, phrase, func(ctx context.Context) error { return h.Client.AwaitWitnessed(ctx, server.URL, hand) })
		server.Close()
	}
	server := httptest.NewServer(handServer(strings.TrimSuffix(genuine, "}") + `,"anchor":{"chain_id":1,"tx":"0x","proof":"no"}}`))
	defer server.Close()
	wantObstacle(t, "the anchor's proof", func(ctx context.Context) error { return h.Client.AwaitAnchored(ctx, server.URL, hand) })
	wantError(t, h.Client.AwaitAnchored(t.Context(), "log.example", hand), "must be a URL")
	wantError(t, h.Client.AwaitWitnessed(t.Context(), h.url, &client.Hand{Table: "t", Number: 1}), "commit or load")
}
