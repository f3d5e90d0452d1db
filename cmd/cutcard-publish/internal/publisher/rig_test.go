// These tests run the real programs: cutcardd on SoftHSM, cutcard-publish, cutcard,
// litewitness and anvil. `make test-parts` installs the last two in .cache/bin.
package publisher_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const root = "../../../../"

func TestMain(m *testing.M) { rig.Main(m) }

func tool(name string, args ...string) *exec.Cmd {
	return exec.Command(root+".cache/bin/"+name, args...)
}

func readText(path string) string { return string(must.Get(os.ReadFile(path))) }

// A house is an appliance and its publisher.
type house struct {
	*rig.Appliance
	t *testing.T

	socket, hold, more string // for the config
	publisher          *rig.Process
	url, internal      string
}

func newHouse(t *testing.T) *house {
	t.Parallel()
	return &house{Appliance: rig.Dev(t), t: t, socket: "game.sock", hold: "none"}
}

func (h *house) write(name, text string) string {
	rig.Check(h.t, os.WriteFile(h.Path(name), []byte(text), 0o600))
	return h.Path(name)
}

func (h *house) public(name string) string { return filepath.Join(h.Path("state/public"), name) }

func (h *house) command() *exec.Cmd {
	return rig.Command(h.t, "cutcard-publish", "--config", h.write("publish.toml", fmt.Sprintf(`
socket = %q
trust = "trust"
state_dir = "state"
listen = "127.0.0.1:0"
listen_internal = "127.0.0.1:0"
interval = "20ms"
hold_reveals = %q
%s`, h.socket, h.hold, h.more)))
}

// publish starts the publisher, or starts it again.
func (h *house) publish() {
	h.t.Helper()
	h.unpublish()
	h.publisher = rig.Start(h.t, h.command())
	h.url = "http://" + awaitMatch(h.t, h.publisher, `serving the log address=(\S+)`)
	h.internal = "http://" + awaitMatch(h.t, h.publisher, `serving metrics address=(\S+)`)
}

func (h *house) unpublish() {
	if h.publisher != nil && !h.publisher.Exited() && h.publisher.Signal(syscall.SIGTERM) != 0 {
		h.t.Fatal("the publisher did not stop cleanly")
	}
}

func awaitMatch(t *testing.T, p *rig.Process, pattern string) string {
	t.Helper()
	expression := regexp.MustCompile(pattern)
	literal, _ := expression.LiteralPrefix()
	p.Await(t, literal)
	return expression.FindStringSubmatch(p.Output())[1]
}

func fetch(address string) (status int, header http.Header, body string, err error) {
	reply, err := (&http.Client{Timeout: rig.Patience}).Get(address)
	if err != nil {
		return 0, nil, "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	return reply.StatusCode, reply.Header, string(text), err
}

func (h *house) get(path string, want int) string {
	h.t.Helper()
	status, _, body, err := fetch(h.url + "/" + path)
	if err != nil || status != want {
		h.t.Fatalf("%s: want %d, got %d %.200q %v", path, want, status, body, err)
	}
	return body
}

func (h *house) size() int64 {
	_, signed := h.HTTP("GET", "/log/checkpoint", "")
	return must.Get(proof.ParseCheckpoint(signed)).Size
}

// awaitMetric waits for a series, given without its prefix, to have a value.
func (h *house) awaitMetric(series string, value int64) {
	h.t.Helper()
	rig.Eventually(h.t, func() error {
		_, _, text, err := fetch(h.internal + "/metrics")
		if want := fmt.Sprintf("\ncutcard_publish_%s %d\n", series, value); !strings.Contains(text, want) {
			return errors.Join(err, fmt.Errorf("want %q in %q", want, regexp.MustCompile(`(?m)^cutcard.*`).FindAllString(text, -1)))
		}
		return nil
	})
}

func (h *house) awaitPublished() {
	h.t.Helper()
	h.awaitMetric("published_records", h.size())
}

// playMany plays hands first to last in one batch.
func (h *house) playMany(table string, first, last uint64) {
	var ops []string
	for n := first; n <= last; n++ {
		for _, op := range []string{`"commit"`, `"deal","seats":[{},{}]`, `"reveal"`} {
			ops = append(ops, fmt.Sprintf(`{"table":%q,"hand":%d,"op":%s}`, table, n, op))
		}
	}
	if status, reply := h.HTTP("POST", "/v1/batch", `{"ops":[`+strings.Join(ops, ",")+`]}`); status != http.StatusOK || strings.Contains(reply, `"error"`) {
		h.t.Fatalf("got %d %.300s", status, reply)
	}
}

func (h *house) commit(table string, n uint64) *client.Hand {
	hand := &client.Hand{Table: table, Number: n}
	h.Do(client.Commit(hand, rig.Holdem))
	return hand
}

// snapshot does what an operator must never do. The function that it returns takes
// the appliance back to this moment, from which it signs a second history.
func (h *house) snapshot() (restore func()) {
	saved := h.t.TempDir()
	stopped := func(command string) {
		h.Stop()
		rig.Finish(h.t, exec.Command("sh", "-ec", command, "sh", h.Dir, saved)).Want(h.t, 0)
		h.Start()
	}
	stopped(`cp -a "$1/data" "$1/mark" "$2"`)
	return func() { stopped(`rm -r "$1/data" "$1/mark"; cp -a "$2/data" "$2/mark" "$1"`) }
}

func (h *house) hand(table string, n uint64) proof.HandFile {
	h.t.Helper()
	return must.Get(proof.ParseHandFile([]byte(h.get(fmt.Sprintf("hands/%s/%d", table, n), http.StatusOK))))
}

func (h *house) verify(file proof.HandFile, flags ...string) rig.Result {
	path := h.write("hand.json", string(must.Get(json.Marshal(file))))
	return rig.Run(h.t, "cutcard", append([]string{"verify", "--trust", h.TrustFile, path}, flags...)...)
}

func (h *house) auditCommand(location string, flags ...string) *exec.Cmd {
	return rig.Command(h.t, "cutcard", append([]string{"audit", "--trust", h.TrustFile, "--evidence", h.Path("evidence"), location}, flags...)...)
}

func (h *house) audit(location string, flags ...string) rig.Result {
	return rig.Finish(h.t, h.auditCommand(location, flags...))
}

func (h *house) follow(location string, flags ...string) *rig.Process {
	return rig.Start(h.t, h.auditCommand(location, append(flags, "--follow", "--interval", "20ms")...))
}

// ended waits for a process to end, after the signal if that is not 0.
func ended(p *rig.Process, signal syscall.Signal) rig.Result {
	code := p.Signal(signal)
	return rig.Result{Code: code, Stdout: p.Output()}
}

func serveOnSocket(t *testing.T, handler http.Handler) (path string) {
	path = filepath.Join(rig.Dir(t), "proxy.sock")
	server := &httptest.Server{Listener: must.Get(net.Listen("unix", path)), Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return path
}
