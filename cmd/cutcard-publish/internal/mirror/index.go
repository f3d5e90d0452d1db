package mirror

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const indexVersion = 1

var (
	handsBucket = []byte("hands")
	stateBucket = []byte("state")
	progressKey = []byte("progress")
)

// An index finds a hand's entries. It holds nothing that the log does not.
type index struct{ db *bbolt.DB }

// A row has the entry number, plus one, of a hand's commit, deal and reveal:
// 8 bytes each, and zero for a step not yet taken.
type row [3 * 8]byte

const (
	commitSlot = iota
	dealSlot
	revealSlot
)

func (r *row) entry(slot int) (int64, bool) {
	stored := int64(binary.BigEndian.Uint64(r[8*slot:]))
	return stored - 1, stored > 0
}

// A step is one entry's place in the index.
type step struct {
	key   string
	slot  int
	entry int64
}

func handKey(table string, hand uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(table+"\x00"), hand))
}

func placeOf(record proof.Record) (key string, slot int, ok bool) {
	switch r := record.(type) {
	case *proof.Commit:
		return handKey(r.Table, r.Hand), commitSlot, true
	case *proof.Deal:
		return handKey(r.Table, r.Hand), dealSlot, true
	case *proof.Reveal:
		return handKey(r.Table, r.Hand), revealSlot, true
	}
	return "", 0, false
}

type storedProgress struct {
	Version  int    `json:"version"`
	Head     string `json:"head"`
	Copied   int64  `json:"copied"`
	Released int64  `json:"released"`
}

func openIndex(path string) (*index, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another cutcard-publish; stop that one first", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s; if it is damaged, remove it to copy the log again: %w", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		_, handsErr := tx.CreateBucketIfNotExists(handsBucket)
		_, stateErr := tx.CreateBucketIfNotExists(stateBucket)
		return errors.Join(handsErr, stateErr)
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &index{db}, nil
}

// progress returns a head that is yet to be opened.
func (x *index) progress() (p progress, err error) {
	stored := storedProgress{Version: indexVersion}
	err = x.db.View(func(tx *bbolt.Tx) error {
		if text := tx.Bucket(stateBucket).Get(progressKey); text != nil {
			return json.Unmarshal(text, &stored)
		}
		return nil
	})
	if err == nil && stored.Version != indexVersion {
		err = fmt.Errorf("%s %w", x.db.Path(), proof.ErrNewerVersion)
	}
	p.head.Signed, p.copied, p.released = stored.Head, stored.Copied, stored.Released
	return p, err
}

func (x *index) advance(p progress, bundles [][]step) error {
	state, err := json.Marshal(storedProgress{indexVersion, p.head.Signed, p.copied, p.released})
	if err != nil {
		return err
	}
	// Within a transaction, bbolt is quick only for keys that come in order.
	steps := slices.Concat(bundles...)
	slices.SortFunc(steps, func(a, b step) int { return strings.Compare(a.key, b.key) })
	return x.db.Update(func(tx *bbolt.Tx) error {
		hands := tx.Bucket(handsBucket)
		hands.FillPercent = 0.9 // each table only appends
		for len(steps) > 0 {
			key, updated := steps[0].key, new(row)
			copy(updated[:], hands.Get([]byte(key)))
			for ; len(steps) > 0 && steps[0].key == key; steps = steps[1:] {
				binary.BigEndian.PutUint64(updated[8*steps[0].slot:], uint64(steps[0].entry+1))
			}
			if err := hands.Put([]byte(key), updated[:]); err != nil {
				return err
			}
		}
		return tx.Bucket(stateBucket).Put(progressKey, state)
	})
}

func (x *index) find(table string, hand uint64) (found row, err error) {
	err = x.db.View(func(tx *bbolt.Tx) error {
		copy(found[:], tx.Bucket(handsBucket).Get([]byte(handKey(table, hand))))
		return nil
	})
	return found, err
}
