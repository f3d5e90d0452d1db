package e2e

import (
	"crypto/ed25519"
	"crypto/sha256"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
	"github.com/cutcard/cutcard/tpm/verify"
)

// A bareKey stands in for the HSM of a house that logs whatever quote it likes.
type bareKey struct {
	ed25519.PrivateKey
}

func (bareKey) Err() error { return nil }
func (k bareKey) DeriveKey(purpose string) ([32]byte, error) {
	return sha256.Sum256(append(k.Seed(), purpose...)), nil
}

type noteKey struct {
	note.Verifier
	key ed25519.PrivateKey
}

func (k noteKey) Sign(text []byte) ([]byte, error) { return ed25519.Sign(k.key, text), nil }

// It is not parallel: another test's child would hold the store's lock between its fork and its exec.
func TestAQuoteMustBeMadeForItsPlace(t *testing.T) {
	chip := must.Get(swtpm.Start(rig.Dir(t)))
	t.Cleanup(chip.Stop)
	device, zeros := tpm.New(chip.Socket), make([]byte, 32)
	key := bareKey{ed25519.NewKeyFromSeed(zeros)}
	quote := func(s attest.Statement) []proof.Field { return must.Get(attestation.Box{TPM: device}.LogQuote(s)) }
	resigned := func(s attest.Statement, edit func(*proof.Checkpoint)) []proof.Field {
		checkpoint := must.Get(proof.ParseCheckpoint(s.Checkpoint))
		edit(&checkpoint)
		signer := noteKey{must.Get(note.NewVerifier(s.LogKey)), key.PrivateKey}
		s.Checkpoint = string(must.Get(note.Sign(&note.Note{Text: checkpoint.Text()}, signer)))
		return quote(s)
	}

	// Two processes each log a quote at their start and their stop. The one numbered at is forged.
	for _, c := range []struct {
		name  string
		at    int
		code  int
		want  string
		forge func(s attest.Statement, earlier []proof.Field) []proof.Field
	}{
		{"honest", -1, 0, "ATTESTED as a claim only", nil},
		{"replayed", 1, 4, "it is a replay", func(_ attest.Statement, earlier []proof.Field) []proof.Field { return earlier }},
		{"replayed by a later process", 2, 4, "it is a replay", func(_ attest.Statement, earlier []proof.Field) []proof.Field { return earlier }},
		{"replayed with a fresh statement", 1, 4, "belongs to another quote", func(s attest.Statement, earlier []proof.Field) []proof.Field {
			other := func(f proof.Field) bool { return f.Key != "statement" }
			return append(slices.DeleteFunc(quote(s), other), earlier[slices.IndexFunc(earlier, other):]...)
		}},
		{"made as evidence", 1, 4, "belongs to another quote", func(s attest.Statement, _ []proof.Field) []proof.Field {
			return must.Get(attest.LogQuote(s, nil, func([]byte) (verify.Quote, error) {
				return device.Quote((&attest.Evidence{Statement: string(must.Get(json.Marshal(s, json.Deterministic(true))))}).QuoteData())
			}))
		}},
		{"of a process that came in unannounced", 1, 4, "another made records", func(s attest.Statement, _ []proof.Field) []proof.Field {
			s.Since++
			return quote(s)
		}},
		{"made ahead", 1, 4, "later than the quote itself", func(s attest.Statement, _ []proof.Field) []proof.Field {
			return resigned(s, func(c *proof.Checkpoint) { c.Size++ })
		}},
		{"of another history", 1, 1, "INVALID", func(s attest.Statement, _ []proof.Field) []proof.Field {
			return resigned(s, func(c *proof.Checkpoint) { c.Root[0]++ })
		}},
		{"garbled", 1, 4, "malformed", func(attest.Statement, []proof.Field) []proof.Field { return []proof.Field{{Key: "attest", Value: "?"}} }},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
			cfg := seedsvc.Config{Origin: "poker.example/a", Token: key, AccessLog: io.Discard, DiskReserve: 1}
			cfg.DataDir, cfg.MarkFile = b.Path("data"), b.Path("mark")
			vkey := must.Get(seedsvc.Create(cfg.Origin, cfg.Storage, "", func() (seedsvc.Token, error) { return key, nil }))
			made := [][]proof.Field{nil}
			cfg.Quotes.Every = time.Hour
			cfg.Quotes.Make = func(reason, vkey string, since int64, checkpoint string) ([]proof.Field, error) {
				s := attest.Statement{Reason: reason, Since: since, Claims: attest.Claims{
					LogKey: vkey, Checkpoint: checkpoint, Binary: zeros, Config: zeros, Key: attest.KeyAttributes{Sensitive: true},
				}}
				if made = append(made, quote(s)); len(made)-2 == c.at {
					return c.forge(s, made[c.at]), nil
				}
				return made[len(made)-1], nil
			}
			for range 2 {
				rig.Check(t, must.Get(seedsvc.Open(cfg)).Shutdown(t.Context()))
			}
			must.Get(seedsvc.Export(cfg.DataDir, b.Path("log")))
			b.write("trust", "log "+vkey+"\nquorum none\n")
			b.write("enrolment", string(must.Get(attest.Marshal(&attest.Enrolment{AK: must.Get(device.AK())}))))
			policy := &attest.Policy{LogKey: vkey, PCRs: verify.PCRs{0: zeros}, Binary: zeros, Config: zeros, AllowExportedKey: true}
			b.write("policy", string(must.Get(attest.Marshal(policy))))
			b.auditQuotes("--evidence", b.Dir, b.Path("log")).Want(t, c.code, c.want)
			b.auditQuotes("--evidence", b.Dir, "--state", b.Path("state"), b.Path("log")).Want(t, c.code, c.want)
		})
	}
}
