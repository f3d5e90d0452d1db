package mirror

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
)

// The index is all that stays on disk for years, so it packs a table's hands in runs, under one key for each.
const (
	placeBits = 5
	runLength = 1 << placeBits
)

// A handID names a hand.
type handID struct {
	table  string
	number uint64
}

func (h handID) key() []byte   { return binary.BigEndian.AppendUint64([]byte(h.table+"\x00"), h.number) }
func (h handID) run() handID   { return handID{h.table, h.number / runLength} }
func (h handID) place() uint64 { return h.number % runLength }

// A run has the steps of its hands in the log's order. Each is an entry's number, shifted to make room for the
// hand's place in the run. They are stored as varints, with the entry's number counted from the step before.
type run []uint64

func decodeRun(stored []byte) (r run, err error) {
	for index := uint64(0); len(stored) > 0; {
		step, size := binary.Uvarint(stored)
		if size <= 0 {
			return nil, errors.New("the index has a damaged run of hands")
		}
		step += index << placeBits
		r, index, stored = append(r, step), step>>placeBits, stored[size:]
	}
	return r, nil
}

// encode takes steps in any order, and repeated.
func (r run) encode() (stored []byte) {
	slices.Sort(r)
	index := uint64(0)
	for _, step := range slices.Compact(r) {
		stored, index = binary.AppendUvarint(stored, step-index<<placeBits), step>>placeBits
	}
	return stored
}

func (r run) with(e entry) run { return append(r, uint64(e.index)<<placeBits|e.hand.place()) }

func (r run) entriesOf(hand handID) (indexes []int64) {
	for _, step := range r {
		if step%runLength == hand.place() {
			indexes = append(indexes, int64(step>>placeBits))
		}
	}
	return indexes
}

func compareHands(a, b handID) int {
	return cmp.Or(cmp.Compare(a.table, b.table), cmp.Compare(a.number, b.number))
}
