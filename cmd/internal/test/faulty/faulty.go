// Package faulty builds and steers a PKCS#11 library that wraps SoftHSM and
// misbehaves on demand. It is for tests and benchmarks, and needs this module's
// source, Go and a C compiler. The faults are listed at the top of
// hsm/testdata/faulty/faulty.c.
package faulty

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
)

// A Library is one build, with faults and counts of its own.
type Library struct {
	// Path is the module to load in place of SoftHSM's.
	Path string

	mu    sync.Mutex
	drops int
}

// Build compiles the library into dir, with no faults set. The working
// directory must be inside this module, as it is in a test.
func Build(dir string) (*Library, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	module, err := softhsm.Module()
	if err != nil {
		return nil, err
	}
	listed, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}",
		"github.com/cutcard/cutcard", "github.com/miekg/pkcs11").Output()
	if err != nil {
		return nil, fmt.Errorf("finding the library's source with go list: %w", err)
	}
	root, headers, _ := strings.Cut(strings.TrimSpace(string(listed)), "\n")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	l := &Library{Path: filepath.Join(dir, "faulty.so")}
	source := filepath.Join(root, "hsm", "testdata", "faulty", "faulty.c")
	out, err := exec.Command("cc", "-shared", "-fPIC", "-I", headers, "-o", l.Path, source, "-ldl").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("compiling %s: %w\n%s", source, err, out)
	}
	if err := os.Symlink(module, l.file("real.so")); err != nil {
		return nil, err
	}
	if err := os.WriteFile(l.file("events"), nil, 0o644); err != nil {
		return nil, err
	}
	return l, l.Set()
}

// Set replaces the faults in force, such as "delay=120", "hang" or "fail=C_Sign".
// With none, the library behaves. The fault "drop" loses all sessions once.
func (l *Library) Set(faults ...string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.Contains(faults, "drop") {
		l.drops++
	}
	text := fmt.Sprintf("drops=%d\n%s\n", l.drops, strings.Join(faults, "\n"))
	if err := os.WriteFile(l.file("faults.new"), []byte(text), 0o644); err != nil {
		return err
	}
	return os.Rename(l.file("faults.new"), l.file("faults"))
}

// Logins returns how often a PIN was given to the library, by any process.
func (l *Library) Logins() (int, error) { return l.Count("login") }

// Count returns how often an event happened: "login", "signature", "hang",
// "finalize" or "finalize-while-busy".
func (l *Library) Count(event string) (int, error) {
	events, err := os.ReadFile(l.file("events"))
	return strings.Count(string(events), event+"\n"), err
}

func (l *Library) file(name string) string { return filepath.Join(filepath.Dir(l.Path), name) }
