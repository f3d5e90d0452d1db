package mirror

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
)

var (
	handsBucket     = []byte("hands")     // a row for each hand of version 1
	faceDownBucket  = []byte("face-down") // for each face-down hand, its entry numbers in order, 8 bytes each
	sightingsBucket = []byte("sightings") // for a size of the log, a time by which the publisher had that much
	stateBucket     = []byte("state")
	progressKey     = []byte("progress")
)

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
func (r *row) entry(step kind) int64 { return decode(r.slot(step)) - 1 }

func encode(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
func decode(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

func (p *progress) save(tx *bbolt.Tx) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.Bucket(stateBucket).Put(progressKey, text)
}

// advance reorders entries. They may have been indexed before.
func (x *index) advance(p progress, entries []entry) error {
	// Within a transaction, bbolt is quick only for keys that come in order.
	steps := slices.DeleteFunc(entries, func(e entry) bool { return e.hand == "" })
	slices.SortFunc(steps, func(a, b entry) int { return strings.Compare(a.hand, b.hand) })
	return x.update(func(tx *bbolt.Tx) error {
		for _, step := range steps {
			name, add := handsBucket, addToRow
			if step.kind == faceDown {
				name, add = faceDownBucket, addToList
			}
			hands, key := tx.Bucket(name), []byte(step.hand)
			hands.FillPercent = 0.9 // each table only appends
			if err := hands.Put(key, add(hands.Get(key), step)); err != nil {
				return err
			}
		}
		return p.save(tx)
	})
}

func addToRow(stored []byte, step entry) []byte {
	var updated row
	copy(updated[:], stored)
	copy(updated.slot(step.kind), encode(step.index+1))
	return updated[:]
}

func addToList(stored []byte, step entry) []byte {
	list := append(slices.Collect(slices.Chunk(stored, 8)), encode(step.index))
	slices.SortFunc(list, bytes.Compare)
	return slices.Concat(slices.CompactFunc(list, bytes.Equal)...)
}

func (x *index) find(key string) (found row, err error) {
	err = x.view(func(tx *bbolt.Tx) error {
		copy(found[:], tx.Bucket(handsBucket).Get([]byte(key)))
		return nil
	})
	return found, err
}

func (x *index) findFaceDown(key string) (found []int64, err error) {
	err = x.view(func(tx *bbolt.Tx) error {
		for number := range slices.Chunk(tx.Bucket(faceDownBucket).Get([]byte(key)), 8) {
			found = append(found, decode(number))
		}
		return nil
	})
	return found, err
}

// A sighting says that the first size entries existed by a time on the publisher's own clock.
type sighting struct {
	size int64
	at   time.Time
}

// note adds a sighting, and drops those whose entries are all released.
func (x *index) note(s sighting, released int64) error {
	return x.update(func(tx *bbolt.Tx) error {
		sightings := tx.Bucket(sightingsBucket)
		cursor := sightings.Cursor()
		for size, _ := cursor.First(); size != nil && decode(size) <= released; size, _ = cursor.Next() {
			if err := cursor.Delete(); err != nil {
				return err
			}
		}
		if last, _ := sightings.Cursor().Last(); last != nil && decode(last) >= s.size {
			return nil // an earlier run saw as much
		}
		return sightings.Put(encode(s.size), encode(s.at.UnixNano()))
	})
}

// sightingOf returns the first sighting of an entry. Its size is 0 if there is none yet.
func (x *index) sightingOf(entry int64) (s sighting, err error) {
	err = x.view(func(tx *bbolt.Tx) error {
		if size, at := tx.Bucket(sightingsBucket).Cursor().Seek(encode(entry + 1)); size != nil {
			s = sighting{decode(size), time.Unix(0, decode(at))}
		}
		return nil
	})
	return s, err
}
