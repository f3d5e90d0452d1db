package attestation_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
)

const origin = "example.com/cards"

var nonce = []byte("sixteen or more bytes")

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func write(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A box has booted with one measurement in each of PCRs 0 to 9, and has been
// enrolled and recorded.
type box struct {
	attestation.Box
	t         *testing.T
	chip      *swtpm.TPM
	events    [][]byte // the boot log, with its header first
	claims    attest.Claims
	enrolment *attest.Enrolment
	policy    *attest.Policy
}

func newBox(t *testing.T) *box {
	dir := must.Get(os.MkdirTemp("", "tpm")) // short enough for a socket, unlike t.TempDir
	t.Cleanup(func() { os.RemoveAll(dir) })
	b := &box{t: t, chip: must.Get(swtpm.Start(dir))}
	t.Cleanup(b.chip.Stop)
	b.TPM = tpm.New(b.chip.Socket)

	spec := "Spec ID Event03\x00" + "\x00\x00\x00\x00" + "\x00\x02\x00\x02" + "\x01\x00\x00\x00" + "\x0b\x00\x20\x00" + "\x00"
	b.events = [][]byte{slices.Concat(words(0, 3), make([]byte, 20), words(uint32(len(spec))), []byte(spec))}
	b.measure(0, 1, 2, 3, 4, 5, 6, 7, 8, 9)

	b.claims = attest.Claims{
		Binary: bytes.Repeat([]byte{1}, 32), Config: bytes.Repeat([]byte{2}, 32),
		Key:     attest.KeyAttributes{Local: true, Sensitive: true, AlwaysSensitive: true, NeverExtractable: true},
		Entropy: attest.Entropy{Mode: "required", Sources: map[string]string{"os": "ok", "tpm": "ok"}},
		Token:   attest.Token{Manufacturer: "Soci\xe9t\xe9"}, // not UTF-8
	}
	b.useKey(1)
	challenge := must.Get(attest.NewChallenge(b.identity(), must.Get(attestation.ReadCertificates(b.chip.Root))))
	b.enrolment = must.Get(challenge.Enrol(must.Get(attest.Parse[attest.Answer](must.Get(b.Answer(challenge))))))
	b.policy = must.Get(attest.Record(b.evidence(), attestation.BootPCRs))
	return b
}

func words(values ...uint32) []byte { return must.Get(binary.Append(nil, binary.LittleEndian, values)) }

func (b *box) tool(name string, args ...string) string {
	cmd := exec.Command("tpm2_"+name, args...)
	cmd.Env = append(os.Environ(), "TPM2TOOLS_TCTI=swtpm:path="+b.chip.Socket)
	out, err := cmd.CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// measure extends PCRs and logs that it did, as firmware does.
func (b *box) measure(indexes ...uint32) {
	var extensions []string
	for _, index := range indexes {
		digest := sha256.Sum256(words(index))
		extensions = append(extensions, fmt.Sprintf("%d:sha256=%x", index, digest))
		b.events = append(b.events, slices.Concat(words(index, 1, 1), []byte{0x0b, 0}, digest[:], words(0)))
	}
	b.tool("pcrextend", extensions...)
	b.sendLog(b.events...)
}

func (b *box) sendLog(events ...[]byte) { b.EventLog = write(b.t, slices.Concat(events...)) }

func (b *box) useKey(seed byte) {
	random := bytes.Repeat([]byte{seed}, 32)
	secret, public, err := note.GenerateKey(bytes.NewReader(random), origin)
	signer := must.Get(note.NewSigner(must.Get(secret, err)))
	b.Signer, b.claims.LogKey = ed25519.NewKeyFromSeed(random), public
	b.claims.Checkpoint = string(must.Get(note.Sign(&note.Note{Text: origin + "\n7\n" + strings.Repeat("A", 43) + "=\n"}, signer)))
}

func (b *box) identity() *attest.Identity {
	return must.Get(attest.Parse[attest.Identity](must.Get(b.Identity())))
}

func (b *box) evidence() *attest.Evidence {
	return must.Get(attest.Parse[attest.Evidence](must.Get(b.Evidence(nonce, b.claims))))
}

func (b *box) report() *attest.Report {
	return must.Get(attest.Verify(b.evidence(), b.enrolment, b.policy, nonce))
}

// These boxes sign honestly whatever is wrong with them. Evidence that was
// altered afterwards is tested in package attest.
func TestVerdicts(t *testing.T) {
	for _, c := range []struct {
		name, verdict, cause string
		change               func(*box)
	}{
		{"unchanged", "PASSED", "10 events replay", func(*box) {}},
		{"a PCR that is not pinned", "PASSED", "11 events replay", func(b *box) { b.measure(1, 16) }},
		{"a changed PCR", "REFUSED: pcr-4", "expected", func(b *box) { b.measure(4) }},
		{"another TPM", "REFUSED: tpm-signature", "another TPM", func(b *box) { b.TPM = newBox(b.t).TPM }},
		{"another HSM key", "REFUSED: hsm-signature, checkpoint", "another HSM key", func(b *box) { b.useKey(2) }},
		{"another HSM key under the right name", "REFUSED: hsm-signature", "another HSM key", func(b *box) {
			b.Signer = ed25519.NewKeyFromSeed(make([]byte, 32))
		}},
		{"an edited checkpoint", "REFUSED: checkpoint", "not signed", func(b *box) {
			b.claims.Checkpoint = strings.Replace(b.claims.Checkpoint, "\n7\n", "\n8\n", 1)
		}},
		{"a log with an extra event", "REFUSED: event-log", "replay to PCR [2]", func(b *box) { b.sendLog(append(b.events, b.events[3])...) }},
		{"a log that leaves a PCR out", "REFUSED: event-log", "replay to PCR [9]", func(b *box) { b.sendLog(b.events[:10]...) }},
		{"a log with only a header", "REFUSED: event-log", "replay to PCR [0 1 2", func(b *box) { b.sendLog(b.events[0]) }},
		{"a malformed log", "REFUSED: event-log", "malformed", func(b *box) { b.sendLog([]byte("nonsense")) }},
		{"an empty log", "REFUSED: event-log", "no event log", func(b *box) { b.sendLog() }},
		{"the unit's stand-in for a log", "PASSED", "none was sent", func(b *box) { b.sendLog([]byte("none")); b.policy.AllowNoEventLog = true }},
		{"no log, by leave", "PASSED", "policy allows", func(b *box) { b.EventLog, b.policy.AllowNoEventLog = "", true }},
		{"another binary", "REFUSED: binary", "found 02", func(b *box) { b.claims.Binary = b.claims.Config }},
		{"no config", "REFUSED: config", "missing", func(b *box) { b.claims.Config = nil }},
		{"an imported key", "REFUSED: key-attributes", "a copy", func(b *box) { b.claims.Key.Local = false }},
		{"an extractable key", "REFUSED: key-attributes", "a copy", func(b *box) { b.claims.Key.Extractable = true }},
		{"an extractable HMAC key", "REFUSED: key-attributes", "its HMAC key", func(b *box) { b.claims.Key.HMACKeyExtractable = true }},
		{"store keys from a signature", "PASSED", "come from a signature", func(b *box) { b.claims.Key.KeysFromSignature = true }},
		{"an imported key, by leave", "PASSED", "policy allows", func(b *box) { b.claims.Key.Local, b.policy.AllowExportedKey = false, true }},
		{"a readable key", "REFUSED: key-attributes", "in the clear", func(b *box) { b.claims.Key.Sensitive, b.policy.AllowExportedKey = false, true }},
		{"halted entropy", "REFUSED: entropy", "stuck", func(b *box) { b.claims.Entropy.Halted = "stuck" }},
		{"a required TPM that is off", "REFUSED: entropy", "not ok", func(b *box) { b.claims.Entropy.Sources["tpm"] = "off" }},
		{"a degraded optional TPM", "PASSED", "tpm degraded", func(b *box) { b.claims.Entropy.Mode, b.claims.Entropy.Sources["tpm"] = "optional", "degraded" }},
		{"text that steers the terminal", "PASSED", "\ufffd[2J REFUSED", func(b *box) { b.claims.Entropy.Mode = "\x1b[2J\nREFUSED" }},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			c.change(b)
			verdict := strings.Replace(c.verdict, "PASSED", "PASSED as a claim only, with warnings", 1)
			if text := attestation.Describe(b.report()); !strings.HasSuffix(text, "\n"+verdict+"\n") || !strings.Contains(text, c.cause) {
				t.Errorf("want %q for %q:\n%s", c.verdict, c.cause, text)
			}
		})
	}
}

func TestEnrolmentRefusals(t *testing.T) {
	genuine, other := newBox(t), newBox(t)
	roots := must.Get(attestation.ReadCertificates(genuine.chip.Root))
	_, err := attest.NewChallenge(other.identity(), roots)
	wantError(t, err, "not vouched for by the roots")

	// One TPM's certificate with another TPM's attestation key: neither can answer.
	mixed := &attest.Identity{EKCertificate: genuine.identity().EKCertificate, AK: other.identity().AK}
	challenge := must.Get(attest.NewChallenge(mixed, roots))
	_, err = genuine.Answer(challenge)
	wantError(t, err, "another TPM's attestation key")
	_, err = other.Answer(challenge)
	wantError(t, err, "EK certificate is for another TPM")

	earlier := must.Get(genuine.Answer(must.Get(attest.NewChallenge(genuine.identity(), roots))))
	for _, answer := range []*attest.Answer{must.Get(attest.Parse[attest.Answer](earlier)), {}, {Secret: challenge.SecretHash}} {
		_, err = challenge.Enrol(answer)
		wantError(t, err, "not to this challenge")
	}
}

func TestEKCertificateFromAFile(t *testing.T) {
	b := newBox(t)
	der := b.identity().EKCertificate
	b.tool("nvundefine", "-C", "p", "0x01c0000a")
	_, err := b.Identity()
	wantError(t, err, "tpm.ek_certificate")

	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	windows := slices.Concat([]byte("\ufeff"), bytes.ReplaceAll(bytes.TrimSpace(text), []byte("\n"), []byte("\r\n")))
	for _, file := range [][]byte{der, text, windows} {
		if b.EKCert = write(t, file); !bytes.Equal(b.identity().EKCertificate, der) {
			t.Errorf("misread %q", file)
		}
	}
	for want, file := range map[string][]byte{
		"holds 2 certificates": slices.Concat(text, text),
		"is damaged":           slices.Concat(text[:100], []byte("\n"), text),
		"not a file of PEM":    nil,
	} {
		b.EKCert = write(t, file)
		_, err := b.Identity()
		wantError(t, err, want)
	}
}

func TestEvidenceRefusals(t *testing.T) {
	b := newBox(t)
	for _, size := range []int{0, 15, 65} {
		_, err := b.Evidence(make([]byte, size), b.claims)
		wantError(t, err, "16 to 64 bytes")
	}
	b.sendLog(make([]byte, 4<<20+1))
	_, err := b.Evidence(nonce, b.claims)
	wantError(t, err, "larger than the limit")
	b.EventLog += ".absent"
	if _, err := b.Evidence(nonce, b.claims); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("with a missing log: %v", err)
	}
	_, err = attestation.Box{}.Evidence(nonce, b.claims)
	wantError(t, err, "tpm.device")
}

func TestThousandAttestationsLeakNoHandle(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	for range 1000 {
		must.Get(b.Evidence(nonce, b.claims))
	}
	if held := b.tool("getcap", "handles-transient") + b.tool("getcap", "handles-loaded-session"); held != "" || !b.report().Passed {
		t.Errorf("handles held: %q\n%s", held, attestation.Describe(b.report()))
	}
}
