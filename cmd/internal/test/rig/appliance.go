package rig

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Holdem is the protocol's default game.
var Holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

// An Appliance is `cutcardd dev` in a folder of its own.
type Appliance struct {
	*Process // the latest that was started

	Dir, Socket, TrustFile, Config string

	Trust  *proof.Trust
	Client *client.Client

	t testing.TB
}

// Dev starts a new development appliance, with further flags.
func Dev(t testing.TB, flags ...string) *Appliance {
	t.Helper()
	a := At(t, Dir(t))
	a.Start(flags...)
	return a
}

// At describes the appliance in dir, without starting it.
func At(t testing.TB, dir string) *Appliance {
	a := &Appliance{Dir: dir, t: t}
	a.Socket, a.TrustFile, a.Config = a.Path("game.sock"), a.Path("trust"), a.Path("cutcard.toml")
	return a
}

// Path returns the path of something in the appliance's folder.
func (a *Appliance) Path(name string) string { return filepath.Join(a.Dir, name) }

// Start starts the appliance, or starts it again, and waits until it deals.
func (a *Appliance) Start(flags ...string) {
	a.t.Helper()
	a.Adopt(Start(a.t, Command(a.t, "cutcardd", append([]string{"dev", "--dir", a.Dir}, flags...)...)))
}

// Adopt waits until a daemon that was started in another way has opened its socket.
func (a *Appliance) Adopt(daemon *Process) {
	a.t.Helper()
	a.Process = daemon
	a.Await(a.t, filepath.Base(a.Socket))
	if a.Client == nil {
		var err error
		a.Trust, err = textfile.Trust(a.TrustFile)
		Check(a.t, err)
		a.Client = client.New(a.Socket, a.Trust)
		a.t.Cleanup(a.Client.Close)
	}
}

// Stop sends SIGTERM, and requires a clean exit.
func (a *Appliance) Stop() {
	a.t.Helper()
	if code := a.Signal(syscall.SIGTERM); code != 0 {
		a.t.Fatalf("the daemon exited with %d", code)
	}
}

// Kill is kill -9.
func (a *Appliance) Kill() { a.Signal(syscall.SIGKILL) }

// MetricsURL returns the base URL of an appliance started with --metrics 127.0.0.1:0.
func (a *Appliance) MetricsURL() string {
	return "http://" + regexp.MustCompile(`serving metrics address=(\S+)`).FindStringSubmatch(a.Output())[1]
}

// Admin runs a cutcardd command with this appliance's config.
func (a *Appliance) Admin(args ...string) Result {
	a.t.Helper()
	return Run(a.t, "cutcardd", append(args, "--config", a.Config)...)
}

// EditConfig replaces the first old in the config; with an empty old, it appends.
func (a *Appliance) EditConfig(old, replacement string) {
	a.t.Helper()
	raw, err := os.ReadFile(a.Config)
	Check(a.t, err)
	text := string(raw) + replacement
	if !strings.Contains(string(raw), old) {
		a.t.Fatalf("the config has no %q", old)
	} else if old != "" {
		text = strings.Replace(string(raw), old, replacement, 1)
	}
	Check(a.t, os.WriteFile(a.Config, []byte(text), 0o644))
}

// HTTP makes one request on the game socket.
func (a *Appliance) HTTP(method, path, body string) (status int, reply string) {
	a.t.Helper()
	request, err := http.NewRequest(method, "http://cutcard"+path, strings.NewReader(body))
	Check(a.t, err)
	transport := logsource.SocketTransport(a.Socket)
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport, Timeout: Patience}).Do(request)
	Check(a.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	Check(a.t, err)
	return response.StatusCode, string(text)
}

// Do takes steps through the Go client, and requires that they succeed.
func (a *Appliance) Do(steps ...client.Step) {
	a.t.Helper()
	ctx, cancel := context.WithTimeout(a.t.Context(), Patience)
	defer cancel()
	Check(a.t, a.Client.Do(ctx, steps...))
}

// Play plays a whole hand of hold'em. Seat 0's seed is "lucky 7", and seat 1 gives none.
func (a *Appliance) Play(table string, n uint64) *client.Hand {
	a.t.Helper()
	hand := &client.Hand{Table: table, Number: n}
	a.Do(client.Commit(hand, Holdem), client.Deal(hand, "lucky 7", ""), client.Reveal(hand))
	return hand
}

// Audit requires that `cutcard audit` passes the log at location, such as a.Socket.
func (a *Appliance) Audit(location string) (report proof.Report) {
	a.t.Helper()
	out := Run(a.t, "cutcard", "audit", "--json", "--trust", a.TrustFile, location).Want(a.t, 0)
	Check(a.t, json.Unmarshal([]byte(out), &report))
	return report
}
