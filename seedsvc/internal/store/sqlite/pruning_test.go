package sqlite

import (
	"slices"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestFreePagesCountAsFree(t *testing.T) {
	dir := t.TempDir()
	s := must.Get(Create(dir))
	head := store.Head{Size: 4096, Sealed: []byte{1}}
	must.Do(s.Append(store.Batch{Head: head, Records: slices.Repeat([][]byte{make([]byte, 256)}, 4096)}))
	if free := s.reusable.Load(); free != 0 {
		t.Errorf("%d bytes are free before any pruning", free)
	}
	must.Do(s.Append(store.Batch{Previous: head.Sealed, Head: head, Pruning: store.Pruning{Before: 4096}}))
	must.Do(s.Close())

	s = must.Get(Open(dir))
	defer s.Close()
	must.Do(s.Append(store.Batch{Previous: head.Sealed, Head: head})) // as every start does
	if free := s.reusable.Load(); free < 1<<20 || free > 2<<20 {
		t.Errorf("%d bytes are free after pruning a megabyte", free)
	}
	s.reusable.Store(1 << 60) // other programs change the disk's own figure
	if free := must.Get(s.Free()); free < 1<<60 {
		t.Errorf("Free leaves them out: %d", free)
	}
}

func TestAStoreOfFormat1HasKeptNothing(t *testing.T) {
	s := must.Get(Create(t.TempDir())) // its first batch would upgrade it
	defer s.Close()
	if kept, err := s.Kept(0, 1); kept != nil || err != nil {
		t.Error(kept, err)
	}
}
