package swtpm_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
	"github.com/cutcard/cutcard/tpm/verify"
)

// TestMain doubles as a parent for the TPM that a test can kill.
func TestMain(m *testing.M) {
	if dir := os.Getenv("SWTPM_TEST_PARENT"); dir != "" {
		_, err := swtpm.Start(dir)
		fmt.Println(err)
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	m.Run()
}

// boot starts and stops the TPM in dir, and returns its checked EK certificate.
func boot(t *testing.T, dir string) *x509.Certificate {
	t.Helper()
	running := must.Get(swtpm.Start(dir))
	defer running.Stop()
	ek := must.Get(x509.ParseCertificate(must.Get(tpm.New(running.Socket).EKCertificate())))
	root, _ := pem.Decode(must.Get(os.ReadFile(running.Root)))
	if err := verify.CheckEK(ek, must.Get(x509.ParseCertificates(root.Bytes))); err != nil {
		t.Fatal(err)
	}
	return ek
}

func TestReopens(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a, b")
	first := boot(t, dir)
	if !first.Equal(boot(t, dir)) {
		t.Error("the certificate changed")
	}
	// As if the first start had been cut short.
	if err := os.Remove(filepath.Join(dir, "ek-root.pem")); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(first.RawSubjectPublicKeyInfo, boot(t, dir).RawSubjectPublicKeyInfo) {
		t.Error("the endorsement key changed")
	}
}

// A daemon that outlived its TPM knocks all through the next start.
func TestStartsWhileOthersFillItsQueue(t *testing.T) {
	dir := t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	for range 4 {
		others.Go(func() {
			for ctx.Err() == nil {
				if conn, err := net.Dial("unix", filepath.Join(dir, "tpm.sock")); err == nil {
					conn.Close()
				}
				time.Sleep(time.Millisecond)
			}
		})
	}
	for range 3 {
		boot(t, dir)
	}
}

func TestEndsWithItsParent(t *testing.T) {
	dir := t.TempDir()
	parent := exec.Command(os.Args[0])
	parent.Env = append(os.Environ(), "SWTPM_TEST_PARENT="+dir)
	defer must.Get(parent.StdinPipe()).Close()
	said := bufio.NewReader(must.Get(parent.StdoutPipe()))
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	if line := must.Get(said.ReadString('\n')); line != "<nil>\n" {
		t.Fatal(line)
	}
	if _, err := swtpm.Start(dir); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Errorf("a second start: %v", err)
	}
	must.Get(tpm.New(filepath.Join(dir, "tpm.sock")).Read(make([]byte, 8)))

	_ = parent.Process.Kill()
	_ = parent.Wait()
	boot(t, dir) // possible only once the first swtpm has let go of its lock
}

func TestNamesWhatStopsIt(t *testing.T) {
	damaged := t.TempDir()
	if err := os.WriteFile(filepath.Join(damaged, "tpm2-00.permall"), []byte("not a TPM's state"), 0o600); err != nil {
		t.Fatal(err)
	}
	for dir, want := range map[string]string{damaged: "did not start", filepath.Join(damaged, strings.Repeat("x", 100)): "too long"} {
		if _, err := swtpm.Start(dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	t.Setenv("PATH", "")
	if _, err := swtpm.Start(t.TempDir()); swtpm.Installed() || err == nil || !strings.Contains(err.Error(), "install swtpm") {
		t.Errorf("without swtpm: %v", err)
	}
}
