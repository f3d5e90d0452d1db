package auditor

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"slices"

	"github.com/syndtr/goleveldb/leveldb"
	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/util"
)

// How many commitments are kept in memory. Tests lower it.
var recentLimit = 1 << 18

const (
	bytesPerSeek = 4096 // stepping through this much of the database costs about as much as one seek
	pieceSize    = 4096 // of the state. As one value, it would be read whole by each seek that came near it
)

// pieceKey is longer than a commitment, and sorts after them all. Piece 0 holds the number of the others.
func pieceKey(n uint32) []byte {
	return binary.BigEndian.AppendUint32(bytes.Repeat([]byte{0xff}, 16), n)
}

// seen is every seed hash and locks line of a log, with the entry that first had it. The latest are in memory, and
// the rest in LevelDB, which takes random keys without a random write for each and maps no file into memory.
type seen struct {
	db      *leveldb.DB // nil until it is needed
	failed  error       // the database is not used after a write has failed
	scratch string      // its folder, if that is ours to remove

	recent  map[[16]byte]struct{}
	pending []commitment // the same, with their entries
	checked int          // how many of those have been looked for on disk
}

type commitment struct {
	hash  [16]byte
	index int64
}

// A repeat is an entry with the commitment of an earlier one.
type repeat struct{ index, earlier int64 }

func (s *seen) open(dir string) (err error) {
	s.db, err = leveldb.OpenFile(dir, &opt.Options{
		Strict:                 opt.StrictAll, // or it would drop what is damaged, and carry on
		Compression:            opt.NoCompression,
		CompactionTableSize:    8 * opt.MiB,
		CompactionL0Trigger:    8,
		BlockCacheCapacity:     2 * opt.MiB, // every pass is in order, and reads a block once
		OpenFilesCacheCapacity: 32,
		DisableSeeksCompaction: true,
		DisableBufferPool:      true, // it grows with the database
	})
	return err
}

func (s *seen) close() {
	if s.db != nil && s.failed == nil {
		_ = s.db.Close() // all that counts was committed
	}
	_ = os.RemoveAll(s.scratch)
}

// add reports a repeat among the recent commitments. One of an older commitment is left to check.
func (s *seen) add(hash [16]byte, index int64) (repeated bool) {
	if _, repeated = s.recent[hash]; !repeated {
		s.recent[hash], s.pending = struct{}{}, append(s.pending, commitment{hash, index})
	}
	return repeated
}

// check looks on disk for the commitments added since it last did, in one pass.
func (s *seen) check() (repeats []repeat, err error) {
	fresh := s.pending[s.checked:]
	slices.SortFunc(fresh, func(a, b commitment) int { return bytes.Compare(a.hash[:], b.hash[:]) })
	if s.db != nil && len(fresh) > 0 {
		if repeats, err = s.search(fresh); err != nil {
			return nil, err
		}
	}
	s.checked = len(s.pending)
	slices.SortFunc(repeats, func(a, b repeat) int { return cmp.Compare(a.index, b.index) })
	return repeats, nil
}

func (s *seen) search(sorted []commitment) (repeats []repeat, err error) {
	sizes, err := s.db.SizeOf([]util.Range{{Limit: pieceKey(0)}})
	if err != nil {
		return nil, err
	}
	seek := sizes.Sum() > int64(len(sorted))*bytesPerSeek
	stored := s.db.NewIterator(nil, nil)
	defer stored.Release()
	more := stored.First()
	for i := 0; i < len(sorted) && more; i++ {
		hash := sorted[i].hash[:]
		if seek {
			more = stored.Seek(hash)
		}
		for more && bytes.Compare(stored.Key(), hash) < 0 {
			more = stored.Next()
		}
		if more && bytes.Equal(stored.Key(), hash) {
			earlier, _ := binary.Varint(stored.Value())
			repeats = append(repeats, repeat{sorted[i].index, earlier})
		}
	}
	return repeats, stored.Error()
}

// state returns what was last stored beside the commitments, which is nothing in a new database.
func (s *seen) state() (state []byte, err error) {
	count, err := s.db.Get(pieceKey(0), nil)
	if errors.Is(err, leveldb.ErrNotFound) {
		return nil, nil
	}
	pieces, _ := binary.Uvarint(count)
	for n := uint32(1); uint64(n) <= pieces && err == nil; n++ {
		var piece []byte
		piece, err = s.db.Get(pieceKey(n), nil)
		state = append(state, piece...)
	}
	return state, err
}

// store moves the recent commitments to disk, once they are checked. They and the state are kept together or not at
// all, so a kill can neither lose a commitment nor make one its own repeat.
func (s *seen) store(state []byte) error {
	if s.failed == nil {
		s.failed = s.write(state)
	}
	return s.failed
}

func (s *seen) write(state []byte) (err error) {
	if s.db == nil {
		if s.scratch, err = os.MkdirTemp("", "cutcard-audit-"); err != nil {
			return err
		}
		if err := s.open(s.scratch); err != nil {
			return err
		}
	}
	change, err := s.db.OpenTransaction()
	if err != nil {
		return err
	}
	defer change.Discard()
	var value []byte
	for i := range s.pending {
		value = binary.AppendVarint(value[:0], s.pending[i].index)
		if err := change.Put(s.pending[i].hash[:], value, nil); err != nil {
			return err
		}
	}
	pieces := slices.Collect(slices.Chunk(state, pieceSize))
	for n, piece := range slices.Insert(pieces, 0, binary.AppendUvarint(nil, uint64(len(pieces)))) {
		if err := change.Put(pieceKey(uint32(n)), piece, nil); err != nil {
			return err
		}
	}
	if err := change.Commit(); err != nil {
		return err
	}
	clear(s.recent)
	s.pending, s.checked = s.pending[:0], 0
	return nil
}
