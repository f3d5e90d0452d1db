package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A writer appends batches of one table's row.
type writer struct {
	*Store
	dir  string
	head []byte
	n    int
}

func newWriter(t *testing.T) *writer {
	dir := filepath.Join(t.TempDir(), "data")
	w := &writer{Store: must.Get(Create(dir)), dir: dir}
	t.Cleanup(func() { must.Do(w.Close()) })
	must.Do(w.add(1))
	return w
}

func (w *writer) add(bytes int) error {
	w.n++
	next := store.Head{Sealed: fmt.Append(nil, w.n)}
	row := store.Table{Name: fmt.Sprint("t", w.n), Sealed: make([]byte, bytes)}
	err := w.Append(store.Batch{Previous: w.head, Head: next, Tables: []store.Table{row}})
	if err == nil {
		w.head = next.Sealed
	}
	return err
}

func (w *writer) reopen() {
	must.Do(w.Close())
	w.Store = must.Get(Open(w.dir))
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until ", what)
		}
	}
}

func TestNoBatchGoesIntoAFileThatHasLeftItsPath(t *testing.T) {
	replace := func(path string) error {
		must.Do(os.WriteFile(path+".new", must.Get(os.ReadFile(path)), 0o600))
		return os.Rename(path+".new", path)
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		for _, harm := range []func(string) error{os.Remove, replace} {
			w := newWriter(t)
			must.Do(harm(w.path + suffix))
			err := w.add(1)
			_, errHead := w.Head()
			_, errFree := w.Free()
			for _, err := range []error{err, errHead, errFree} {
				if err == nil || !strings.Contains(err.Error(), "cutcard.db"+suffix+" was deleted or replaced") {
					t.Errorf("%q: %v", suffix, err)
				}
			}
		}
	}
}

func TestADeletionDuringAWriteFailsIt(t *testing.T) {
	w := newWriter(t)
	if err := w.write(func() error { return os.RemoveAll(w.dir) }); err == nil {
		t.Error("it succeeded")
	}
}

func TestAnOlderCopyWrittenOverTheDatabaseIsNoticed(t *testing.T) {
	w := newWriter(t)
	w.reopen()
	older := must.Get(os.ReadFile(w.path))
	must.Do(w.add(1 << 20))
	w.reopen()
	must.Do(os.WriteFile(w.path, older, 0o600))
	for range 2 {
		if err := w.add(1); err == nil || !strings.Contains(err.Error(), "changed by another program") {
			t.Error(err)
		}
	}
}

func TestNoBatchFollowsAnEmptiedWriteAheadLog(t *testing.T) {
	w := newWriter(t)
	must.Do(w.add(maxIdleWAL / 2))
	must.Do(os.Truncate(w.path+"-wal", 0))
	for range 2 {
		if err := w.add(1); err == nil || !strings.Contains(err.Error(), "-wal was changed by another program") {
			t.Error(err)
		}
	}
}

func TestItsOwnWriteDuringAMoveIsNotTakenForAnothers(t *testing.T) {
	w := newWriter(t)
	w.files.stop() // the folder is back before the next look
	err := w.write(func() error {
		must.Do(os.Chtimes(w.path, time.Time{}, time.Unix(1, 0))) // a checkpoint moves it too
		return os.Rename(w.dir, w.dir+".away")
	})
	if must.Do(os.Rename(w.dir+".away", w.dir)); err == nil {
		t.Error("the write succeeded")
	}
	if err := w.add(1); err != nil {
		t.Error(err)
	}
}

func TestAFolderThatIsMovedBackGoesOn(t *testing.T) {
	w := newWriter(t)
	must.Do(os.Rename(w.dir, w.dir+".away"))
	w.tend()
	if _, err := w.Free(); err == nil {
		t.Fatal("an idle store did not notice")
	}
	must.Do(os.Rename(w.dir+".away", w.dir))
	must.Do(w.add(1))
	if w.reopen(); string(must.Get(w.Head()).Sealed) != "2" {
		t.Error("a batch is lost")
	}
}

func TestTheWriteAheadLogShrinksOnceItsReaderHasGone(t *testing.T) {
	w := newWriter(t)
	reader := must.Get(w.readers.BeginTx(context.Background(), &sql.TxOptions{ReadOnly: true}))
	must.Do(reader.QueryRow("SELECT size FROM head").Scan(new(int)))
	for range 3 {
		must.Do(w.add(maxBusyWAL / 2))
	}
	if w.tend(); fileSize(w.path+"-wal") <= maxBusyWAL {
		t.Fatal("the reader did not hold it up")
	}
	must.Do(reader.Rollback())
	eventually(t, "it is empty", func() bool { return fileSize(w.path+"-wal") == 0 })
	must.Do(w.add(2 * maxIdleWAL))
	eventually(t, "an idle one is empty too", func() bool { return fileSize(w.path+"-wal") == 0 })
	must.Do(w.add(1))
}

func TestAStartEndsABackup(t *testing.T) {
	w := newWriter(t)
	must.Do(w.Close())
	backup := must.Get(OpenToRead(w.dir))
	defer backup.Close()
	must.Do(os.Chtimes(w.dir, time.Time{}, time.Unix(1, 0)))
	inTheWay := must.Get(backup.whenInTheWay(0))
	must.Do(inTheWay())
	w.Store = must.Get(Open(w.dir))
	if err := inTheWay(); err == nil || !strings.Contains(err.Error(), "a daemon is starting") {
		t.Error(err)
	}
}
