package mirror

import (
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
	faceDown // any step of a face-down hand, none of which shows a card
)

// An entry is what the publisher needs to know of one record of the log.
type entry struct {
	index int64
	kind  kind
	hand  handID // if it is a step of one
	time  time.Time
	after int64 // for a face-down step, the hand's entry before it
}

const noEntry = -1

func readEntry(index int64, text []byte) entry {
	step := func(k kind, s proof.Step, after int64) entry {
		return entry{index, k, handID{s.Table, s.Hand}, s.Time, after}
	}
	record, _ := proof.ParseAnyRecord(text) // nil for a kind that came after this version
	switch r := record.(type) {
	case *proof.Commit:
		return step(commit, r.Step, noEntry)
	case *proof.Deal:
		return step(deal, r.Step, noEntry)
	case *proof.Reveal:
		return step(reveal, r.Step, noEntry)
	case *proof.FaceDownCommit:
		return step(faceDown, r.Step, noEntry)
	case *proof.FaceDownDeal:
		return step(faceDown, r.Step, r.After.Index)
	case *proof.Draw:
		return step(faceDown, r.Step, r.After.Index)
	case *proof.Close:
		return step(faceDown, r.Step, r.After.Index)
	case *proof.Event:
		return entry{index: index, kind: event, time: r.Time}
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

func (e entry) mayShowSeed() bool {
	switch e.kind {
	case commit, deal, event, faceDown:
		return false
	case reveal, unknown:
	}
	return true
}
