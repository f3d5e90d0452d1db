package tree

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// ErrPruned marks a tile that is before the store's first record. Only the sealed head says whether it may be.
var ErrPruned = errors.New("the store no longer holds that part of the log")

// Keep returns a record of a full bundle in a form that needs neither the bundle nor its tile.
func (t *Tree) Keep(index int64) (store.Kept, error) {
	records, err := t.Records(index, index+1)
	if err != nil {
		return store.Kept{}, err
	}
	path, err := t.Prove(index, nil)
	if err != nil {
		return store.Kept{}, err
	}
	var proven []byte
	for _, hash := range path[:height] {
		proven = append(proven, hash[:]...)
	}
	return store.Kept{Index: index, Proven: append(proven, records[0]...)}, nil
}

// Kept returns a record that was stored from Keep, and its inclusion proof, which it has checked.
func (t *Tree) Kept(index int64) (record []byte, path tlog.RecordProof, err error) {
	const pathSize = height * tlog.HashSize
	rows, err := t.source.Kept(index, 1)
	if err != nil {
		return nil, nil, err
	}
	if len(rows) != 1 || rows[0].Index != index || len(rows[0].Proven) < pathSize || index >= t.size {
		return nil, nil, fmt.Errorf("%w: record %d was not kept", store.ErrDamaged, index)
	}
	for hash := range slices.Chunk(rows[0].Proven[:pathSize], tlog.HashSize) {
		path = append(path, tlog.Hash(hash))
	}
	if path, err = t.proveFrom(height, index, path); err != nil {
		return nil, nil, err
	}
	record = rows[0].Proven[pathSize:]
	if tlog.CheckRecord(path, t.size, t.Root(), index, tlog.RecordHash(record)) != nil {
		return nil, nil, fmt.Errorf("%w: kept record %d is not the one that was logged", store.ErrDamaged, index)
	}
	return record, path, nil
}
