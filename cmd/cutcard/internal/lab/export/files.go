package export

import (
	"fmt"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Files writes each hand to dir as N.json, with proofs under the log's
// checkpoint. Unless every check passes, it leaves no file.
func (s Selection) Files(log *hands.Log, dir string) (summary Summary, err error) {
	files := newFiles(log)
	err = FillFolder(dir, func(unfinished string) error {
		path := func(number uint64) string { return filepath.Join(unfinished, fmt.Sprintf("%d.json", number)) }
		summary, err = s.each(log,
			func(hand proof.Hand) error { return files.save(path(hand.Commit.Hand), hand) },
			func(hand hands.FaceDown) error { return files.saveFaceDown(path(hand.Commit.Hand), hand) })
		return err
	})
	return summary, err
}

// files makes the hand files of one log.
type files struct {
	log    *hands.Log
	hashes tlog.HashReader
}

func newFiles(log *hands.Log) files {
	return files{log, logsource.NewTree(log.Source.Read, log.Checkpoint.Size).Checked(log.Checkpoint.Root)}
}

func (f files) save(path string, hand proof.Hand) error {
	file, err := handFile(f.log, f.hashes, hand)
	if err != nil {
		return unproved(hand.Commit.Hand, err)
	}
	return SaveJSON(path, file, 0o666)
}

func (f files) saveFaceDown(path string, hand hands.FaceDown) error {
	file, err := faceDownFile(f.log, f.hashes, hand)
	if err != nil {
		return unproved(hand.Commit.Hand, err)
	}
	if hand.Deck != nil { // it has folded cards
		return SaveJSON(path, file, 0o600)
	}
	return SaveJSON(path, file, 0o666)
}

func unproved(hand uint64, err error) error {
	return fmt.Errorf("cannot prove hand %d from the log's hash tiles: %w", hand, err)
}

func prove(log *hands.Log, hashes tlog.HashReader, index int64) (string, error) {
	path, err := tlog.ProveRecord(log.Checkpoint.Size, index, hashes)
	return proof.Proof{Index: index, Path: path, Checkpoint: log.Signed}.String(), err
}

func handFile(log *hands.Log, hashes tlog.HashReader, hand proof.Hand) (file proof.HandFile, err error) {
	receipt := func(record proof.Record, at proof.Position) (*proof.Receipt, error) {
		text, err := proof.EncodeRecord(record) // a record has one encoding
		if err != nil {
			return nil, err
		}
		proved, err := prove(log, hashes, at.Index)
		return &proof.Receipt{Record: string(text), Proof: proved}, err
	}
	if file.Commit, err = receipt(hand.Commit, hand.CommitAt); err != nil {
		return file, err
	}
	if hand.Deal != nil {
		file.Deal, err = receipt(hand.Deal, hand.DealAt)
	}
	if hand.Reveal != nil && err == nil {
		file.Reveal, err = receipt(hand.Reveal, hand.RevealAt)
	}
	return file, err
}
