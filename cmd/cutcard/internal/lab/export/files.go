package export

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Files writes each hand to dir as N.json, with proofs under the log's
// checkpoint. Unless the whole log passes its audit, it leaves no file.
func (s Selection) Files(log *hands.Log, dir string) (summary Summary, err error) {
	hashes := logsource.NewTree(log.Source.Read, log.Checkpoint.Size).Checked(log.Checkpoint.Root)
	err = FillFolder(dir, func(unfinished string) error {
		save := func(number uint64, file any, mode os.FileMode, unproved error) error {
			if unproved != nil {
				return fmt.Errorf("cannot prove hand %d from the log's hash tiles: %w", number, unproved)
			}
			return SaveJSON(filepath.Join(unfinished, fmt.Sprintf("%d.json", number)), file, mode)
		}
		summary, err = s.each(log, func(hand proof.Hand) error {
			file, err := handFile(log, hashes, hand)
			return save(hand.Commit.Hand, file, 0o666, err)
		}, func(hand hands.FaceDown) error {
			file, err := faceDownFile(log, hashes, hand)
			if hand.Deck != nil { // it has folded cards
				return save(hand.Commit.Hand, file, 0o600, err)
			}
			return save(hand.Commit.Hand, file, 0o666, err)
		})
		return err
	})
	return summary, err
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
	if file.Reveal, err = receipt(hand.Reveal, hand.RevealAt); err != nil || hand.Deal == nil {
		return file, err
	}
	file.Deal, err = receipt(hand.Deal, hand.DealAt)
	return file, err
}
