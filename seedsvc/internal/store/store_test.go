package store_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/postgres"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestBothStores(t *testing.T) {
	server := must(pgtest.Start())
	defer server.Close()
	closedAtEnd := func(s store.Copyable) store.Copyable {
		t.Cleanup(func() { must(0, s.Close()) })
		return s
	}
	onSQLite := func() store.Copyable { return closedAtEnd(must(sqlite.Create(t.TempDir()))) }
	onPostgres := func() store.Copyable {
		_, url, err := server.NewSchema()
		return closedAtEnd(must(postgres.Create(must(url, err))))
	}
	for name, create := range map[string]func() store.Copyable{"SQLite": onSQLite, "PostgreSQL": onPostgres} {
		t.Run(name+" reads back what was written", func(t *testing.T) { readsBack(t, create()) })
		t.Run(name+" takes all of a batch or none", func(t *testing.T) { allOrNothing(t, create()) })
	}

	original := onSQLite()
	root := fill(original).Root()
	t.Run("a copy is whole", func(t *testing.T) {
		copied := onPostgres()
		must(0, store.Copy(copied, original))
		loaded := must(tree.Load(copied, must(copied.Head()).Size))
		same(t, loaded.Root(), root)
		same(t, string(must(loaded.Records(300, 301))[0]), "record 300")
		same(t, must(copied.Head()), must(original.Head()))
		same(t, must(copied.List("", true, 9999)), must(original.List("", true, 9999)))
		same(t, must(copied.Pages(store.Page{}, 9999)), must(original.Pages(store.Page{}, 9999)))
	})
	for what, lose := range map[string]func(*store.Batch){
		"records": func(b *store.Batch) { b.Tiles = nil },
		"tables":  func(b *store.Batch) { b.Tables = b.Tables[:len(b.Tables)/2] },
		"pages":   func(b *store.Batch) { b.Pages = b.Pages[:len(b.Pages)/2] },
	} {
		t.Run("a copy with other "+what+" holds no log", func(t *testing.T) {
			copied := onPostgres()
			err := store.Copy(lossy{copied, lose}, original)
			if _, headErr := copied.Head(); err == nil || !strings.Contains(err.Error(), what+" differ") || !errors.Is(headErr, store.ErrDamaged) {
				t.Error(err, headErr)
			}
		})
	}
}

type lossy struct {
	store.Copyable
	lose func(*store.Batch)
}

func (l lossy) Append(batch store.Batch) error {
	l.lose(&batch)
	return l.Copyable.Append(batch)
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %.300s, want %.300s", fmt.Sprint(got), fmt.Sprint(want))
	}
}

// fill writes three levels of tiles, and more rows than Copy takes at once.
func fill(s store.Store) *tree.Tree {
	batch := store.Batch{Head: store.Head{VKey: "key", Size: 1<<16 + 300, Sealed: []byte("head"), Checkpoint: "signed"}}
	for i := range batch.Head.Size {
		batch.Records = append(batch.Records, fmt.Append(nil, "record ", i))
	}
	for i := range 1500 {
		batch.Tables = append(batch.Tables, store.Table{Name: fmt.Sprint("t", i), OpenSince: int64(i % 3), Sealed: fmt.Append(nil, i)})
		batch.Pages = append(batch.Pages, store.Page{Table: fmt.Sprint("t", i%7), N: uint64(i / 7), Sealed: fmt.Append(nil, i)})
	}
	grown, tiles := must(tree.Load(s, 0)).Append(batch.Records)
	batch.Tiles = tiles
	return must(grown, s.Append(batch))
}

var first = store.Batch{
	Head:    store.Head{VKey: "key", Size: 2, Sealed: []byte{1, 0}, Checkpoint: "— signed\n"},
	Records: [][]byte{[]byte("zero"), []byte("one")},
	Tiles:   []store.Tile{{Level: 1, N: 0, Hashes: []byte{1}}},
	Tables:  []store.Table{{Name: "B", OpenSince: 7, Sealed: []byte{1}}, {Name: "a", OpenSince: 5, Sealed: []byte{2}}, {Name: "a-b", Sealed: []byte{3}}},
	Pages:   []store.Page{{Table: "a", N: 1 << 40, Sealed: []byte{4}}},
}

func second() store.Batch {
	return store.Batch{
		Previous: first.Head.Sealed, Head: store.Head{VKey: "key", Size: 3, Sealed: []byte{2}},
		Records: [][]byte{[]byte("two")},
		Tiles:   []store.Tile{{Level: 1, N: 0, Hashes: []byte{1, 2}}},
		Tables:  []store.Table{{Name: "a", Sealed: []byte{5}}},
	}
}

func readsBack(t *testing.T, s store.Copyable) {
	must(0, s.Append(first))
	same(t, must(s.Head()), first.Head)
	same(t, must(s.List("", false, 10)), first.Tables)
	same(t, must(s.List("B", true, 10)), first.Tables[1:2])
	same(t, must(s.TablesToChange([]string{"A", "a"})), first.Tables[1:2])
	same(t, must(s.OldestOpen()), 5)
	same(t, must(s.Page("a", 1<<40)), []byte{4})

	must(0, s.Append(second()))
	same(t, must(s.Entries(1, 3)), [][]byte{[]byte("one"), []byte("two")})
	same(t, must(s.Tile(1, 0)), []byte{1, 2})
	same(t, must(s.Table("a")), second().Tables)
	same(t, must(s.List("", true, 10)), first.Tables[:1])
	same(t, must(s.OldestOpen()), 7)

	_, err := s.Entries(2, 4)
	if must(s.Tile(0, 0)) != nil || must(s.Page("a", 0)) != nil || len(must(s.Table("b"))) != 0 || !errors.Is(err, store.ErrDamaged) {
		t.Error("it has what was never written: ", err)
	}
}

func allOrNothing(t *testing.T, s store.Copyable) {
	must(0, s.Append(first))
	stale, fresh, clashing := second(), second(), second()
	stale.Previous, fresh.Previous, clashing.Pages = []byte{9}, nil, first.Pages
	for _, batch := range []store.Batch{stale, fresh, clashing} {
		if err := s.Append(batch); err == nil || errors.Is(err, store.ErrHeadMoved) != (batch.Pages == nil) {
			t.Errorf("after %v: %v", batch.Previous, err)
		}
		if _, err := s.Entries(2, 3); err == nil {
			t.Error("its record was stored")
		}
		same(t, must(s.Head()), first.Head)
		same(t, must(s.List("", false, 10)), first.Tables)
		same(t, must(s.Tile(1, 0)), []byte{1})
		if lease, shared := s.(store.Lease); shared {
			must(lease.Take())
		}
	}
	must(0, s.Append(second()))
}
