//go:build image

// Package image follows docs/operator/image.md under QEMU. Run it with `make image-test`.
package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	patience = 30 * time.Minute                           // for an emulated machine on a busy host
	unpacked = "The SHA-256 of this box's certificate is" // on the console, at each boot and restart

	// Where deploy/image/assemble.sh puts the partitions.
	rootOffset  = 257 << 20
	slotSize    = 1024 << 20
	storeOffset = rootOffset + 2*slotSize
)

var (
	source = must.Get(filepath.Abs("../../../.."))
	guide  = source + "/docs/operator/image.md"
)

// A desk is the folder in which the guide's reader works.
type desk struct {
	t   *testing.T
	dir string
	env []string

	followed *[]string // the guide's headings, in the order of their first use
}

func (d desk) with(env ...string) desk {
	d.env = append(d.env[:len(d.env):len(d.env)], env...)
	return d
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }
func (d desk) read(name string) string { return string(must.Get(os.ReadFile(d.path(name)))) }

func (d desk) section(heading string) string {
	d.t.Helper()
	awk := exec.Command("awk", "-v", "heading="+heading, "-f", source+"/deploy/vm/test/section.awk", guide)
	return rig.Finish(d.t, awk).Want(d.t, 0)
}

// try runs commands, with the guide's functions at hand.
func (d desk) try(script string) rig.Result {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*patience)
	defer cancel()
	// A clone has its original's name at another address.
	const toClone = `[[ -z ${CLONE-} ]] || curl() { command curl --connect-to "$BOX::$CLONE:" "$@"; }` + "\n"
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", toClone+d.section("Define the calls")+script)
	var stdout, stderr strings.Builder
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = d.dir, &stdout, &stderr, time.Second
	cmd.Env = append(os.Environ(), "SRC="+source, "PATH="+source+"/bin:/usr/sbin:"+os.Getenv("PATH"), "no_proxy=*")
	cmd.Env = append(cmd.Env, d.env...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		d.t.Fatal(err)
	}
	return rig.Result{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.String(), Stderr: stderr.String()}
}

func (d desk) run(script string, phrases ...string) string {
	d.t.Helper()
	return d.try(script).Want(d.t, 0, phrases...)
}

// refused requires that the box refuses a call.
func (d desk) refused(script string, phrases ...string) {
	d.t.Helper()
	d.try(script).Want(d.t, 22, phrases...) // curl's, for an HTTP error
}

// follow runs the commands under one of the guide's headings.
func (d desk) follow(heading string, phrases ...string) string {
	d.t.Helper()
	d.t.Log(time.Now().Format(time.TimeOnly), heading)
	if !slices.Contains(*d.followed, heading) {
		*d.followed = append(*d.followed, heading)
	}
	return d.run(d.section(heading), phrases...)
}

// headings returns those of the guide that have commands under them.
func headings() (all []string) {
	for _, section := range regexp.MustCompile(`(?m)^#+ `).Split(string(must.Get(os.ReadFile(guide))), -1) {
		if heading, text, _ := strings.Cut(section, "\n"); strings.Contains(text, "```sh") {
			all = append(all, heading)
		}
	}
	return all
}

// await runs commands until they succeed.
func (d desk) await(script string) {
	d.t.Helper()
	d.until(script, func() bool { return d.try(script).Code == 0 })
}

func (d desk) until(what string, done func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(2 * time.Second) {
		if time.Now().After(deadline) {
			d.t.Fatal("gave up waiting for ", what)
		}
	}
}

// connect starts the clients' proxies, and returns a function that stops them.
func (d desk) connect() (stop func()) {
	d.t.Helper()
	stop = func() {
		for _, file := range must.Get(filepath.Glob(d.path("*/pid"))) {
			pid := must.Get(strconv.Atoi(strings.TrimSpace(string(must.Get(os.ReadFile(file))))))
			rig.Check(d.t, errors.Join(syscall.Kill(pid, syscall.SIGKILL), os.Remove(file)))
		}
	}
	d.t.Cleanup(stop)
	d.follow("Connect")
	return stop
}

func (d desk) play(steps ...client.FaceDownStep) {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), patience)
	defer cancel()
	game := client.New(d.path("game-1/sock"), must.Get(proof.ParseTrust([]byte(d.read("trust")))))
	defer game.Close()
	rig.Check(d.t, game.DoFaceDown(ctx, steps...))
}

// A machine is a disk, a TPM and a firmware, and the desk whose BOX names it.
type machine struct {
	desk
	*rig.Process // of its latest boot

	state, address string
	keyboard       io.Writer
}

func newAddress() string { return fmt.Sprintf("127.18.%d.%d", rand.IntN(256), 1+rand.IntN(254)) }

func (d desk) newMachine(state string) *machine {
	address := newAddress()
	m := &machine{desk: d.with("BOX="+address, "DISK="+state+"/disk.img"), state: state, address: address}
	m.run(`mkdir ` + state + ` && truncate -s 16G "$DISK"`)
	return m
}

// clone copies a machine that is off, with its desk.
func (m *machine) clone() *machine {
	other := &machine{state: m.state, address: newAddress()}
	other.desk = m.with("CLONE=" + other.address)
	other.dir, other.followed = rig.Dir(m.t), new([]string)
	m.run(fmt.Sprintf(`cp -a --sparse=always --parents %s "$BOX".* cutcard-{operator,attester} image/build.json \
		overlay site.signed pin trust %s`, m.state, other.dir))
	return other
}

func (m *machine) start(qemu ...string) {
	m.t.Helper()
	m.t.Log(time.Now().Format(time.TimeOnly), "Booting", m.state)
	cmd := exec.Command(source+"/deploy/image/boot.sh", append([]string{m.path(m.state), m.address}, qemu...)...)
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), m.env...), &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	m.keyboard = must.Get(cmd.StdinPipe())
	m.Process = rig.Start(m.t, cmd)
	boot := m.Process
	m.t.Cleanup(func() {
		if m.t.Failed() && !boot.Exited() {
			m.t.Log(m.try("box journal --max-time 60 | grep -v ' kernel: ' | tail -n 80").Stdout)
		}
	})
}

// boot returns once the box takes calls.
func (m *machine) boot(qemu ...string) {
	m.t.Helper()
	m.start(qemu...)
	m.awaitConsole(unpacked)
	for _, port := range []string{"7000", "7001"} {
		m.await(`timeout 20 openssl s_client -connect ` + m.address + ":" + port + ` </dev/null >hello || true; grep -q CERTIFICATE hello`)
	}
}

func (m *machine) awaitConsole(phrase string) {
	m.t.Helper()
	m.until(phrase, func() bool { return m.Exited() || strings.Contains(m.Output(), phrase) })
	m.Await(m.t, phrase)
}

func (m *machine) awaitOff() {
	m.t.Helper()
	m.until("the machine to go off", m.Exited)
}

// restarting follows commands that end with a restart, and waits for the proxies that come after it.
func (m *machine) restarting(heading string) {
	m.t.Helper()
	before := strings.Count(m.Output(), unpacked)
	m.follow(heading)
	m.until("a restart", func() bool { return strings.Count(m.Output(), unpacked) > before })
	m.await("box access-log --max-time 20 && ask identity --max-time 60")
}
