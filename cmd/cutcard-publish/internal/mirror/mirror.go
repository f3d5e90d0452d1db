// Package mirror keeps the publisher's checked copy of the log.
//
// Hash tiles go straight to the public half of the folder. Entry bundles go to
// the private half, and get a public name once they hold nothing back. Files are
// durable before the index counts them, and the index before a checkpoint is
// published, so after a crash the work since the last count is simply done again.
package mirror

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	checkpointPath = folder.Public + "checkpoint"
	indexPath      = folder.Private + "index.db"
	forkPath       = folder.Private + "fork.json"
)

// A Mirror is a copy of one log. One goroutine calls Mend, Follow, Reread,
// Release and Publish; any may call the rest.
type Mirror struct {
	// Damage is why Open had to start a new index, if it had to.
	Damage error

	files *folder.Folder
	index *index
	trust *proof.Trust
	hold  Hold

	state     atomic.Pointer[state]
	published atomic.Pointer[logsource.Head]
	noted     sighting // the last of this run
	surveyed  bool     // Mend has looked at every file
}

type state struct {
	progress
	head logsource.Head // progress.Head, opened
	read int64          // no entry before this one needs reading again in this run
}

// Open opens or starts the copy in files, and locks it.
func Open(files *folder.Folder, trust *proof.Trust, hold Hold) (*Mirror, error) {
	var damage error
	index, stored, err := openIndex(files.Path(indexPath))
	if errors.Is(err, errDamaged) {
		damage = err
		index, stored, err = openIndex(files.Path(indexPath))
	}
	if err != nil {
		return nil, err
	}
	m := &Mirror{Damage: damage, files: files, index: index, trust: trust, hold: hold}
	if err := m.resume(stored); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Mirror) resume(stored progress) error {
	signed, err := m.files.Read(checkpointPath)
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

// Published returns the public checkpoint. Its size is 0 if there is none yet.
func (m *Mirror) Published() logsource.Head { return *m.published.Load() }

// Forked reports whether evidence of a fork is on disk.
func (m *Mirror) Forked() bool {
	forked, _ := m.files.Has(forkPath) // a folder that cannot be read shows as lag
	return forked
}

// Follow copies the log up to its latest checkpoint, which it returns.
func (m *Mirror) Follow(log *logsource.Log) (logsource.Head, error) {
	head, err := log.Head(m.trust)
	if err == nil {
		err = m.extends(log, head)
	}
	for err == nil && m.state.Load().Copied < head.Size {
		err = m.copyChunk(log, head)
	}
	return head, err
}

func (m *Mirror) extends(log *logsource.Log, head logsource.Head) error {
	last, read := m.state.Load().head, log.Read
	if last.Origin != "" && head.Origin != last.Origin {
		return fmt.Errorf("the appliance serves the log %s, and the state folder holds %s; give each log its own",
			head.Origin, last.Origin)
	}
	if head.Size < last.Size {
		read = m.readPublic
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
	if there, _ := m.files.Has(checkpointPath); there && head.Signed == m.Published().Signed {
		return nil
	}
	if err := m.files.Put(checkpointPath, []byte(head.Signed)); err != nil {
		return err
	}
	m.published.Store(&head)
	return nil
}

// ProveTree proves that head, which Follow returned, extends its first old entries.
func (m *Mirror) ProveTree(head logsource.Head, old int64) (tlog.TreeProof, error) {
	if old == 0 {
		return nil, nil
	}
	return tlog.ProveTree(head.Size, old, logsource.NewTree(m.readPublic, head.Size))
}

func (m *Mirror) readPublic(path string) ([]byte, error)  { return m.files.Read(folder.Public + path) }
func (m *Mirror) readPrivate(path string) ([]byte, error) { return m.files.Read(folder.Private + path) }

// bundle returns the records in bundle n of the copy, as a log of that size has it.
func (m *Mirror) bundle(n, size int64) ([][]byte, error) {
	tile := logsource.TileAt(proof.BundleLevel, n, size)
	bundle, err := proof.TileReader(m.readPrivate).Tile(tile)
	if err != nil {
		return nil, err
	}
	entries, err := proof.SplitBundle(bundle)
	if err != nil || len(entries) < tile.W {
		return nil, fmt.Errorf("the copy of %s is damaged; "+
			"stop the publisher and remove private/index.db to copy the log again", proof.TilePath(tile))
	}
	return entries[:tile.W], nil
}
