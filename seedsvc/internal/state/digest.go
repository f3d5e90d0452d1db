package state

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/binary"
	"hash"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A Digest stands for a set of table rows: the XOR of their MACs. With it a row that was lost, or put back as it
// once was, is noticed. It is only ever stored sealed, since known sums could be combined into a forgery.
type Digest [sha256.Size]byte

// Digests stand for all rows, and for those with an open hand.
type Digests struct {
	Tables     Digest `json:"tables"`
	OpenTables Digest `json:"open_tables,omitzero"`
}

// Toggle adds a row's sum, or removes one that was added.
func (d *Digests) Toggle(sum Digest, open bool) {
	subtle.XORBytes(d.Tables[:], d.Tables[:], sum[:])
	if open {
		subtle.XORBytes(d.OpenTables[:], d.OpenTables[:], sum[:])
	}
}

// Add toggles all that was toggled in change.
func (d *Digests) Add(change Digests) {
	subtle.XORBytes(d.Tables[:], d.Tables[:], change.Tables[:])
	subtle.XORBytes(d.OpenTables[:], d.OpenTables[:], change.OpenTables[:])
}

// Sum returns the digest of one row. Only a valid name, which has no line feed, gives a sum that no other row has.
func (s *Sealer) Sum(row store.Table) Digest {
	mac := s.rowMACs.Get().(hash.Hash)
	defer s.rowMACs.Put(mac)
	mac.Reset()
	name := append(append(make([]byte, 0, 80), row.Name...), '\n')
	mac.Write(binary.BigEndian.AppendUint64(name, uint64(row.OpenSince)))
	mac.Write(row.Sealed)
	return Digest(mac.Sum(name[:0]))
}
