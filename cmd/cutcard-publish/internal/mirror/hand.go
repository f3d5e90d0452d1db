package mirror

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ErrNotPublished is the answer for a hand or an entry that is not under the public checkpoint.
var ErrNotPublished = errors.New("no such hand has been published")

// An Anchor is a checkpoint that is confirmed on a chain.
type Anchor struct {
	ChainID    uint64
	Tx         string
	Checkpoint string
}

// An AnchorFinder returns the first anchor that covers an entry, or nil.
type AnchorFinder func(entry int64) (*Anchor, error)

// A step is an entry of a hand, with its record.
type step struct {
	entry
	record string
}

// Hand returns a hand's proof.HandFile or proof.FaceDownFile under the public checkpoint, without a reveal that is
// held back. It reads only the copy. Without a chain, findAnchor is nil.
func (m *Mirror) Hand(table string, number uint64, findAnchor AnchorFinder) (any, error) {
	p, err := m.prover()
	if err != nil {
		return nil, err
	}
	steps, err := m.steps(handID{table, number}, p.head.Size)
	if err != nil {
		return nil, err
	}
	if len(steps) == 0 {
		return nil, ErrNotPublished
	}
	first, err := p.receipt(steps[0])
	if err != nil {
		return nil, err
	}
	anchor, err := p.anchor(steps[0], findAnchor)
	if err != nil {
		return nil, err
	}
	revealed := proof.HandFile{Commit: first, Anchor: anchor}
	down := proof.FaceDownFile{Commit: first, Anchor: anchor}
	for _, s := range steps[1:] {
		receipt, err := p.receipt(s)
		switch {
		case err != nil:
			return nil, err
		case s.kind == deal:
			revealed.Deal = receipt
		case s.kind == reveal:
			revealed.Reveal = receipt
		default:
			down.Steps, down.Proof = append(down.Steps, receipt.Record), receipt.Proof
		}
	}
	if steps[0].kind == faceDown {
		return down, nil
	}
	return revealed, nil
}

// Lacks reports whether all that the log has shown is indexed, and has no such hand.
func (m *Mirror) Lacks(table string, number uint64) bool {
	s := m.state.Load()
	indexes, err := m.index.find(handID{table, number})
	return s.read > 0 && s.read >= s.head.Size && len(indexes) == 0 && err == nil
}

// steps returns what the public may see of a hand among the first size entries, from its commit on.
func (m *Mirror) steps(hand handID, size int64) (steps []step, err error) {
	indexes, err := m.index.find(hand)
	if err != nil {
		return nil, err
	}
	var texts [][]byte
	last := int64(noEntry)
	for _, index := range indexes {
		if index >= size {
			break
		}
		if n := index / proof.TileWidth; last == noEntry || last/proof.TileWidth != n {
			if texts, err = m.bundle(n, size); err != nil {
				return nil, err
			}
		}
		text := texts[index%proof.TileWidth]
		e := readEntry(index, text) // the record itself says what it is, so a damaged index lets out no reveal
		if e.hand != hand {
			return nil, fmt.Errorf("the index is wrong about entry %d", index)
		}
		// Until Reread has come to every step there may be a gap, which would read as cheating.
		gap := e.kind == faceDown && e.after != last || (e.kind == deal || e.kind == reveal) && last == noEntry
		if gap || e.kind == reveal && index >= m.state.Load().Released {
			break
		}
		steps, last = append(steps, step{e, string(text)}), index
	}
	return steps, nil
}

// Proofs proves entries under the public checkpoint. A proof shows no record, so nothing is held back.
func (m *Mirror) Proofs(indexes []int64) (proofs []string, err error) {
	p, err := m.prover()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(indexes, func(index int64) bool { return index < 0 || index >= p.head.Size }) {
		return nil, ErrNotPublished
	}
	for _, index := range indexes {
		leaf, err := p.ReadHashes([]int64{tlog.StoredHashIndex(0, index)})
		if err != nil {
			return nil, err
		}
		text, err := p.prove(p.head.Checkpoint, p.head.Signed, index, leaf[0])
		if err != nil {
			return nil, err
		}
		proofs = append(proofs, text)
	}
	return proofs, nil
}

// A prover proves entries under one public checkpoint.
type prover struct {
	head   logsource.Head
	tree   *logsource.Tree
	hashes map[int64]tlog.Hash // each costs up to 127 hashes of its tile, and neighbours' proofs share most
}

func (m *Mirror) prover() (*prover, error) {
	head := m.Published()
	if m.state.Load().Copied < head.Size {
		return nil, errors.New("the log is being copied again")
	}
	return &prover{head, logsource.NewTree(m.Public.Read, head.Size), map[int64]tlog.Hash{}}, nil
}

// ReadHashes implements tlog.HashReader.
func (p *prover) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		if _, known := p.hashes[index]; !known {
			read, err := p.tree.ReadHashes([]int64{index})
			if err != nil {
				return nil, err
			}
			p.hashes[index] = read[0]
		}
		hashes = append(hashes, p.hashes[index])
	}
	return hashes, nil
}

func (p *prover) receipt(s step) (*proof.Receipt, error) {
	text, err := p.prove(p.head.Checkpoint, p.head.Signed, s.index, tlog.RecordHash([]byte(s.record)))
	return &proof.Receipt{Record: s.record, Proof: text}, err
}

func (p *prover) anchor(s step, find AnchorFinder) (*proof.Anchor, error) {
	if find == nil {
		return nil, nil
	}
	anchor, err := find(s.index)
	if anchor == nil {
		return nil, err
	}
	anchored, err := proof.ParseCheckpoint(anchor.Checkpoint)
	if err != nil || anchored.Size > p.head.Size { // it was published while this file was being made
		return nil, err
	}
	under, err := p.prove(anchored, anchor.Checkpoint, s.index, tlog.RecordHash([]byte(s.record)))
	return &proof.Anchor{ChainID: anchor.ChainID, Tx: anchor.Tx, Proof: under}, err
}

// prove checks its own work: a hand file spoilt by a bad disk or bucket would read as cheating.
func (p *prover) prove(under proof.Checkpoint, signed string, index int64, leaf tlog.Hash) (string, error) {
	path, err := tlog.ProveRecord(under.Size, index, p)
	if err == nil && tlog.CheckRecord(path, under.Size, under.Root, index, leaf) != nil {
		err = fmt.Errorf("the copy of entry %d or of its hash tiles is damaged", index)
	}
	return proof.Proof{Index: index, Path: path, Checkpoint: signed}.String(), err
}
