package mirror

import (
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"
)

var (
	runsBucket      = []byte("runs")
	rowsBucket      = []byte("hands")     // left by older formats: each step's entry number plus one, in 8 bytes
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
	Buckets  string `json:"buckets"`  // where Mend last saw every tile, unless that was on disk
}

func encode(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }
func decode(b []byte) int64 { return int64(binary.BigEndian.Uint64(b)) }

func (p *progress) save(tx *bbolt.Tx) error {
	text, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return tx.Bucket(stateBucket).Put(progressKey, text)
}

// advance takes entries that may have been indexed before.
func (x *index) advance(p progress, entries []entry) error {
	added := map[handID]run{}
	for _, e := range entries {
		if e.hand.table != "" {
			added[e.hand.run()] = added[e.hand.run()].with(e)
		}
	}
	return x.update(func(tx *bbolt.Tx) error {
		runs := tx.Bucket(runsBucket)
		runs.FillPercent = 0.9 // each table only appends
		// Within a transaction, bbolt is quick only for keys that come in order.
		for _, id := range slices.SortedFunc(maps.Keys(added), compareHands) {
			stored, err := decodeRun(runs.Get(id.key()))
			if err != nil {
				return x.setAside(err)
			}
			if err := runs.Put(id.key(), append(stored, added[id]...).encode()); err != nil {
				return err
			}
		}
		return p.save(tx)
	})
}

// find returns the numbers of a hand's entries, in order.
func (x *index) find(hand handID) (found []int64, err error) {
	err = x.view(func(tx *bbolt.Tx) error {
		stored, err := decodeRun(tx.Bucket(runsBucket).Get(hand.run().key()))
		if err != nil {
			return x.setAside(err)
		}
		found = stored.entriesOf(hand)
		for slot := range slices.Chunk(tx.Bucket(rowsBucket).Get(hand.key()), 8) {
			if decode(slot) > 0 {
				found = append(found, decode(slot)-1)
			}
		}
		return nil
	})
	slices.Sort(found)
	return slices.Compact(found), err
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
