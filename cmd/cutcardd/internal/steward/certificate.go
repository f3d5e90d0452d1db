package steward

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/tpm"
)

// The box makes its own TLS key, since whoever had a copy could pose as the box and be sent the PIN.
const (
	ownKeys  = stateDir + "/tls"
	nextKeys = stateDir + "/tls-next"
)

// makeKeys leaves the folder whole or absent.
func (s *Steward) makeKeys(folder string) error {
	if _, err := os.Stat(s.path(folder)); err == nil {
		return nil
	}
	names, err := os.ReadFile(s.path(siteDir, "names"))
	if err != nil {
		return err
	}
	draft := s.path(folder + ".new")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	args := append([]string{s.path("usr/share/cutcard/haproxy/certificate.sh"), draft, "cutcard-" + rand.Text()},
		strings.Fields(string(names))...)
	if _, err := output(exec.Command("/bin/sh", args...)); err != nil {
		return err
	}
	unix.Sync()
	return rename(draft, s.path(folder))
}

// installCertificate gives each proxy the box's key, and prints the certificate's digest for the console.
func (s *Steward) installCertificate() error {
	if err := s.makeKeys(ownKeys); err != nil {
		return err
	}
	folders, err := filepath.Glob(s.path(siteDir, "proxy/*"))
	if err != nil {
		return err
	}
	for name, mode := range map[string]fs.FileMode{"own.pem": 0o600, "own.crt": 0o644} {
		content, err := os.ReadFile(s.path(ownKeys, name))
		for _, folder := range folders {
			err = errors.Join(err, write(filepath.Join(folder, name), content, mode))
		}
		if err != nil {
			return err
		}
		if name == "own.crt" {
			fmt.Printf("The SHA-256 of this box's certificate is %x\n", sha256.Sum256(content))
		}
	}
	return nil
}

func (s *Steward) renewCertificate(http.ResponseWriter, *http.Request) error {
	return s.makeKeys(nextKeys)
}

func (s *Steward) switchCertificate(http.ResponseWriter, *http.Request) error {
	err := unix.Renameat2(unix.AT_FDCWD, s.path(nextKeys), unix.AT_FDCWD, s.path(ownKeys), unix.RENAME_EXCHANGE)
	if err != nil {
		return fmt.Errorf("call renew-certificate first: %w", err)
	}
	return os.RemoveAll(s.path(nextKeys))
}

// proveBoot has the TPM vouch for the box's certificate, and for its next one.
func (s *Steward) proveBoot(w http.ResponseWriter, r *http.Request) error {
	nonce, err := attestation.ParseNonce(r.PostForm.Get("nonce"))
	if err != nil {
		return err
	}
	own, err := os.ReadFile(s.path(ownKeys, "own.crt"))
	if err != nil {
		return err
	}
	next, _ := os.ReadFile(s.path(nextKeys, "own.crt")) // there is one only during a renewal
	boot := attestation.Boot{Certificates: string(own) + string(next)}
	device := tpm.New(s.TPM)
	defer device.Close()
	if boot.Quote, err = device.Quote(boot.QuoteData(nonce)); err != nil {
		return err
	}
	return json.MarshalWrite(w, boot)
}
