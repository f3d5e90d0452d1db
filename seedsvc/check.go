package seedsvc

import (
	"cmp"
	"errors"

	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
)

// CheckHistory returns a log's vkey, unless Open would refuse its store as behind
// its mark or one of the signed checkpoints, or as handed over. It needs no token,
// takes no lock and changes nothing, so a daemon may be running.
func CheckHistory(storage Storage, checkpoints []string) (vkey string, err error) {
	// The mark comes first, since a running daemon moves it after the store.
	marked, err := mark.Peek(storage.MarkFile)
	if err != nil {
		return "", err
	}
	data, err := openToRead(cmp.Or(storage.Postgres, storage.DataDir))
	if err != nil {
		return "", err
	}
	defer data.Close()
	head, _, loaded, err := storedCheckpoint(data)
	switch {
	case err != nil:
		return "", err
	case marked.Log != mark.LogID(head.VKey):
		return "", errors.New("the mark is another log's; each log needs a mark file of its own")
	case marked.HandedOver:
		return "", errors.New("this box handed the log over to another; only `cutcardd join` takes it back")
	}
	if err := sequencer.Extends(loaded, marked, "its mark"); err != nil {
		return "", err
	}
	for _, signed := range checkpoints {
		seen, err := sequencer.OpenOwn(head.VKey, signed)
		if err != nil {
			return "", err
		}
		known := mark.Mark{Size: seen.Size, Root: seen.Root}
		err = sequencer.Extends(loaded, known, "a signed checkpoint")
		if err != nil && !errors.Is(err, tree.ErrPruned) { // Open passes over that one too
			return "", err
		}
	}
	return head.VKey, nil
}
