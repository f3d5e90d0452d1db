package mirror

import (
	"errors"
	"fmt"
	"os"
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
		return errors.Join(tx.DeleteBucket(runsBucket),
			tx.Bucket(stateBucket).Put(progressKey, []byte(progress)))
	})
	if err := errors.Join(err, m.Close()); err != nil {
		t.Fatal(err)
	}
}

func reopen(t *testing.T, m *Mirror) *Mirror {
	m.Close()
	m = must.Get(Open(m.files, m.Shelves, m.trust, m.hold))
	t.Cleanup(func() { m.Close() })
	return m
}

func TestWhatAnOlderReleasePassedOverIsReadAgain(t *testing.T) {
	const size = chunkBundles*proof.TileWidth + 300
	s, log, m := openWith(t, size, Forever, commitRecord)
	s.shown.Store(size)
	head := must.Get(m.Follow(log))
	must.Do(m.Publish(head))
	must.Do(os.MkdirAll(m.files.Path("private/tile"), 0o700))
	must.Do(os.Rename(m.files.Path("public/tile/entries"), m.files.Path("private/tile/entries")))
	rewrite(t, m, fmt.Sprintf(`{"version":1,"head":%q,"copied":%d,"released":0}`, head.Signed, size))

	// Each start reads one chunk, and the next goes on from there.
	for _, known := range []int64{chunkBundles * proof.TileWidth, size} {
		m = reopen(t, m)
		if _, err := m.Hand("t", uint64(known), nil); !errors.Is(err, ErrNotPublished) {
			t.Fatalf("before it was read, hand %d gave %v", known, err)
		}
		if err := m.Reread(); err != nil || m.state.Load().Known != known {
			t.Fatalf("want %d entries known, got %+v, %v", known, m.state.Load().progress, err)
		}
		must.Get(m.Hand("t", uint64(known), nil))
	}
	must.Get(m.Public.Read("tile/entries/000"))
	must.Get(m.Public.Read("tile/entries/129.p/44"))
}

func TestAnOlderIndexAnswersBeforeItIsReadAgain(t *testing.T) {
	s, log, m := openWith(t, 300, Hold{}, commitRecord)
	s.shown.Store(300)
	head := catchUp(t, m, log)
	must.Do(m.index.db.Update(func(tx *bbolt.Tx) error {
		return tx.Bucket(rowsBucket).Put([]byte("t\x00\x00\x00\x00\x00\x00\x00\x00\x07"), append(encode(7), make([]byte, 16)...))
	}))
	rewrite(t, m, fmt.Sprintf(`{"version":1,"head":%q,"copied":300,"released":300}`, head.Signed))
	m = reopen(t, m)
	for range 2 {
		if file := must.Get(m.Hand("t", 7, nil)).(proof.HandFile); file.Commit.Record != string(commitRecord(6)) {
			t.Errorf("got %+v", file)
		}
		must.Do(m.Reread())
	}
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
	_, err := Open(m.files, m.Shelves, m.trust, m.hold)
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
		_, err := Open(m.files, m.Shelves, m.trust, m.hold)
		if !errors.Is(err, proof.ErrNewerVersion) || !strings.Contains(err.Error(), "format 99") {
			t.Errorf("got %v", err)
		}
	}
}
