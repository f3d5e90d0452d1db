package e2e

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func init() {
	throughPipe := func(harm func(p *pipedDaemon)) func(*soak) {
		return func(s *soak) {
			s.Stop()
			daemon := s.servePiped()
			harm(daemon)
			s.Admin("pause").Want(s.t, 0) // which writes lines
			s.Admin("resume").Want(s.t, 0)
			s.load.await(100)
			daemon.stop()
			s.serve()
		}
	}
	soakFaults["log reader exits"] = throughPipe(func(p *pipedDaemon) { p.reader.Close() })
	soakFaults["log reader stalls"] = throughPipe((*pipedDaemon).stall)
}

// A pipedDaemon has a standard error that only the test reads.
type pipedDaemon struct {
	reader, writer *os.File
	stop           func() // requires a clean exit
}

func (b *box) servePiped() *pipedDaemon {
	reader, writer, err := os.Pipe()
	rig.Check(b.t, err)
	cmd := rig.Command(b.t, "cutcardd", "serve", "--config", b.Config)
	cmd.Env, cmd.Stderr = append(cmd.Env, b.env...), writer
	rig.Check(b.t, cmd.Start())
	b.t.Cleanup(func() { _ = cmd.Process.Kill(); _ = cmd.Wait(); reader.Close(); writer.Close() })
	rig.Eventually(b.t, func() error {
		conn, err := net.Dial("unix", b.Path("admin.sock"))
		if err != nil {
			return err
		}
		return conn.Close()
	})
	if b.Client == nil {
		b.Client = client.New(b.Socket, must.Get(textfile.Trust(b.TrustFile)))
		b.t.Cleanup(b.Client.Close)
	}
	return &pipedDaemon{reader, writer, func() {
		rig.Check(b.t, cmd.Process.Signal(syscall.SIGTERM))
		rig.Check(b.t, cmd.Wait())
		reader.Close()
		writer.Close()
	}}
}

// stall fills the pipe, through a description of its own, so that the daemon's writes still block.
func (p *pipedDaemon) stall() {
	filler := must.Get(unix.Open(fmt.Sprint("/proc/self/fd/", p.writer.Fd()), unix.O_WRONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0))
	defer unix.Close(filler)
	for err := error(nil); !errors.Is(err, unix.EAGAIN); {
		_, err = unix.Write(filler, []byte("\n"))
	}
}

func (b *box) awaitStatus(phrase string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		if status := b.Admin("status").Want(b.t, 0); !strings.Contains(strings.Join(strings.Fields(status), " "), phrase) {
			return fmt.Errorf("no %q in %s", phrase, status)
		}
		return nil
	})
}

func TestTheDaemonOutlivesTheReaderOfItsStandardError(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	daemon := b.servePiped()
	daemon.reader.Close()
	b.Admin("resume").Want(t, 0)
	b.awaitStatus("WARNING standard error did not take")
	b.Play("t", 1)
	daemon.stop()
}

func TestAStalledStandardErrorWithTheAccessLogOnIt(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.EditConfig(`access_log = "access.log"`, "")
	daemon := b.servePiped()
	daemon.stall()
	hand := &client.Hand{Table: "t", Number: 1}
	b.Do(client.Commit(hand, rig.Holdem))
	b.wantRefusal("t/hands/1/deal", "has stalled")
	b.awaitStatus("NOT READY: cannot write the access log")

	go func() { _, _ = io.Copy(io.Discard, daemon.reader) }()
	b.awaitStatus("state ready")
	b.Do(client.Deal(hand, "", ""), client.Reveal(hand))
	daemon.stop()
}

func TestEachEventHasALineOfJSON(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	library := b.withFaultyHSM()
	b.EditConfig("[store]", "log_format = \"json\"\n[store]")
	b.serve()
	b.Play("t", 1)
	for range 30 {
		b.HTTP("POST", "/v1/tables/t/hands/1/commit", `{"layout":"omaha"}`)
	}
	b.HTTP("POST", "/v1/tables/other/hands/1/commit", "")
	b.curlAs(otherUID, otherGID, "GET", "/v1/key", "")
	b.Admin("backup", b.Path("backup")).Want(t, 0)
	b.Admin("backup", b.Path("backup")).Want(t, 1)
	rig.Check(t, library.Set("fail"))
	b.wantRefusal("t/hands/2/commit", "hsm trouble")
	b.Await(t, `"msg":"the HSM is away"`)
	rig.Check(t, library.Set())
	b.Await(t, `"msg":"the HSM is back"`)
	b.Play("t", 2)
	b.Admin("pause").Want(t, 0)
	b.Await(t, `"cause":"an operator has paused`)
	b.Stop()

	rig.Result{Stdout: b.Output()}.Want(t, 0, `"msg":"dealing"`, `succeeded","command":"pause"`,
		`succeeded","command":"backup","folder":`, `failed","command":"backup"`,
		`"client":"me","code":"forbidden"`, `"client":"","code":"forbidden","uid":61001`, `"times":20`)
	if conflicts := strings.Count(b.Output(), `"code":"conflict"`); conflicts != 11 {
		t.Errorf("30 conflicts took %d lines", conflicts)
	}
	for line := range strings.Lines(b.Output()) {
		if !jsontext.Value(line).IsValid() {
			t.Errorf("not JSON: %s", line)
		}
	}

	b.serve()
	if b.Stop(); strings.Contains(b.Output(), "dealing") || !strings.Contains(b.Output(), "refusing new hands") {
		t.Errorf("a paused daemon began with %s", b.Output())
	}
}
