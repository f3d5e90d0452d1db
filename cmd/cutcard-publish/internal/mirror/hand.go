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
// is held back. It reads only the copy. Without a chain, findAnchor is nil.
func (m *Mirror) Hand(table string, hand uint64, findAnchor AnchorFinder) (file proof.HandFile, err error) {
	head, s, key := m.Published(), m.state.Load(), handKey(table, hand)
	if s.Copied < head.Size {
		return file, errors.New("the index is being rebuilt")
	}
	row, err := m.index.find(key)
	if err != nil {
		return file, err
	}
	tree := logsource.NewTree(m.readPublic, head.Size)
	for step, receipt := range map[kind]**proof.Receipt{commit: &file.Commit, deal: &file.Deal, reveal: &file.Reveal} {
		index := row.entry(step)
		if index < 0 || index >= head.Size || step == reveal && index >= s.Released {
			continue
		}
		texts, err := m.bundle(index/proof.TileWidth, head.Size)
		if err != nil {
			return proof.HandFile{}, err
		}
		text := texts[index%proof.TileWidth]
		// A damaged index must not hand out a held reveal in place of a commit.
		if e := readEntry(index, text); e.hand != key || e.kind != step {
			return proof.HandFile{}, fmt.Errorf("the index is wrong about entry %d", index)
		}
		*receipt = &proof.Receipt{Record: string(text)}
		if (*receipt).Proof, err = prove(tree, head.Checkpoint, head.Signed, index, string(text)); err != nil {
			return proof.HandFile{}, err
		}
	}
	if file.Commit == nil {
		return proof.HandFile{}, ErrNoHand
	}
	if findAnchor != nil {
		file.Anchor, err = anchorOf(tree, head.Size, row.entry(commit), file.Commit.Record, findAnchor)
	}
	return file, err
}

func anchorOf(tree *logsource.Tree, size, index int64, record string, find AnchorFinder) (*proof.Anchor, error) {
	anchor, err := find(index)
	if anchor == nil {
		return nil, err
	}
	anchored, err := proof.ParseCheckpoint(anchor.Checkpoint)
	if err != nil || anchored.Size > size { // it was published while this file was being made
		return nil, err
	}
	under, err := prove(tree, anchored, anchor.Checkpoint, index, record)
	return &proof.Anchor{ChainID: anchor.ChainID, Tx: anchor.Tx, Proof: under}, err
}

// prove checks its own work: a hand file spoilt by a bad disk would read as cheating.
func prove(tree *logsource.Tree, under proof.Checkpoint, signed string, index int64, record string) (string, error) {
	path, err := tlog.ProveRecord(under.Size, index, tree)
	if err == nil && tlog.CheckRecord(path, under.Size, under.Root, index, tlog.RecordHash([]byte(record))) != nil {
		err = fmt.Errorf("the copy of entry %d or of its hash tiles is damaged", index)
	}
	return proof.Proof{Index: index, Path: path, Checkpoint: signed}.String(), err
}
