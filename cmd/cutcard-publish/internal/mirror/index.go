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
)

var (
	handsBucket = []byte("hands")
	stateBucket = []byte("state")
	progressKey = []byte("progress")
)

// An index finds a hand's entries. It holds nothing that the log does not.
type index struct{ db *bbolt.DB }

// Progress is what the index remembers across a restart.
type progress struct {
	Version  int    `json:"version"`
	Head     string `json:"head"`     // the largest checkpoint that the appliance has shown
	Copied   int64  `json:"copied"`   // entries on disk and indexed
	Released int64  `json:"released"` // no entry before this one is held back
	Known    int64  `json:"known"`    // no entry before this one was passed over for its kind
}

// A row has the entry number, plus one, of a hand's commit, deal and reveal:
// 8 bytes each, and zero for a step not yet taken.
type row [3 * 8]byte

func (r *row) slot(step kind) []byte { return r[8*(step-commit):] }

// entry returns -1 for a step not yet taken.
func (r *row) entry(step kind) int64 { return int64(binary.BigEndian.Uint64(r.slot(step))) - 1 }

func openIndex(path string) (x index, p progress, err error) {
	x.db, err = bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return x, p, fmt.Errorf("%s is in use by another cutcard-publish; stop that one first", path)
	}
	if err != nil {
		return x, p, fmt.Errorf("cannot open %s; if it is damaged, remove it to copy the log again: %w", path, err)
	}
	if err := x.db.Update(p.upgrade); err != nil {
		return x, p, errors.Join(err, x.db.Close())
	}
	return x, p, nil
}

func (p *progress) save(tx *bbolt.Tx) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.Bucket(stateBucket).Put(progressKey, text)
}

// advance reorders entries.
func (x index) advance(p progress, entries []entry) error {
	// Within a transaction, bbolt is quick only for keys that come in order.
	steps := slices.DeleteFunc(entries, func(e entry) bool { return e.hand == "" })
	slices.SortFunc(steps, func(a, b entry) int { return strings.Compare(a.hand, b.hand) })
	return x.db.Update(func(tx *bbolt.Tx) error {
		hands := tx.Bucket(handsBucket)
		hands.FillPercent = 0.9 // each table only appends
		for len(steps) > 0 {
			key, updated := steps[0].hand, new(row)
			copy(updated[:], hands.Get([]byte(key)))
			for ; len(steps) > 0 && steps[0].hand == key; steps = steps[1:] {
				binary.BigEndian.PutUint64(updated.slot(steps[0].kind), uint64(steps[0].index+1))
			}
			if err := hands.Put([]byte(key), updated[:]); err != nil {
				return err
			}
		}
		return p.save(tx)
	})
}

func (x index) find(key string) (found row, err error) {
	err = x.db.View(func(tx *bbolt.Tx) error {
		copy(found[:], tx.Bucket(handsBucket).Get([]byte(key)))
		return nil
	})
	return found, err
}
