package attest_test

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm/verify"
)

// fixture reads what deploy/vm/capture-evidence.sh got from a virtual machine
// with a measured boot. Every later version must accept these files.
func fixture(name string) []byte { return must.Get(os.ReadFile("testdata/vm/" + name)) }

type inquiry struct {
	*attest.Evidence
	enrolment *attest.Enrolment
	policy    *attest.Policy
	nonce     []byte
}

func load() *inquiry {
	return &inquiry{
		Evidence:  must.Get(attest.Parse[attest.Evidence](fixture("evidence.json"))),
		enrolment: must.Get(attest.Parse[attest.Enrolment](fixture("enrolment.json"))),
		policy:    must.Get(attest.Parse[attest.Policy](fixture("policy.json"))),
		nonce:     must.Get(hex.DecodeString(strings.TrimSpace(string(fixture("nonce"))))),
	}
}

func (q *inquiry) verify() (*attest.Report, error) {
	return attest.Verify(q.Evidence, q.enrolment, q.policy, q.nonce)
}

func TestRealBootPasses(t *testing.T) {
	q := load()
	report := must.Get(q.verify())
	var checks []string
	for _, check := range report.Checks {
		checks = append(checks, string(check.Basis)+":"+check.Name)
	}
	want := strings.Fields(`signed:tpm-signature signed:statement signed:nonce signed:hsm-signature signed:checkpoint
		measured:pcr-values measured:pcr-0 measured:pcr-2 measured:pcr-4 measured:pcr-7 measured:pcr-8 measured:pcr-9 measured:event-log
		claimed:binary claimed:config claimed:key-attributes claimed:entropy`)
	if !report.Passed || !slices.Equal(checks, want) || q.policy.AllowNoEventLog {
		t.Errorf("%+v", report.Checks)
	}
	if recorded := must.Get(attest.Marshal(must.Get(attest.Record(q.Evidence, []int{9, 8, 7, 4, 2, 0})))); !bytes.Equal(recorded, fixture("policy.json")) {
		t.Errorf("recorded %s", recorded)
	}

	var roots []*x509.Certificate
	for block, rest := pem.Decode(fixture("ek-roots.pem")); block != nil; block, rest = pem.Decode(rest) {
		roots = append(roots, must.Get(x509.ParseCertificate(block.Bytes)))
	}
	must.Get(attest.NewChallenge(new(attest.Identity(*q.enrolment)), roots))
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name, failed, cause string
		change              func(*inquiry)
	}{
		{"an old nonce", "nonce", "is old", func(q *inquiry) { q.nonce[0]++ }},
		{"an old nonce, rewritten", "statement hsm-signature", "has been edited", func(q *inquiry) {
			old := hex.EncodeToString(q.nonce)
			q.nonce[0]++
			q.Statement = strings.Replace(q.Statement, old, hex.EncodeToString(q.nonce), 1)
		}},
		{"an edited statement", "statement hsm-signature", "has been edited", func(q *inquiry) {
			q.Statement = strings.Replace(q.Statement, `"required"`, `"optional"`, 1)
		}},
		{"another kernel command line", "pcr-9", "expected", func(q *inquiry) {
			q.Evidence = must.Get(attest.Parse[attest.Evidence](fixture("evidence-other-cmdline.json")))
		}},
		{"another kernel command line, hidden", "pcr-values event-log", "not the ones that the TPM quoted", func(q *inquiry) {
			q.Evidence = must.Get(attest.Parse[attest.Evidence](fixture("evidence-other-cmdline.json")))
			q.Quote.PCRs[9] = q.policy.PCRs[9]
		}},
		{"a missing PCR", "pcr-values", "PCR 23 is missing", func(q *inquiry) { delete(q.Quote.PCRs, 23) }},
		{"a missing pinned PCR", "pcr-values pcr-7 event-log", "PCR 7 is missing", func(q *inquiry) { delete(q.Quote.PCRs, 7) }},
		{"an extra PCR", "pcr-values", "no PCR 24", func(q *inquiry) { q.Quote.PCRs[24] = q.Quote.PCRs[0] }},
		{"a byte moved between PCRs", "pcr-values", "PCR 14 has 33 bytes", func(q *inquiry) {
			joined := slices.Concat(q.Quote.PCRs[14], q.Quote.PCRs[15])
			q.Quote.PCRs[14], q.Quote.PCRs[15] = joined[:33], joined[33:]
		}},
		{"an edited quote", "tpm-signature hsm-signature", "has been edited", func(q *inquiry) { q.Quote.Attest[80]++ }},
		{"no quote signature", "tpm-signature", "malformed", func(q *inquiry) { q.Quote.Signature = nil }},
		{"no enrolled key", "tpm-signature", "attestation key is not", func(q *inquiry) { q.enrolment.AK = nil }},
		{"no HSM signature", "hsm-signature", "did not sign", func(q *inquiry) { q.HSMSignature = nil }},
		{"an edited event log", "event-log", "after the statement was signed", func(q *inquiry) { q.EventLog[len(q.EventLog)-1]++ }},
		{"a stripped event log", "event-log", "after the statement was signed", func(q *inquiry) { q.EventLog, q.policy.AllowNoEventLog = nil, true }},
	} {
		q := load()
		c.change(q)
		report := must.Get(q.verify())
		var failed, causes []string
		for _, check := range report.Checks {
			if !check.Passed {
				failed, causes = append(failed, check.Name), append(causes, check.Detail)
			}
		}
		if report.Passed || strings.Join(failed, " ") != c.failed || !strings.Contains(causes[0], c.cause) {
			t.Errorf("%s: failed %q because %q", c.name, failed, causes)
		}
	}
}

func TestAPolicyCannotPinNothing(t *testing.T) {
	for want, change := range map[string]func(*inquiry){
		"no PCR is named":    func(q *inquiry) { q.policy.PCRs = nil },
		"PCR 7 has 20 bytes": func(q *inquiry) { q.policy.PCRs[7] = make([]byte, 20) },
		"log_key":            func(q *inquiry) { q.policy.LogKey = "" },
		"binary_sha256":      func(q *inquiry) { q.policy.Binary = nil },
		"config_sha256":      func(q *inquiry) { q.policy.Config = nil },
		"16 to 64 bytes":     func(q *inquiry) { q.nonce = nil },
	} {
		q := load()
		change(q)
		if report, err := q.verify(); report != nil || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSignatureCannotPassAsACheckpoints(t *testing.T) {
	q := load()
	key := must.Get(note.NewVerifier(q.policy.LogKey))
	message := q.HSMMessage()
	if !key.Verify(message, q.HSMSignature) || !bytes.HasPrefix(message, []byte("cutcard/v1 attestation\x00")) {
		t.Fatalf("the HSM did not sign %q", message)
	}
	// Whatever follows the prefix, no note can have it in its text.
	_, err := note.Open([]byte("cutcard/v1 attestation\x00\n\n— "+key.Name()+" AAAAAAAA\n"), note.VerifierList(key))
	if fmt.Sprint(err) != "malformed note" {
		t.Errorf("as a note: %v", err)
	}
}

func TestParse(t *testing.T) {
	policy := string(fixture("policy.json"))
	binary := load().policy.Binary.String()
	saved := strings.NewReplacer("\n", "\r\n", binary, "0x"+strings.ToUpper(binary)).Replace(strings.TrimSpace(policy))
	if !reflect.DeepEqual(must.Get(attest.Parse[attest.Policy]([]byte(saved))), load().policy) {
		t.Error("CRLF, 0x or upper-case hex changed the policy")
	}
	for want, text := range map[string]string{
		`"cutcard/v1 evidence", not "cutcard/v1 policy"`: string(fixture("evidence.json")),
		"newer version":                       strings.Replace(policy, "cutcard/v1", "cutcard/v9", 1),
		"unknown object":                      strings.Replace(policy, `"pcrs"`, `"pcr"`, 1),
		"duplicate":                           strings.Replace(policy, `"2":`, `"0":`, 1),
		"invalid syntax":                      strings.Replace(policy, `"2":`, `"00":`, 1),
		"invalid byte":                        strings.Replace(policy, binary, "zz"+binary, 1),
		"at most":                             policy + strings.Repeat(" ", attest.MaxFileSize),
		"cut short":                           "",
		"broken at line 2: invalid character": "{\n“format”: 1}",
	} {
		if _, err := attest.Parse[attest.Policy]([]byte(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for _, name := range []string{"evidence.json", "enrolment.json", "policy.json"} {
		f.Add(fixture(name))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		roundTrip[attest.Identity](t, text)
		roundTrip[attest.Challenge](t, text)
		roundTrip[attest.Answer](t, text)
		roundTrip[attest.Enrolment](t, text)
		roundTrip[attest.Evidence](t, text)
		roundTrip[attest.Policy](t, text)
	})
}

func roundTrip[F attest.File](t *testing.T, text []byte) {
	if file, err := attest.Parse[F](text); err == nil {
		once := must.Get(attest.Marshal(file))
		if twice := must.Get(attest.Marshal(must.Get(attest.Parse[F](once)))); !bytes.Equal(once, twice) {
			t.Errorf("%s became %s", once, twice)
		}
	}
}

func FuzzVerify(f *testing.F) {
	good := load()
	f.Add(good.Statement, good.Quote.Attest, good.Quote.Signature)
	f.Fuzz(func(t *testing.T, statement string, quote, signature []byte) {
		evidence := *good.Evidence
		evidence.Statement, evidence.Quote.Attest, evidence.Quote.Signature = statement, quote, signature
		report, err := attest.Verify(&evidence, good.enrolment, good.policy, good.nonce)
		if err == nil && report.Passed && (statement != good.Statement || !bytes.Equal(quote, good.Quote.Attest)) {
			t.Error("altered evidence passed")
		}
	})
}

func FuzzEventLog(f *testing.F) {
	good := load()
	f.Add(good.EventLog)
	f.Fuzz(func(t *testing.T, log []byte) {
		if _, err := verify.Replay(log, verify.PCRs{4: make([]byte, 32), 7: bytes.Repeat([]byte{1}, 32)}); err == nil {
			t.Error("a log replays to made-up values")
		}
	})
}
