// Package store says what the sequencer needs of a database. A store is dumb
// and untrusted: it holds opaque records, hashes and ciphertexts, and its
// callers authenticate all that they read.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// OnlyInit ends the message for a store that is not there.
const OnlyInit = "Only `cutcardd init` starts a new log"

// ErrDamaged marks stored data that is missing or is not what was written.
var ErrDamaged = errors.New("the store is damaged or was edited")

// ErrHeadMoved is Append's refusal to write on top of another writer's batch.
var ErrHeadMoved = errors.New("the log's head is not where this daemon left it")

// A Log is the part of a store that the Merkle tree reads.
type Log interface {
	// First returns the index of the first bundle's first record, which is 0 until some are pruned.
	First() (int64, error)
	// Entries returns exactly the records from first up to end, which lie in one bundle.
	Entries(first, end int64) ([][]byte, error)
	// Tile returns a stored tile's hashes, or nil.
	Tile(level int, n int64) ([]byte, error)
	// Kept returns up to limit kept records in order, from the given index on.
	Kept(from int64, limit int) ([]Kept, error)
}

// A Store is safe for concurrent use, with one writer. A read sees whole
// batches only, but may see one that is not durable.
type Store interface {
	Log
	Head() (Head, error)
	// Table returns the named table, or nothing.
	Table(name string) ([]Table, error)
	// List returns up to limit tables in order of name, from the one after "after".
	List(after string, openOnly bool, limit int) ([]Table, error)
	// Pages returns up to limit pages of closed hands, in order of table and number, from the given one on.
	Pages(from Page, limit int) ([]Page, error)
	// OldestOpen returns the least OpenSince of any table, or 0.
	OldestOpen() (int64, error)
	// Free returns how many more bytes could be stored.
	Free() (uint64, error)

	// TablesToChange returns those of the named tables that exist, in any order.
	// It is for the writer, and waits for no reader.
	TablesToChange(names []string) ([]Table, error)
	// Append applies all of a batch or none of it. When it returns nil, the batch
	// and all before it are on stable storage. After an error the outcome is unknown.
	Append(Batch) error
	Close() error
}

// A Head is the store's one row about the log as a whole.
type Head struct {
	VKey       string
	Size       int64
	Sealed     []byte
	Checkpoint string // the latest that was released before this row was written
}

// A Table is a table's sealed state.
type Table struct {
	Name      string
	OpenSince int64 // when its oldest open hand was committed, in Unix ms; 0 if none is open
	Sealed    []byte
}

// A Page is a sealed run of a table's closed hands. It never changes.
type Page struct {
	Table  string
	N      uint64
	Sealed []byte
}

// A Tile is a full tile, or above the leaves a partial one that it replaces.
type Tile struct {
	Level  int
	N      int64
	Hashes []byte
}

// A Batch is one transaction.
type Batch struct {
	Previous []byte // the Sealed of the head that it follows; nil for a new log
	Head     Head
	Records  [][]byte // the last of the Head.Size records
	Tiles    []Tile
	Tables   []Table
	Pages    []Page
	Pruning  Pruning
}

// runLength divides a bundle's. A row for each record would take too many inserts,
// and one for each bundle too much reading to fetch a hand.
const runLength = 32

// Runs cuts the batch's records at the multiples of runLength. It yields each run's
// first index, and the run encoded as a bundle.
func (b Batch) Runs() iter.Seq2[int64, []byte] {
	return func(yield func(int64, []byte) bool) {
		first, rest := b.Head.Size-int64(len(b.Records)), b.Records
		for len(rest) > 0 {
			count := min(int64(len(rest)), runLength-first%runLength)
			if !yield(first, Bundle(rest[:count])) {
				return
			}
			first, rest = first+count, rest[count:]
		}
	}
}

// A Run is a stored row of records.
type Run struct {
	First  int64
	Bundle []byte
}

// Cut picks the records from first up to end out of the runs that hold them.
func Cut(runs []Run, first, end int64) ([][]byte, error) {
	var records [][]byte
	for _, run := range runs {
		entries, err := proof.SplitBundle(run.Bundle)
		if err != nil {
			return nil, fmt.Errorf("%w: at record %d: %w", ErrDamaged, run.First, err)
		}
		for i, entry := range entries {
			if index := run.First + int64(i); index == first+int64(len(records)) && index < end {
				records = append(records, entry)
			}
		}
	}
	if missing := first + int64(len(records)); missing < end {
		return nil, fmt.Errorf("%w: record %d is missing", ErrDamaged, missing)
	}
	return records, nil
}

// Bundle encodes records as a tlog-tiles entry bundle.
func Bundle(records [][]byte) []byte {
	size := 0
	for _, record := range records {
		size += 2 + len(record)
	}
	bundle := make([]byte, 0, size)
	for _, record := range records {
		bundle = append(binary.BigEndian.AppendUint16(bundle, uint16(len(record))), record...)
	}
	return bundle
}
