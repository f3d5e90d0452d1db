// Package mirror keeps the publisher's checked copy of the log.
//
// Hash tiles go straight to the public shelf, and so do entry bundles that hold nothing
// back. The others wait on the held shelf. Files are durable before the index counts
// them, and the index before a checkpoint is published, so after a crash the work
// since the last count is simply done again.
package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	indexPath = folder.Private + "index.db"
	forkPath  = folder.Private + "fork.json"
)

// A Source is the log that a mirror copies.
type Source interface {
	Head(*proof.Trust) (logsource.Head, error)
	Read(path string) ([]byte, error)
}

// A Mirror is a copy of one log. One goroutine calls Mend, Follow, Reread,
// Release and Publish; any may call the rest.
type Mirror struct {
	// Damage is why Open had to start a new index, if it had to.
	Damage error
	Shelves

	files *folder.Folder
	index *index
	trust *proof.Trust
	hold  Hold

	state     atomic.Pointer[state]
	published atomic.Pointer[logsource.Head]
	noted     sighting // the last of this run
	stoppedAt int64    // the entry at which Release last found its bundle held
	surveyed  bool     // Mend has looked at every file
	endsSeen  time.Time
	shelved   string // the checkpoint on the public shelf, if that is known
}

type state struct {
	progress
	head logsource.Head // progress.Head, opened
	read int64          // no entry before this one needs reading again in this run
}

// Open opens or starts the copy in files, and locks it.
func Open(files *folder.Folder, shelves Shelves, trust *proof.Trust, hold Hold) (*Mirror, error) {
	var damage error
	index, stored, err := openIndex(files.Path(indexPath))
	if errors.Is(err, errDamaged) {
		damage = err
		index, stored, err = openIndex(files.Path(indexPath))
	}
	if err != nil {
		return nil, err
	}
	m := &Mirror{Damage: damage, Shelves: shelves, files: files, index: index, trust: trust, hold: hold}
	// A disk is surveyed at each start, and buckets only once.
	m.stoppedAt, m.surveyed = noEntry, stored.Buckets != "" && stored.Buckets == m.buckets()
	if err := m.resume(stored); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Mirror) resume(stored progress) error {
	signed, err := m.Public.Read(shelf.Checkpoint)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var published, head logsource.Head
	for opened, signed := range map[*logsource.Head]string{&published: string(signed), &head: stored.Head} {
		if *opened, err = logsource.OpenHead(m.trust, signed); err != nil && signed != "" {
			return fmt.Errorf("the state folder belongs to a log that the trust file does not accept; "+
				"give each log its own: %w", err)
		}
	}
	if head.Origin != "" && published.Origin != "" && head.Origin != published.Origin {
		return fmt.Errorf("the index is of the log %s, and the public checkpoint of %s; "+
			"give each log its own state folder, and its own prefix in a bucket", head.Origin, published.Origin)
	}
	if head.Size < published.Size { // the index was lost, but the world remembers
		head, stored.Head = published, published.Signed
	}
	m.state.Store(&state{stored, head, stored.Known})
	m.published.Store(&published)
	return m.files.Sweep()
}

// Close unlocks the copy.
func (m *Mirror) Close() error { return m.index.close() }

// Sizes counts the entries that the appliance has shown, those copied, and those before the first held one.
type Sizes struct{ Shown, Copied, Released int64 }

// Sizes tells how far the copy has come.
func (m *Mirror) Sizes() Sizes {
	s := m.state.Load()
	return Sizes{s.head.Size, s.Copied, s.Released}
}

// Origin names the log. It is empty until the first entries are copied.
func (m *Mirror) Origin() string { return m.state.Load().head.Origin }

// Published returns the public checkpoint. Its size is 0 if there is none yet.
func (m *Mirror) Published() logsource.Head { return *m.published.Load() }

// Forked reports whether evidence of a fork is on disk.
func (m *Mirror) Forked() bool {
	forked, _ := m.files.Has(forkPath) // a folder that cannot be read shows as lag
	return forked
}

// Follow copies the log up to its latest checkpoint, which it returns.
func (m *Mirror) Follow(log Source) (logsource.Head, error) {
	head, err := log.Head(m.trust)
	if err == nil {
		err = m.extends(log, head)
	}
	for err == nil && m.state.Load().Copied < head.Size {
		err = m.copyChunk(log, head)
	}
	return head, err
}

func (m *Mirror) extends(log Source, head logsource.Head) error {
	last, read := m.state.Load().head, log.Read
	if last.Origin != "" && head.Origin != last.Origin {
		return fmt.Errorf("the appliance serves the log %s, and the state folder holds %s; give each log its own",
			head.Origin, last.Origin)
	}
	if head.Size < last.Size {
		read = m.Public.Read
	}
	err := logsource.Consistent(read, last, head)
	if fork, forked := errors.AsType[*logsource.Fork](err); forked {
		return fmt.Errorf("%w; the evidence is in %s", errors.Join(fork, m.keep(fork)), m.files.Path(forkPath))
	}
	if head.Size < last.Size {
		return fmt.Errorf("the appliance has gone back from %d entries to %d; "+
			"stop it before it deals on a second history", last.Size, head.Size)
	}
	return err
}

// keep saves the first evidence, which later checkpoints must not replace.
func (m *Mirror) keep(fork *logsource.Fork) error {
	if m.Forked() {
		return nil
	}
	evidence, err := fork.File()
	if err != nil {
		return err
	}
	return m.files.Put(forkPath, evidence)
}

// Publish makes public the checkpoint that Follow last returned, with its cosignatures.
func (m *Mirror) Publish(head logsource.Head) error {
	if s := m.state.Load(); !head.Witnessed || head.Checkpoint != s.head.Checkpoint || s.Copied != head.Size {
		return errors.New("only a checkpoint that is copied and witnessed can be published")
	}
	if missing, err := m.missingEnd(m.state.Load()); missing != "" || err != nil {
		return cmp.Or(err, fmt.Errorf("%s has gone, so the checkpoint waits until it is copied again", missing))
	}
	if head.Signed == m.shelved {
		return nil
	}
	if err := cmp.Or(m.Public.Write(shelf.Checkpoint, []byte(head.Signed)), m.Public.Sync()); err != nil {
		return err
	}
	m.shelved = head.Signed
	m.published.Store(&head)
	return nil
}

// ProveTree proves that head, which Follow returned, extends its first old entries.
func (m *Mirror) ProveTree(head logsource.Head, old int64) (tlog.TreeProof, error) {
	if old == 0 {
		return nil, nil
	}
	return tlog.ProveTree(head.Size, old, logsource.NewTree(m.Public.Read, head.Size))
}
