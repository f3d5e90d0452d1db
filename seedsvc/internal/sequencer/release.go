package sequencer

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// persist is the one way to a release: sync the store, sync the mark, release.
//
// A crash before the store's sync loses the batch, of which nobody has heard. A
// crash after it leaves a store that extends its mark, which the next start
// syncs, marks and signs. The signature is made meanwhile, and dropped unseen if
// a write fails.
//
// After any error, what is in memory may not be what is in the store. Nothing
// more is sequenced until recover has read the store again.
func (s *Sequencer) persist(b *batch) error {
	grown, tiles := s.tree.Append(b.records)
	b.summary.Size, b.summary.Root = grown.Size(), grown.Root()
	s.tenure.attempted = b.summary.Root
	checkpoint := proof.Checkpoint{Origin: s.cfg.Origin, Size: b.summary.Size, Root: b.summary.Root}
	var signed string
	signing := make(chan error, 1)
	go func() {
		var err error
		signed, err = s.sign(checkpoint)
		signing <- err
	}()

	stored, part, err := s.write(b, tiles, checkpoint)
	if signErr := <-signing; err == nil {
		part, err = partHSM, signErr
	}
	if err != nil {
		return s.failed(part, err)
	}

	s.summary, s.stored, s.tree = b.summary, stored, grown
	s.unlogged = s.unlogged[b.loggedChanges:]
	s.release(&View{
		mode: dealing, Checkpoint: signed, tree: grown, summary: b.summary, loads: s.loads, since: s.tenure.since,
	})
	b.count()
	return nil
}

// write syncs the batch to the store, and then the mark. It names the part that failed.
func (s *Sequencer) write(b *batch, tiles []store.Tile, c proof.Checkpoint) (store.Head, string, error) {
	seconds := s.cfg.Metrics.SyncSeconds.WithLabelValues
	sealed, err := b.seal(tiles)
	if err == nil {
		err = timed(seconds(partStore), func() error { return s.cfg.Store.Append(sealed) })
	}
	if err != nil {
		return store.Head{}, partStore, err
	}
	return sealed.Head, partMark, timed(seconds(partMark), func() error { return s.cfg.Mark.Set(s.markAt(c)) })
}

func (s *Sequencer) sign(checkpoint proof.Checkpoint) (signed string, err error) {
	err = timed(s.cfg.Metrics.SignSeconds, func() error {
		text, err := note.Sign(&note.Note{Text: checkpoint.Text()}, s.key)
		signed = string(text)
		return err
	})
	return signed, err
}

func (s *Sequencer) markAt(c proof.Checkpoint) mark.Mark {
	return mark.Mark{Log: mark.LogID(s.key.vkey), Size: c.Size, Root: c.Root}
}

// release makes a view the one that readers get, and wakes those who wait for it.
func (s *Sequencer) release(view *View) {
	view.replaced = make(chan struct{})
	if old := s.released.Swap(view); old != nil {
		close(old.replaced)
	}
}

func timed(seconds prometheus.Observer, work func() error) error {
	began := time.Now()
	defer func() { seconds.Observe(time.Since(began).Seconds()) }()
	return work()
}

// A logKey is the token as a note.Signer.
type logKey struct {
	note.Verifier
	vkey  string
	token crypto.Signer
}

func newLogKey(origin string, token crypto.Signer) (logKey, error) {
	public, ok := token.Public().(ed25519.PublicKey)
	if !ok {
		return logKey{}, errors.New("the token's key is not an Ed25519 key")
	}
	if err := proof.CheckOrigin(origin); err != nil {
		return logKey{}, err
	}
	vkey, err := note.NewEd25519VerifierKey(origin, public)
	if err != nil {
		return logKey{}, err
	}
	verifier, err := note.NewVerifier(vkey)
	return logKey{verifier, vkey, token}, err
}

func (k logKey) Sign(text []byte) ([]byte, error) { return k.token.Sign(nil, text, crypto.Hash(0)) }
