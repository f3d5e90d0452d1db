package pin

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/argon2"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

// ErrRefusedBefore is what Check returns for a PIN that is on record.
var ErrRefusedBefore = errors.New("the token has refused this PIN before, so it was not tried again")

// A Guard keeps a refused PIN from being tried at every restart until the
// token locks. Path is its record, in a folder that exists.
type Guard struct{ Path string }

// A record holds slow hashes, since a wrong PIN is often close to the right one.
type record struct {
	Format  string   `json:"format"`
	Salt    []byte   `json:"salt"`
	Refused [][]byte `json:"refused"`
}

const (
	recordFormat  = "cutcard/v1 refused pins"
	maxRecordSize = 1 << 20
	saltSize      = 16
	hashSize      = 32
)

func (r record) hash(pin string) []byte {
	return argon2.IDKey([]byte(pin), r.Salt, 3, 32<<10, 1, hashSize)
}

// Check returns nil if pin may be tried: it was never refused, and a refusal
// could be recorded.
func (g Guard) Check(pin string) error {
	r, err := g.read()
	if err != nil {
		return err
	}
	if len(r.Refused) > 0 {
		hash := r.hash(pin)
		if slices.ContainsFunc(r.Refused, func(refused []byte) bool { return bytes.Equal(refused, hash) }) {
			return fmt.Errorf("%w; correct the PIN or, if the token now takes it, run `cutcardd clear pin`",
				ErrRefusedBefore)
		}
	}
	draft, err := g.draft(r)
	if err != nil {
		return fmt.Errorf("the PIN was not tried, because a refusal could not be recorded in %s: %w", g.Path, err)
	}
	return os.Remove(draft)
}

// Record adds pin to the refused ones, durably.
func (g Guard) Record(pin string) error {
	r, err := g.read()
	if err != nil {
		return err
	}
	r.Refused = append(r.Refused, r.hash(pin))
	draft, err := g.draft(r)
	if err == nil {
		err = os.Rename(draft, g.Path)
	}
	if err != nil {
		// An empty record needs no space, and stops every PIN until it is cleared.
		err = errors.Join(err, os.WriteFile(g.Path, nil, 0o600))
	}
	if err := errors.Join(err, syncFolder(g.Path)); err != nil {
		return fmt.Errorf("recording the refused PIN; do not restart until the PIN is corrected: %w", err)
	}
	return nil
}

// Clear forgets all refusals.
func (g Guard) Clear() error {
	if err := os.Remove(g.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return syncFolder(g.Path)
}

func (g Guard) read() (r record, err error) {
	text, err := textfile.Read(g.Path, maxRecordSize)
	if errors.Is(err, fs.ErrNotExist) {
		r = record{Format: recordFormat, Salt: make([]byte, saltSize)}
		rand.Read(r.Salt)
		return r, nil
	}
	if err == nil {
		r, err = parseRecord(text)
	}
	if err != nil {
		return r, fmt.Errorf("cannot tell from %s whether this PIN was refused before; make sure of the PIN, "+
			"then run `cutcardd clear pin`: %w", g.Path, err)
	}
	return r, nil
}

func parseRecord(text []byte) (r record, err error) {
	if json.Unmarshal(text, &r, json.RejectUnknownMembers(true)) != nil ||
		r.Format != recordFormat || len(r.Salt) != saltSize || len(r.Refused) == 0 ||
		slices.ContainsFunc(r.Refused, func(hash []byte) bool { return len(hash) != hashSize }) {
		return record{}, errors.New("the record is damaged")
	}
	return r, nil
}

func (g Guard) draft(r record) (string, error) {
	text, _ := json.Marshal(r) // A constant and some bytes always encode.
	return writeDraft(g.Path, text)
}
