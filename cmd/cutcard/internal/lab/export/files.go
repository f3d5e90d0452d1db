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
// checkpoint. Unless the whole log passes its audit, it leaves no file.
func (s Selection) Files(log *hands.Log, dir string) (summary Summary, err error) {
	hashes := logsource.NewTree(log.Source.Read, log.Checkpoint.Size).Checked(log.Checkpoint.Root)
	err = FillFolder(dir, func(unfinished string) error {
		summary, err = s.each(log, func(hand proof.Hand) error {
			file, err := handFile(log, hashes, hand)
			if err != nil {
				return fmt.Errorf("cannot prove hand %d from the log's hash tiles: %w", hand.Commit.Hand, err)
			}
			return SaveJSON(filepath.Join(unfinished, fmt.Sprintf("%d.json", hand.Commit.Hand)), file)
		})
		return err
	})
	return summary, err
}

func handFile(log *hands.Log, hashes tlog.HashReader, hand proof.Hand) (file proof.HandFile, err error) {
	receipt := func(record proof.Record, at proof.Position) (*proof.Receipt, error) {
		text, err := proof.EncodeRecord(record) // a record has one encoding
		if err != nil {
			return nil, err
		}
		path, err := tlog.ProveRecord(log.Checkpoint.Size, at.Index, hashes)
		proved := proof.Proof{Index: at.Index, Path: path, Checkpoint: log.Signed}
		return &proof.Receipt{Record: string(text), Proof: proved.String()}, err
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
