package mirror

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func commitRecord(i int64) []byte {
	return fmt.Appendf(nil, "cutcard/v1 commit\ntime 2026-01-01T00:00:00.000Z\ntable t\nhand %d\ndeck standard 1\n"+
		"layout holdem\nseed-hash %064x\nprev-hash %064x\n", i+1, i+1, i)
}

// rewrite closes m, and leaves an index with no hands and the given progress.
func rewrite(t *testing.T, m *Mirror, progress string) {
	err := m.index.db.Update(func(tx *bbolt.Tx) error {
		return errors.Join(tx.DeleteBucket(handsBucket), createBuckets(tx, handsBucket),
			tx.Bucket(stateBucket).Put(progressKey, []byte(progress)))
	})
	if err := errors.Join(err, m.Close()); err != nil {
		t.Fatal(err)
	}
}

func reopen(t *testing.T, m *Mirror) *Mirror {
	m.Close()
	m = must.Get(Open(m.files, m.trust, m.hold))
	t.Cleanup(func() { m.Close() })
	return m
}

func TestWhatAnOlderReleasePassedOverIsReadAgain(t *testing.T) {
	const size = chunkBundles*proof.TileWidth + 300
	s, log, m := openWith(t, size, Forever, commitRecord)
	s.shown.Store(size)
	head := must.Get(m.Follow(log))
	batch := m.files.Batch()
	batch.Discard(folder.Public + "tile/entries")
	if err := errors.Join(m.Publish(head), batch.Sync()); err != nil {
		t.Fatal(err)
	}
	rewrite(t, m, fmt.Sprintf(`{"version":1,"head":%q,"copied":%d,"released":0}`, head.Signed, size))

	// Each start reads one chunk, and the next goes on from there.
	for _, known := range []int64{chunkBundles * proof.TileWidth, size} {
		m = reopen(t, m)
		if _, err := m.Hand("t", uint64(known), nil); !errors.Is(err, ErrNoHand) {
			t.Fatalf("before it was read, hand %d gave %v", known, err)
		}
		if err := m.Reread(); err != nil || m.state.Load().Known != known {
			t.Fatalf("want %d entries known, got %+v, %v", known, m.state.Load().progress, err)
		}
		must.Get(m.Hand("t", uint64(known), nil))
	}
	must.Get(m.readPublic("tile/entries/000"))
	must.Get(m.readPublic("tile/entries/129.p/44"))
}

func TestAnUnknownRecordIsLeftForALaterRelease(t *testing.T) {
	s, log, m := openWith(t, 600, Forever, func(i int64) []byte {
		if i == 300 {
			return futureRecord(i)
		}
		return commitRecord(i)
	})
	s.shown.Store(600)
	must.Get(m.Follow(log))
	m = reopen(t, m)
	if err := m.Reread(); err != nil || m.state.Load().Known != 300 || m.state.Load().read != 600 {
		t.Errorf("got %+v, %v", m.state.Load(), err)
	}
	if must.Get(m.files.Has(folder.Public + "tile/entries/001")) {
		t.Error("its bundle was released")
	}
}

func TestAnUpgradeThatStopsHalfwayChangesNothing(t *testing.T) {
	_, _, m := open(t, 1, Hold{})
	const old = `{"version":1,"head":"","copied":0,"released":0}`
	rewrite(t, m, old)
	present, cut := upgrades, errors.New("cut off")
	upgrades = append(upgrades[:len(upgrades):len(upgrades)], func(*bbolt.Tx, *progress) error { return cut })
	_, err := Open(m.files, m.trust, m.hold)
	upgrades = present

	db := must.Get(bbolt.Open(m.files.Path(folder.Private+"index.db"), 0, nil))
	defer db.Close()
	tx := must.Get(db.Begin(false))
	defer func() { _ = tx.Rollback() }()
	if left := string(tx.Bucket(stateBucket).Get(progressKey)); !errors.Is(err, cut) || left != old {
		t.Errorf("it gave %v, and left %s", err, left)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	_, _, m := open(t, 1, Hold{})
	rewrite(t, m, `{"version":99,"head":{"of":"another shape"}}`)
	for range 2 { // a refusal leaves it as it was
		_, err := Open(m.files, m.trust, m.hold)
		if !errors.Is(err, proof.ErrNewerVersion) || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("got %v", err)
		}
	}
}
