package mirror

import (
	"encoding/binary"
	"time"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A kind is what a record is to the publisher.
type kind int

const (
	unknown kind = iota // to this version, so it might show a seed
	commit
	deal
	reveal
	event
)

// An entry is what the publisher needs to know of one record of the log.
type entry struct {
	index int64
	kind  kind
	hand  string // its key in the index, for a step of a hand
	time  time.Time
}

func readEntry(index int64, text []byte) entry {
	record, _ := proof.ParseRecord(text) // nil for a kind that came after this version
	switch r := record.(type) {
	case *proof.Commit:
		return entry{index, commit, handKey(r.Table, r.Hand), r.Time}
	case *proof.Deal:
		return entry{index, deal, handKey(r.Table, r.Hand), r.Time}
	case *proof.Reveal:
		return entry{index, reveal, handKey(r.Table, r.Hand), r.Time}
	case *proof.Event:
		return entry{index, event, "", r.Time}
	default:
		return entry{index: index, kind: unknown}
	}
}

func readEntries(bundle int64, texts [][]byte) []entry {
	entries := make([]entry, len(texts))
	for i, text := range texts {
		entries[i] = readEntry(bundle*proof.TileWidth+int64(i), text)
	}
	return entries
}

func (e entry) mayShowSeed() bool { return e.kind != commit && e.kind != deal && e.kind != event }

func handKey(table string, hand uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(table+"\x00"), hand))
}
