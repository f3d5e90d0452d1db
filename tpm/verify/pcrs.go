// Package verify checks what a TPM says: its endorsement certificate, its
// attestation key, its quotes and the boot event log behind them. It is pure
// Go, does no I/O and needs no TPM.
package verify

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/tpm/internal/profile"
)

// A Digest is bytes that are written in hex. Its length is for its user to check.
type Digest []byte

func (d Digest) String() string { return hex.EncodeToString(d) }

// MarshalText writes lower-case hex.
func (d Digest) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, d), nil }

// UnmarshalText reads hex in either case, with or without 0x.
func (d *Digest) UnmarshalText(text []byte) (err error) {
	*d, err = hex.AppendDecode(nil, bytes.TrimPrefix(bytes.ToLower(text), []byte("0x")))
	return err
}

// PCRs holds values of the SHA-256 bank by index.
type PCRs map[int]Digest

// Indexes returns the indexes in ascending order.
func (p PCRs) Indexes() []int { return slices.Sorted(maps.Keys(p)) }

// Check requires at least one PCR, indexes from 0 to 23, and values of 32 bytes.
func (p PCRs) Check() error {
	for _, index := range p.Indexes() {
		if len(p[index]) != sha256.Size {
			return fmt.Errorf("PCR %d has %d bytes, not %d", index, len(p[index]), sha256.Size)
		}
	}
	return profile.CheckIndexes(p.Indexes())
}

// Differing returns the indexes in p for which other has another value, or none.
func (p PCRs) Differing(other PCRs) []int {
	return slices.DeleteFunc(p.Indexes(), func(index int) bool { return bytes.Equal(p[index], other[index]) })
}

// Unmeasured returns the indexes of the PCRs that are still all zeros.
func (p PCRs) Unmeasured() []int {
	return slices.DeleteFunc(p.Indexes(), func(i int) bool { return !bytes.Equal(p[i], make([]byte, sha256.Size)) })
}

// MarshalJSONTo writes an object in which 2 comes before 10.
func (p PCRs) MarshalJSONTo(out *jsontext.Encoder) error {
	object := []byte{'{'}
	for i, index := range p.Indexes() {
		if i > 0 {
			object = append(object, ',')
		}
		object = fmt.Appendf(object, `"%d":"%s"`, index, p[index])
	}
	return json.MarshalEncode(out, jsontext.Value(append(object, '}')))
}
