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

// Hand returns the file of a hand of version 1 under the public checkpoint, without a
// reveal that is held back. It reads only the copy. Without a chain, findAnchor is nil.
func (m *Mirror) Hand(table string, hand uint64, findAnchor AnchorFinder) (file proof.HandFile, err error) {
	r, err := m.readHand(table, hand)
	if err != nil {
		return file, err
	}
	row, err := m.index.find(r.key)
	if err != nil {
		return file, err
	}
	for step, receipt := range map[kind]**proof.Receipt{commit: &file.Commit, deal: &file.Deal, reveal: &file.Reveal} {
		index := row.entry(step)
		if index == noEntry || index >= r.head.Size || step == reveal && index >= m.state.Load().Released {
			continue
		}
		if *receipt, _, err = r.receipt(index, step); err != nil {
			return proof.HandFile{}, err
		}
	}
	if file.Commit == nil {
		return proof.HandFile{}, ErrNoHand
	}
	file.Anchor, err = r.anchor(row.entry(commit), file.Commit.Record, findAnchor)
	return file, err
}

// FaceDownHand is Hand for a face-down hand. Its records are never held back, even if their bundle is.
func (m *Mirror) FaceDownHand(table string, hand uint64, findAnchor AnchorFinder) (file proof.FaceDownFile, err error) {
	r, err := m.readHand(table, hand)
	if err != nil {
		return file, err
	}
	indexes, err := m.index.findFaceDown(r.key)
	if err != nil {
		return file, err
	}
	last := int64(noEntry)
	for _, index := range indexes {
		if index >= r.head.Size {
			break
		}
		receipt, e, err := r.receipt(index, faceDown)
		if err != nil {
			return proof.FaceDownFile{}, err
		}
		if e.after != last { // Reread has yet to come to the step before, and a file with a gap would read as cheating
			break
		}
		if last = index; file.Commit == nil {
			file.Commit = receipt
		} else {
			file.Steps, file.Proof = append(file.Steps, receipt.Record), receipt.Proof
		}
	}
	if file.Commit == nil {
		return file, ErrNoHand
	}
	file.Anchor, err = r.anchor(indexes[0], file.Commit.Record, findAnchor)
	return file, err
}

// A handReader proves the records of one hand under the public checkpoint.
type handReader struct {
	mirror *Mirror
	key    string
	head   logsource.Head
	tree   *logsource.Tree

	n     int64 // of the bundle that was read last
	texts [][]byte
}

func (m *Mirror) readHand(table string, hand uint64) (*handReader, error) {
	head := m.Published()
	if m.state.Load().Copied < head.Size {
		return nil, errors.New("the log is being copied again")
	}
	tree := logsource.NewTree(m.readPublic, head.Size)
	return &handReader{mirror: m, key: handKey(table, hand), head: head, tree: tree}, nil
}

func (r *handReader) receipt(index int64, step kind) (receipt *proof.Receipt, e entry, err error) {
	if n := index / proof.TileWidth; r.texts == nil || r.n != n {
		if r.texts, err = r.mirror.bundle(n, r.head.Size); err != nil {
			return nil, e, err
		}
		r.n = n
	}
	text := r.texts[index%proof.TileWidth]
	// A damaged index must not hand out a held reveal in place of a commit.
	if e = readEntry(index, text); e.hand != r.key || e.kind != step {
		return nil, e, fmt.Errorf("the index is wrong about entry %d", index)
	}
	receipt = &proof.Receipt{Record: string(text)}
	receipt.Proof, err = r.prove(r.head.Checkpoint, r.head.Signed, index, receipt.Record)
	return receipt, e, err
}

func (r *handReader) anchor(index int64, record string, find AnchorFinder) (*proof.Anchor, error) {
	if find == nil {
		return nil, nil
	}
	anchor, err := find(index)
	if anchor == nil {
		return nil, err
	}
	anchored, err := proof.ParseCheckpoint(anchor.Checkpoint)
	if err != nil || anchored.Size > r.head.Size { // it was published while this file was being made
		return nil, err
	}
	under, err := r.prove(anchored, anchor.Checkpoint, index, record)
	return &proof.Anchor{ChainID: anchor.ChainID, Tx: anchor.Tx, Proof: under}, err
}

// prove checks its own work: a hand file spoilt by a bad disk would read as cheating.
func (r *handReader) prove(under proof.Checkpoint, signed string, index int64, record string) (string, error) {
	path, err := tlog.ProveRecord(under.Size, index, r.tree)
	if err == nil && tlog.CheckRecord(path, under.Size, under.Root, index, tlog.RecordHash([]byte(record))) != nil {
		err = fmt.Errorf("the copy of entry %d or of its hash tiles is damaged", index)
	}
	return proof.Proof{Index: index, Path: path, Checkpoint: signed}.String(), err
}
