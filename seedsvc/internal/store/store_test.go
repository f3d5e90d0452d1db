package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/postgres"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
	"github.com/cutcard/cutcard/seedsvc/internal/tree"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestBothStores(t *testing.T) {
	server := must.Get(pgtest.Start())
	defer server.Close()
	closedAtEnd := func(s store.Store) store.Store {
		t.Cleanup(func() { must.Do(s.Close()) })
		return s
	}
	onSQLite := func() store.Store { return closedAtEnd(must.Get(sqlite.Create(t.TempDir()))) }
	onPostgres := func() store.Store {
		_, url, err := server.NewSchema()
		return closedAtEnd(must.Get(postgres.Create(must.Get(url, err))))
	}
	for name, create := range map[string]func() store.Store{"SQLite": onSQLite, "PostgreSQL": onPostgres} {
		t.Run(name+" reads back what was written", func(t *testing.T) { readsBack(t, create()) })
		t.Run(name+" takes all of a batch or none", func(t *testing.T) { allOrNothing(t, create()) })
	}

	t.Run("SQLite uses pruned space again", func(t *testing.T) {
		dir := t.TempDir()
		s := closedAtEnd(must.Get(sqlite.Create(dir)))
		db := must.Get(sql.Open("sqlite3", filepath.Join(dir, "cutcard.db")))
		defer db.Close()
		usesSpaceAgain(t, s, func() (pages int) {
			must.Do(db.QueryRow("PRAGMA page_count").Scan(&pages))
			return pages
		})
	})
	t.Run("PostgreSQL uses pruned space again", func(t *testing.T) {
		schema, url, err := server.NewSchema()
		usesSpaceAgain(t, closedAtEnd(must.Get(postgres.Create(must.Get(url, err)))), func() int {
			must.Get(server.SQL("VACUUM " + schema + ".runs")) // as autovacuum does, within a minute
			return must.Get(strconv.Atoi(must.Get(server.SQL("SELECT pg_total_relation_size('" + schema + ".runs')"))))
		})
	})

	original := onSQLite()
	root := fill(original).Root()
	t.Run("a copy is whole", func(t *testing.T) {
		copied := onPostgres()
		must.Do(store.Copy(copied, original))
		loaded := must.Get(tree.Load(copied, must.Get(copied.Head()).Size))
		same(t, loaded.Root(), root)
		same(t, string(must.Get(loaded.Records(300, 301))[0]), "record 300")
		same(t, must.Get(copied.Head()), must.Get(original.Head()))
		same(t, must.Get(copied.List("", true, 9999)), must.Get(original.List("", true, 9999)))
		same(t, must.Get(copied.Pages(store.Page{}, 9999)), must.Get(original.Pages(store.Page{}, 9999)))
	})
	t.Run("a copy of a pruned store is whole", func(t *testing.T) {
		pruned, copied := onSQLite(), onPostgres()
		kept := must.Get(fill(pruned).Keep(300))
		head := must.Get(pruned.Head())
		must.Do(pruned.Append(store.Batch{
			Previous: head.Sealed, Head: head, Pruning: store.Pruning{Before: 1<<16 + 256, Keep: []store.Kept{kept}},
		}))
		must.Do(store.Copy(copied, pruned))
		loaded := must.Get(tree.Load(copied, head.Size))
		record, _, err := loaded.Kept(300)
		same(t, loaded.Root(), root)
		same(t, string(must.Get(record, err)), "record 300")
		same(t, must.Get(copied.First()), 1<<16+256)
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

// usesSpaceAgain writes a megabyte in each round, and prunes the one before.
func usesSpaceAgain(t *testing.T, s store.Store, size func() int) {
	var sizes []int
	batch := store.Batch{Records: slices.Repeat([][]byte{make([]byte, 256)}, 4096)}
	for round := range int64(12) {
		batch.Previous, batch.Head = batch.Head.Sealed, store.Head{Size: (round + 1) * 4096, Sealed: []byte{1}}
		batch.Pruning = store.Pruning{Before: round * 4096}
		batch.Tiles = []store.Tile{{N: round * 16, Hashes: []byte{1}}}
		must.Do(s.Append(batch))
		same(t, must.Get(s.First()), round*4096)
		sizes = append(sizes, size())
	}
	if sizes[11] > slices.Max(sizes[:3])*5/4 {
		t.Errorf("the store has grown: %d", sizes)
	}
}

type lossy struct {
	store.Store
	lose func(*store.Batch)
}

func (l lossy) Append(batch store.Batch) error {
	l.lose(&batch)
	return l.Store.Append(batch)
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
	grown, tiles := must.Get(tree.Load(s, 0)).Append(batch.Records)
	batch.Tiles = tiles
	return must.Get(grown, s.Append(batch))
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

func readsBack(t *testing.T, s store.Store) {
	must.Do(s.Append(first))
	same(t, must.Get(s.Head()), first.Head)
	same(t, must.Get(s.List("", false, 10)), first.Tables)
	same(t, must.Get(s.List("B", true, 10)), first.Tables[1:2])
	same(t, must.Get(s.TablesToChange([]string{"A", "a"})), first.Tables[1:2])
	same(t, must.Get(s.OldestOpen()), 5)
	same(t, must.Get(s.Pages(store.Page{Table: "a", N: 1 << 40}, 9)), first.Pages)

	must.Do(s.Append(second()))
	same(t, must.Get(s.Entries(1, 3)), [][]byte{[]byte("one"), []byte("two")})
	same(t, must.Get(s.Tile(1, 0)), []byte{1, 2})
	same(t, must.Get(s.Table("a")), second().Tables)
	same(t, must.Get(s.List("", true, 10)), first.Tables[:1])
	same(t, must.Get(s.OldestOpen()), 7)

	_, err := s.Entries(2, 4)
	if must.Get(s.Tile(0, 0)) != nil || must.Get(s.Pages(store.Page{Table: "b"}, 1)) != nil || len(must.Get(s.Table("b"))) != 0 || !errors.Is(err, store.ErrDamaged) {
		t.Error("it has what was never written: ", err)
	}
}

func allOrNothing(t *testing.T, s store.Store) {
	must.Do(s.Append(first))
	stale, fresh, clashing := second(), second(), second()
	stale.Previous, fresh.Previous, clashing.Pages = []byte{9}, nil, first.Pages
	for _, batch := range []store.Batch{stale, fresh, clashing} {
		if err := s.Append(batch); err == nil || errors.Is(err, store.ErrHeadMoved) != (batch.Pages == nil) {
			t.Errorf("after %v: %v", batch.Previous, err)
		}
		if _, err := s.Entries(2, 3); err == nil {
			t.Error("its record was stored")
		}
		same(t, must.Get(s.Head()), first.Head)
		same(t, must.Get(s.List("", false, 10)), first.Tables)
		same(t, must.Get(s.Tile(1, 0)), []byte{1})
		if lease, shared := s.(store.Lease); shared {
			must.Get(lease.Take())
		}
	}
	must.Do(s.Append(second()))
}
