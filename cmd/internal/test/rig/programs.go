// Package rig runs Cutcard's real programs for tests.
package rig

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is generous, since no test asserts a time.
const Patience = 90 * time.Second

var (
	binDir string
	built  sync.Map // of func() error, by program
)

// Main runs a package's tests, and removes the programs that they built and their S3 server.
func Main(m *testing.M) {
	var err error
	// Other users run the programs too, in tests with two uids.
	if binDir, err = os.MkdirTemp("", "cutcard-bin"); err == nil {
		err = os.Chmod(binDir, 0o755)
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	isolateAWS()
	defer stopS3()
	m.Run()
}

// Program builds cmd/NAME once, with the race detector if the test has it.
func Program(t testing.TB, name string) string {
	t.Helper()
	if binDir == "" {
		t.Fatal("call rig.Main from TestMain")
	}
	path := filepath.Join(binDir, name)
	build, _ := built.LoadOrStore(name, sync.OnceValue(func() error {
		info, _ := debug.ReadBuildInfo()
		race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
		out, err := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-o", path,
			"github.com/cutcard/cutcard/cmd/"+name).CombinedOutput()
		if err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
		return nil
	}))
	Check(t, build.(func() error)())
	return path
}

// Command prepares one of Cutcard's programs.
func Command(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Program(t, name), args...)
	cmd.Env = append(os.Environ(), "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return cmd
}

// A Result is how a program ended.
type Result struct {
	Code           int
	Stdout, Stderr string
}

// Run runs one of Cutcard's programs to its end.
func Run(t testing.TB, name string, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, name, args...))
}

// Finish runs a command to its end, and kills it if that takes too long.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	Check(t, cmd.Start())
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			t.Fatal(err)
		}
	}
	return Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Want requires an exit code, and that each phrase is somewhere in the output.
// It returns the standard output.
func (r Result) Want(t testing.TB, code int, phrases ...string) string {
	t.Helper()
	missing := func(phrase string) bool { return !strings.Contains(r.Stdout+r.Stderr, phrase) }
	if r.Code != code || slices.ContainsFunc(phrases, missing) {
		t.Fatalf("want exit code %d and %q, got %d:\n%s%s", code, phrases, r.Code, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits until try returns nil.
func Eventually(t testing.TB, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(10 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("gave up waiting: ", err)
		}
	}
}

// Dir returns a temporary folder that any user may enter, with a path short
// enough for Unix sockets.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "cutcard")
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	Check(t, os.Chmod(dir, 0o755))
	return dir
}

// CPUTime returns how much the test's own process has used.
func CPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
