package mirror

import (
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ErrNoHand is the answer for a hand that is not under the public checkpoint.
var ErrNoHand = errors.New("no such hand has been published")

// An Anchor is a checkpoint that is confirmed on a chain.
type Anchor struct {
	ChainID    uint64
	Tx         string
	Checkpoint string
}

// An AnchorFinder returns the first anchor that covers an entry, or nil.
type AnchorFinder func(entry int64) (*Anchor, error)

// Hand returns a hand's file under the public checkpoint, without a reveal that
// is held back. It reads only the copy.
func (m *Mirror) Hand(table string, hand uint64, findAnchor AnchorFinder) (proof.HandFile, error) {
	head, p := m.Published(), m.progress.Load()
	if p.copied < head.Size {
		return proof.HandFile{}, errors.New("the index is being rebuilt")
	}
	row, err := m.index.find(table, hand)
	if err != nil {
		return proof.HandFile{}, err
	}
	tree := logsource.NewTree(m.readPublic, head.Size)
	var receipts [3]*proof.Receipt
	for slot := range receipts {
		entry, taken := row.entry(slot)
		if !taken || entry >= head.Size {
			continue
		}
		if slot == revealSlot && entry >= p.released {
			continue
		}
		if receipts[slot], err = m.receipt(tree, head, entry, handKey(table, hand), slot); err != nil {
			return proof.HandFile{}, err
		}
	}
	file := proof.HandFile{Commit: receipts[commitSlot], Deal: receipts[dealSlot], Reveal: receipts[revealSlot]}
	if file.Commit == nil {
		return proof.HandFile{}, ErrNoHand
	}
	entry, _ := row.entry(commitSlot)
	file.Anchor, err = anchorOf(tree, head.Size, entry, file.Commit.Record, findAnchor)
	return file, err
}

func (m *Mirror) receipt(tree *logsource.Tree, head logsource.Head, entry int64, key string, slot int) (*proof.Receipt, error) {
	entries, err := m.entries(entry/proof.TileWidth, head.Size)
	if err != nil {
		return nil, err
	}
	text := entries[entry%proof.TileWidth]
	// A damaged index must not hand out a held reveal in place of a commit.
	record, _ := proof.ParseRecord(text)
	if itsKey, itsSlot, _ := placeOf(record); itsKey != key || itsSlot != slot {
		return nil, fmt.Errorf("the index is wrong about entry %d", entry)
	}
	path, err := prove(tree, head.Checkpoint, entry, text)
	if err != nil {
		return nil, err
	}
	return &proof.Receipt{Record: string(text), Proof: proof.Proof{Index: entry, Path: path, Checkpoint: head.Signed}.String()}, nil
}

func anchorOf(tree *logsource.Tree, size, entry int64, record string, findAnchor AnchorFinder) (*proof.Anchor, error) {
	anchor, err := findAnchor(entry)
	if anchor == nil {
		return nil, err
	}
	anchored, err := proof.ParseCheckpoint(anchor.Checkpoint)
	if err != nil || anchored.Size > size { // it was published while this file was being made
		return nil, err
	}
	path, err := prove(tree, anchored, entry, []byte(record))
	if err != nil {
		return nil, err
	}
	under := proof.Proof{Index: entry, Path: path, Checkpoint: anchor.Checkpoint}
	return &proof.Anchor{ChainID: anchor.ChainID, Tx: anchor.Tx, Proof: under.String()}, nil
}

// prove checks its own work: a hand file spoilt by a bad disk would read as cheating.
func prove(tree *logsource.Tree, under proof.Checkpoint, entry int64, record []byte) (tlog.RecordProof, error) {
	path, err := tlog.ProveRecord(under.Size, entry, tree)
	if err == nil && tlog.CheckRecord(path, under.Size, under.Root, entry, tlog.RecordHash(record)) != nil {
		err = fmt.Errorf("the copy of entry %d or of its hash tiles is damaged", entry)
	}
	return path, err
}
