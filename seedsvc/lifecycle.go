package seedsvc

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/cutcard/cutcard/seedsvc/internal/durable"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var errUncleanStop = errors.New(
	"the daemon did not stop cleanly, so its last records have no stored checkpoint; " +
		"start it, stop it, and try again")

// Create begins a new log, and returns its vkey. It overwrites nothing. A key
// serves only one log, so provision is called once all else is in place.
// predecessor, unless empty, is the last signed checkpoint of the log that this
// one follows; it is named in the first record.
func Create(origin string, storage Storage, predecessor string, provision func() (Token, error)) (string, error) {
	fields, err := predecessorFields(origin, predecessor)
	if err = cmp.Or(err, proof.CheckOrigin(origin), storage.check()); err != nil {
		return "", err
	}
	if err := os.MkdirAll(filepath.Dir(storage.MarkFile), 0o700); err != nil {
		return "", err
	}
	data, err := storage.create()
	if err != nil {
		return "", err
	}
	marker, err := mark.Create(storage.MarkFile, mark.Mark{})
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("the mark %s exists, so there has been a log here; a new log needs a mark file of its own",
			storage.MarkFile)
	}
	if err != nil {
		return "", errors.Join(err, data.Discard())
	}
	defer marker.Close()
	var vkey string
	token, err := provision()
	if err == nil {
		vkey, err = sequencer.Create(Config{Origin: origin, Token: token}.parts(data, marker, nil), fields)
	}
	if err != nil { // nothing was released, so nothing is lost
		return "", errors.Join(err, data.Discard(), os.Remove(storage.MarkFile))
	}
	return vkey, data.Close()
}

func predecessorFields(origin, signed string) ([]proof.Field, error) {
	if signed == "" {
		return nil, nil
	}
	last, err := proof.ParseCheckpoint(signed)
	if err != nil {
		return nil, fmt.Errorf("the predecessor's checkpoint: %w", err)
	}
	if last.Origin == origin {
		return nil, errors.New("a new log needs an origin of its own, not its predecessor's")
	}
	return []proof.Field{
		{Key: "predecessor", Value: last.Origin},
		{Key: "predecessor-size", Value: strconv.FormatInt(last.Size, 10)},
		{Key: "predecessor-root", Value: last.Root.String()},
	}, nil
}

// HandOver returns the last signed checkpoint of a stopped appliance, for Join
// on another box. This box then refuses to start. It may be repeated.
func HandOver(storage Storage) (signed string, err error) {
	data, err := storage.open()
	if err != nil {
		return "", err
	}
	defer data.Close()
	marker, err := mark.Open(storage.MarkFile)
	if err != nil {
		return "", err
	}
	defer marker.Close()
	head, last, loaded, err := storedCheckpoint(data)
	if err != nil {
		return "", err
	}
	marked := marker.Get()
	if err := sequencer.Extends(loaded, marked, "its mark"); err != nil {
		return "", err
	}
	// A shared store's head may be the other appliance's work.
	if last.Size < marked.Size || last.Size != head.Size && storage.Postgres == "" {
		return "", errUncleanStop
	}
	marked.HandedOver = true
	if err := marker.Set(marked); err != nil || storage.Postgres != "" {
		return head.Checkpoint, err
	}
	if err := os.WriteFile(storage.handoverNote(), []byte(head.Checkpoint), 0o600); err != nil {
		return "", err
	}
	return head.Checkpoint, durable.SyncNew(storage.handoverNote())
}

// handoverNote is a file that travels with a store that was handed over, until
// Join takes it. A backup has none, though it too ends at a signed checkpoint.
func (s Storage) handoverNote() string { return filepath.Join(s.DataDir, "handover") }

// Join creates this box's mark from the checkpoint that HandOver gave on the old
// box. The store must have been copied here, and hold exactly that history.
// On PostgreSQL the checkpoint may also be the running leader's.
func Join(storage Storage, signed string) error {
	if err := storage.check(); err != nil {
		return err
	}
	data, err := storage.open()
	if err != nil {
		return err
	}
	defer data.Close()
	head, _, loaded, err := storedCheckpoint(data)
	if err != nil {
		return err
	}
	last, err := sequencer.OpenOwn(head.VKey, signed)
	if err != nil {
		return err
	}
	joined := mark.Mark{Log: mark.LogID(head.VKey), Size: last.Size, Root: last.Root}
	if err := sequencer.Extends(loaded, joined, "the old box's checkpoint"); err != nil {
		return err
	}
	if storage.Postgres != "" {
		return setJoinedMark(storage.MarkFile, joined, loaded)
	}
	if last.Size != head.Size {
		return fmt.Errorf("the store has %d records and the checkpoint only %d, so it is not the old box's last; "+
			"use the one from `cutcardd handover`", head.Size, last.Size)
	}
	if note, err := os.ReadFile(storage.handoverNote()); string(note) != head.Checkpoint {
		return errors.Join(errors.New("this store was not handed over: run `cutcardd handover` on the old box, "+
			"then copy its whole data folder; a store from a backup can only be exported"), err)
	}
	if err := setJoinedMark(storage.MarkFile, joined, loaded); err != nil {
		return err
	}
	return os.Remove(storage.handoverNote())
}

// setJoinedMark never moves a mark back.
func setJoinedMark(path string, joined mark.Mark, loaded *tree.Tree) error {
	marker, err := mark.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		marker, err = mark.Create(path, joined)
	}
	if err != nil {
		return err
	}
	defer marker.Close()
	marked := marker.Get()
	if marked.Log != joined.Log {
		return fmt.Errorf("the mark %s is another log's; each log needs a mark file of its own", path)
	}
	// The joined checkpoint was compared, so a mark whose hashes are pruned lies behind it.
	if err := sequencer.Extends(loaded, marked, "this box's mark"); err != nil && !errors.Is(err, tree.ErrPruned) {
		return err
	}
	if marked.Size > joined.Size { // a shared store may be joined with any checkpoint of its log
		joined.Size, joined.Root = marked.Size, marked.Root
	}
	return marker.Set(joined)
}

// storedCheckpoint reads a store without its token. The checkpoint's signature
// vouches for the records under it.
func storedCheckpoint(data store.Store) (head store.Head, last proof.Checkpoint, loaded *tree.Tree, err error) {
	if head, err = data.Head(); err != nil {
		return head, last, nil, err
	}
	if last, err = sequencer.OpenOwn(head.VKey, head.Checkpoint); err != nil {
		return head, last, nil, err
	}
	if loaded, err = tree.Load(data, head.Size); err != nil {
		return head, last, nil, err
	}
	holds, err := loaded.Holds(last.Size, last.Root)
	if err == nil && !holds {
		err = fmt.Errorf("%w: its records do not hash to its checkpoint", store.ErrDamaged)
	}
	return head, last, loaded, err
}
