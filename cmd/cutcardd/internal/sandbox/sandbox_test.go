//go:build linux

package sandbox

import (
	"database/sql"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	_ "github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/hsm"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// inChild runs body in a process of its own, since hardening cannot be undone.
func inChild(t *testing.T, body func(dir string)) {
	if dir := os.Getenv("SANDBOX_TEST_DIR"); dir != "" {
		body(dir)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
	child.Env = append(os.Environ(), "SANDBOX_TEST_DIR="+t.TempDir())
	out, err := child.CombinedOutput()
	// Under -cover the child passes, then fails to write its counts.
	if !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("the child failed: %v", err)
	}
	t.Logf("%s", out)
}

func folders(t *testing.T, dir string, names ...string) {
	check(t, os.Chdir(dir))
	for _, name := range names {
		check(t, os.Mkdir(name, 0o700))
		check(t, os.WriteFile(filepath.Join(name, "file"), []byte("text"), 0o600))
	}
}

func listen(t *testing.T, network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	check(t, err)
	return listener
}

func dial(listener net.Listener) error {
	_, err := net.Dial(listener.Addr().Network(), listener.Addr().String())
	return err
}

func read(path string) error {
	_, err := os.ReadFile(path)
	return err
}

// olderThread starts a thread now, and returns a way to run code on it later.
func olderThread() func(func() error) error {
	work, results := make(chan func() error), make(chan error)
	go func() {
		runtime.LockOSThread()
		for f := range work {
			results <- f()
		}
	}()
	run := func(f func() error) error { work <- f; return <-results }
	_ = run(func() error { return nil }) // The thread now exists.
	return run
}

func wantNoNewPrivileges(t *testing.T) {
	threads, _ := filepath.Glob("/proc/self/task/*/status")
	for _, thread := range threads {
		if status, err := os.ReadFile(thread); err == nil && !strings.Contains(string(status), "NoNewPrivs:\t1") {
			t.Errorf("%s may gain privileges", thread)
		}
	}
	if len(threads) < 2 {
		t.Errorf("found %d threads", len(threads))
	}
}

func TestApplyConfines(t *testing.T) {
	inChild(t, func(dir string) {
		folders(t, dir, "config", "data", "secret", "single")
		allowed, forbidden := listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
		onOlderThread := olderThread()
		report := Apply(Policy{
			ReadOnly: []string{"config", "single/file", "mistyped"}, ReadWrite: []string{"data"}, Devices: []string{"/dev/zero"},
			ConnectPorts: []uint16{uint16(allowed.Addr().(*net.TCPAddr).Port)},
		})
		t.Logf("%+v", report)
		dumps, privileges, files, ports := report[0], report[2], report[3], report[4]
		if !dumps.InForce || !privileges.InForce || !files.InForce || !strings.Contains(files.Detail, "mistyped") {
			t.Fatal("these tests need a kernel with Landlock, and every measure in force")
		}
		if dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); dumpable != 0 || err != nil {
			t.Errorf("dumpable: %d, %v", dumpable, err)
		}
		wantNoNewPrivileges(t)
		check(t, errors.Join(read("config/file"), read("single/file"), dial(allowed), os.WriteFile("/dev/zero", nil, 0),
			os.WriteFile("data/new", nil, 0o600), os.Rename("data/new", "data/file")))
		denied := map[string]error{
			"read outside":            read("secret/file"),
			"read on an older thread": onOlderThread(func() error { return read("secret/file") }),
			"write read-only":         os.WriteFile("config/file", nil, 0o600),
			"create beside a file":    os.WriteFile("single/new", nil, 0o600),
			"run a program":           exec.Command("/bin/true").Run(),
		}
		var plain net.ListenConfig
		plain.SetMultipathTCP(false)
		_, bindErr := plain.Listen(t.Context(), "tcp", "127.0.0.1:0")
		if connectErr := dial(forbidden); ports.InForce {
			denied["connect"], denied["bind"] = connectErr, bindErr
		} else {
			check(t, errors.Join(connectErr, bindErr))
		}
		for what, err := range denied {
			if !errors.Is(err, os.ErrPermission) {
				t.Errorf("%s: got %v, want a denial", what, err)
			}
		}
	})
}

func TestTheDaemonsWorkGoesOn(t *testing.T) {
	inChild(t, func(dir string) {
		in := func(name string) string { return filepath.Join(dir, name) }
		library, err := faulty.Build(in("module"))
		check(t, errors.Join(err, softhsm.CreateToken(in("token"), "dev", "1234"), os.Mkdir(in("data"), 0o700)))
		key, err := hsm.Provision(hsm.Config{Module: library.Path, Token: "dev", Label: "log", PIN: "1234", Timeout: time.Minute}, "example.com/log")
		check(t, err)
		socket := listen(t, "unix", in("s"))
		if files := Apply(Policy{ReadWrite: []string{in("module"), in("token"), in("data")}})[3]; !files.InForce {
			t.Fatal(files.Detail)
		}

		check(t, library.Set("absent"))
		if _, err := key.Sign(nil, []byte("x"), nil); err == nil {
			t.Fatal("an absent token signed")
		}
		check(t, library.Set())
		for deadline := time.Now().Add(time.Minute); key.Err() != nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		_, err = key.Sign(nil, []byte("x"), nil)
		check(t, err)

		_, userErr := user.Lookup("root")
		_, groupErr := user.LookupGroupId("0")
		check(t, errors.Join(userErr, groupErr, dial(socket), read("/proc/self/stat")))
		db, err := sql.Open("sqlite3", in("data/store.db")+"?_journal=WAL&_sync=FULL")
		check(t, err)
		_, err = db.Exec("CREATE TABLE t (x); INSERT INTO t VALUES (1); PRAGMA wal_checkpoint(TRUNCATE)")
		check(t, errors.Join(err, db.Close()))
	})
}

func TestNoNewPrivilegesWithoutLandlock(t *testing.T) {
	inChild(t, func(string) {
		olderThread()
		if measure := forbidNewPrivileges(false); !measure.InForce {
			t.Fatal(measure.Detail)
		}
		wantNoNewPrivileges(t)
	})
}

var ballast []byte

// Whether or not this user may lock memory, the claim must be true and the heap free to grow.
func TestMemoryLockIsTrueAndSafe(t *testing.T) {
	body := func(string) {
		swap := Protect()[1]
		for range 3 {
			ballast = make([]byte, 64<<20)
			ballast[0] = 1
			debug.FreeOSMemory()
		}
		status, err := os.ReadFile("/proc/self/status")
		check(t, err)
		locked := !strings.Contains(strings.Join(strings.Fields(string(status)), " "), "VmLck: 0 kB")
		if t.Log(swap); locked != (swap.Detail == "all memory is locked") {
			t.Errorf("locked: %t", locked)
		}
	}
	t.Run("as this user", func(t *testing.T) { inChild(t, body) })
	t.Run("under a limit", func(t *testing.T) {
		inChild(t, func(dir string) {
			check(t, unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: 1 << 16, Max: 1 << 16}))
			if os.Getuid() == 0 {
				check(t, unix.Setuid(65534))
			}
			if lockMemory() == nil {
				t.Error("memory was locked under a limit")
			}
			body(dir)
		})
	})
}

func TestCgroupForbidsSwap(t *testing.T) {
	root := t.TempDir()
	for group, limit := range map[string]string{"a": "0\n", "a/b": "max\n", "c": "4096\n"} {
		check(t, os.MkdirAll(filepath.Join(root, group), 0o700))
		check(t, os.WriteFile(filepath.Join(root, group, "memory.swap.max"), []byte(limit), 0o600))
	}
	for membership, want := range map[string]bool{
		"0::/a\n": true, "4:memory:/c\n0::/a/b\n": true,
		"0::/c\n": false, "0::/\n": false, "4:memory:/a\n": false, "0::/../a\n": false, "": false,
	} {
		if got := cgroupForbidsSwap(root, membership); got != want {
			t.Errorf("%q: got %t", membership, got)
		}
	}
}

func TestExposed(t *testing.T) {
	path := t.TempDir()
	for mode, want := range map[os.FileMode]int{0o700: 0, 0o750: 1, 0o704: 1, 0o701: 1} {
		check(t, os.Chmod(path, mode))
		if got := Exposed("", filepath.Join(path, "missing"), path); len(got) != want {
			t.Errorf("mode %o: %q", mode, got)
		}
	}
}
