package hsm

import (
	"crypto/ed25519"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	testPIN    = "correct horse"
	testOrigin = "example.com/log"
)

// rigDir holds the tests' tokens and the library that wraps SoftHSM with faults.
var rigDir string

func inRig(name string) string { return filepath.Join(rigDir, name) }

func TestMain(m *testing.M) {
	var err error
	if rigDir, err = os.MkdirTemp("", "hsm"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(rigDir)
	os.Setenv("SOFTHSM2_CONF", inRig("softhsm2.conf"))
	setUp := exec.Command("sh", "-ec", `
		headers=$(go list -m -f '{{.Dir}}' github.com/miekg/pkcs11)
		cc -Wall -Werror -shared -fPIC -I "$headers" -o "$1/faulty.so" testdata/faulty/faulty.c -ldl
		cd "$1"
		for real in /usr/lib/softhsm /usr/lib64/pkcs11 /usr/local/lib/softhsm; do
			[ ! -e $real/libsofthsm2.so ] || ln -sf $real/libsofthsm2.so real.so
		done
		mkdir tokens
		touch events
		echo "directories.tokendir = $1/tokens" >softhsm2.conf
		for label in main twin twin; do
			softhsm2-util --init-token --free --label $label --pin "$2" --so-pin officer
		done`, "sh", rigDir, testPIN)
	if out, err := setUp.CombinedOutput(); err != nil {
		log.Panicf("these tests need cc and SoftHSM: %v\n%s", err, out)
	}
	m.Run()
}

// newConfig names a key that does not exist yet.
func newConfig(t testing.TB) Config {
	t.Cleanup(func() {
		setFaults(t)
		if n := count(t, "finalize-while-busy"); n > 0 {
			t.Errorf("the library was finalized %d times with a call inside", n)
		}
		// SoftHSM reads every object at each start, so leave none to later tests.
		objects, _ := filepath.Glob(inRig("tokens/*/*-*.object"))
		for _, object := range objects {
			check(t, os.Remove(object))
		}
	})
	return Config{Module: inRig("faulty.so"), Token: "main", Label: rand.Text(), PIN: testPIN, Timeout: time.Minute}
}

func provision(t testing.TB, cfg Config) *Key {
	t.Helper()
	k, err := Provision(cfg, testOrigin)
	check(t, err)
	closeAtEnd(t, k)
	return k
}

// openImpatient provisions a key and opens it with a short timeout, which a
// loaded machine may miss a few times.
func openImpatient(t *testing.T, cfg Config, timeout time.Duration) (k *Key) {
	provision(t, cfg).Close()
	cfg.Timeout = timeout
	await(t, "the key to open", func() bool {
		k, _ = Open(cfg)
		return k != nil
	})
	closeAtEnd(t, k)
	return k
}

func closeAtEnd(t testing.TB, k *Key) {
	t.Cleanup(func() {
		setFaults(t, "release")
		k.Close()
		await(t, "stuck calls to return", func() bool { return k.calls.stuck.Load() == 0 })
		k.lib.finalize()
	})
}

var drops int

func setFaults(t testing.TB, faults ...string) {
	if len(faults) > 0 && faults[0] == "drop" {
		drops++
	}
	text := fmt.Sprintf("drops=%d\n%s", drops, strings.Join(faults, "\n"))
	check(t, os.WriteFile(inRig("faults.new"), []byte(text), 0o600))
	check(t, os.Rename(inRig("faults.new"), inRig("faults")))
}

func count(t testing.TB, event string) int {
	events, err := os.ReadFile(inRig("events"))
	check(t, err)
	return strings.Count(string(events), event+"\n")
}

// tool runs OpenSC's pkcs11-tool, logged in to the main token.
func tool(t *testing.T, args ...string) string {
	t.Helper()
	login := []string{"--module", inRig("real.so"), "--token-label", "main", "--login", "--pin", testPIN}
	out, err := exec.Command("pkcs11-tool", append(login, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("pkcs11-tool %q: %v\n%s", args, err, out)
	}
	return string(out)
}

// tamper works on the token through a key's session, as another program could.
func tamper(t *testing.T, k *Key, change func(*session) error) {
	t.Helper()
	_, err := ask(k, func(s *session) (any, error) { return nil, change(s) })
	check(t, err)
}

// sign also fails the test if Sign returns anything but a good signature or a bare error.
func sign(t testing.TB, k *Key) error {
	message := []byte(rand.Text())
	signature, err := k.Sign(nil, message, nil)
	if err != nil && signature != nil || err == nil && !ed25519.Verify(k.Public().(ed25519.PublicKey), message, signature) {
		t.Errorf("Sign returned %x with error %v", signature, err)
	}
	return err
}

func awaitRecovery(t *testing.T, k *Key) {
	t.Helper()
	await(t, "the key to recover by itself", func() bool { return k.Err() == nil && sign(t, k) == nil })
}

func await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), testPIN) {
		t.Fatalf("got error %v, want one with %q and without the PIN", err, text)
	}
}
