package sequencer

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ErrRollback marks a store that lacks records which were already released.
var ErrRollback = errors.New("rollback")

const afterRollback = "it would reopen hands whose seeds may be public, so it must not sign again. " +
	"Put the current store back; or, if that is lost, save this one with `cutcardd export` and start a new log"

// Create begins a log in an empty store, with an init event. It returns the
// log's vkey.
func Create(cfg Config, fields []proof.Field) (string, error) {
	s, err := newSequencer(cfg)
	if err != nil {
		return "", err
	}
	if s.tree, err = tree.Load(cfg.Store, 0); err != nil {
		return "", err
	}
	s.stored.VKey, s.summary.OpenHands = s.key.vkey, map[string]int{}
	s.clock = clock.New(cfg.Clock, cfg.MaxClockLeap, s.summary.Time, false)
	b := s.newBatch()
	if err := b.event("init", fields...); err != nil {
		return "", err
	}
	if err := s.persist(b); err != nil {
		return "", err
	}
	return s.key.vkey, s.persist(s.newBatch()) // stores the checkpoint
}

// load makes the store's state the sequencer's, if all of it can be believed.
func (s *Sequencer) load() error {
	stored, head, loaded, err := s.readHead()
	if err != nil {
		return err
	}
	if err := s.checkRows(&head); err != nil {
		return err
	}
	if head.Root != s.summary.Root && head.Root != s.tenure.attempted { // another process has written
		s.tenure.since = 0
	}
	s.tenure.quoted = min(s.tenure.quoted, head.Size) // the latest may have been lost
	s.summary, s.stored, s.tree = head, stored, loaded
	s.loads++
	return nil
}

// readHead reads the head and the tree's edge, and believes them only if they are
// sealed under the token's key and extend all that is known to be released.
func (s *Sequencer) readHead() (stored store.Head, head state.Summary, loaded *tree.Tree, err error) {
	if stored, err = s.cfg.Store.Head(); err != nil {
		return stored, head, nil, err
	}
	if stored.VKey != s.key.vkey {
		return stored, head, nil, fmt.Errorf(
			"the store is pinned to the key %q, but the configured origin and token give %q", stored.VKey, s.key.vkey)
	}
	if head, err = s.sealer.OpenSummary(stored.Sealed); err != nil {
		return stored, head, nil, err
	}
	if loaded, err = tree.Load(s.cfg.Store, head.Size); err != nil {
		return stored, head, nil, err
	}
	if stored.Size != head.Size || loaded.Root() != head.Root {
		return stored, head, nil, fmt.Errorf("%w: its latest records do not hash to its head", store.ErrDamaged)
	}
	return stored, head, loaded, s.checkHistory(loaded, head.Pruned)
}

func (s *Sequencer) checkHistory(loaded *tree.Tree, pruned int64) error {
	marked := s.cfg.Mark.Get()
	if err := CheckMark(loaded, marked, s.key.vkey); err != nil {
		return err
	}
	for _, signed := range s.cfg.Seen {
		seen, err := OpenOwn(s.key.vkey, signed)
		if err != nil {
			return fmt.Errorf("check store.checkpoints and --checkpoint: %w", err)
		}
		if seen.Size < pruned { // the store is far ahead of it, and has no hashes left to compare
			s.outgrown.Do(func() {
				s.cfg.Logger.Warn("a checkpoint in store.checkpoints is older than the pruned log, and guards nothing",
					"size", seen.Size, "pruned", pruned)
			})
			continue
		}
		if err := Extends(loaded, s.markAt(seen), "a signed checkpoint"); errors.Is(err, ErrRollback) {
			// The mark remembers, so that hiding the checkpoint does not let this store start.
			// It never moves back: after a fork below it, it then matches no store at all.
			seen.Size = max(seen.Size, marked.Size)
			return errors.Join(err, s.cfg.Mark.Set(s.markAt(seen)))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// CheckMark reports whether the box with this mark may go on from the tree.
func CheckMark(t *tree.Tree, marked mark.Mark, vkey string) error {
	if marked.Log != mark.LogID(vkey) {
		return errors.New("the mark is another log's; each log needs a mark file of its own")
	}
	if marked.HandedOver {
		return errors.New("this box handed the log over to another; only `cutcardd join` takes it back")
	}
	return Extends(t, marked, "its mark")
}

// Extends reports whether the tree holds all that a mark does.
func Extends(t *tree.Tree, known mark.Mark, source string) error {
	holds, err := t.Holds(known.Size, known.Root)
	switch {
	case errors.Is(err, tree.ErrPruned):
		return fmt.Errorf("the store cannot be compared with %s, which has %d records: %w; "+
			"a box that was away for so long must run `cutcardd join` again", source, known.Size, err)
	case err != nil || holds:
		return err
	case t.Size() < known.Size:
		return fmt.Errorf("%w: the store has %d records, but %s has %d: %s",
			ErrRollback, t.Size(), source, known.Size, afterRollback)
	}
	return fmt.Errorf("%w: the store has %d records, but they are not the history of %s, which has %d: %s",
		ErrRollback, t.Size(), source, known.Size, afterRollback)
}

// OpenOwn checks that a checkpoint was signed by the log with this vkey.
func OpenOwn(vkey, signed string) (proof.Checkpoint, error) {
	trust, err := proof.ParseTrust([]byte("log " + vkey + "\nquorum none\n"))
	if err != nil {
		return proof.Checkpoint{}, err
	}
	checkpoint, _, err := trust.OpenCheckpoint(signed)
	if err != nil {
		return proof.Checkpoint{}, fmt.Errorf("the checkpoint is not one of this log's: %w", err)
	}
	return checkpoint, nil
}
