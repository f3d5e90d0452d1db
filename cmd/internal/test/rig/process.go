package rig

import (
	"bytes"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// A Process is a server that a test started. It is killed when the test ends.
type Process struct {
	Cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

// crashed leaves out the kernel's argument panic=, which a console may show.
var crashed = regexp.MustCompile(`DATA RACE|panic[^=]`)

// Start starts a server, and keeps its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := launch(t, cmd)
	t.Cleanup(func() {
		p.Signal(syscall.SIGKILL)
		if output := p.Output(); crashed.MatchString(output) {
			t.Errorf("%s crashed:\n%s", cmd.Path, output)
		} else if t.Failed() {
			t.Logf("%s said:\n%s", cmd.Path, output[max(len(output)-4000, 0):])
		}
	})
	return p
}

func launch(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = p, p, time.Second
	Check(t, cmd.Start())
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // Signal returns the exit code
	}()
	return p
}

func (p *Process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(text)
}

// Output returns all that the process has printed.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal sends a signal that ends the process, and returns its exit code.
func (p *Process) Signal(signal syscall.Signal) int {
	_ = p.Cmd.Process.Signal(signal) // it may have ended already
	defer time.AfterFunc(Patience, func() { _ = p.Cmd.Process.Kill() }).Stop()
	<-p.exited
	return p.Cmd.ProcessState.ExitCode()
}

// Await waits until the process has printed phrase.
func (p *Process) Await(t testing.TB, phrase string) {
	t.Helper()
	Eventually(t, func() error {
		exited := p.Exited()
		if strings.Contains(p.Output(), phrase) {
			return nil
		}
		if exited {
			t.Fatalf("%s ended without saying %q", p.Cmd.Path, phrase)
		}
		return fmt.Errorf("%s has not said %q", p.Cmd.Path, phrase)
	})
}
