package mark

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// versions returns the file's bytes as the size goes 1, 2, 3.
func versions(t testing.TB) (all [][]byte) {
	path := filepath.Join(t.TempDir(), "mark")
	f, err := Create(path, Mark{})
	check(t, err)
	defer f.Close()
	for size := range int64(3) {
		check(t, f.Set(Mark{Size: size + 1}))
		data, err := os.ReadFile(path)
		check(t, err)
		all = append(all, data)
	}
	return all
}

func TestATornWriteLeavesTheOldMarkOrTheNew(t *testing.T) {
	all := versions(t)
	for i := 1; i < len(all); i++ {
		for written := 0; written <= 2*slotSize; written += 7 {
			got, err := readLatest(bytes.NewReader(append(bytes.Clone(all[i][:written]), all[i-1][written:]...)))
			if err != nil || got.Size != int64(i) && got.Size != int64(i+1) {
				t.Fatalf("torn at %d: size %d, %v", written, got.Size, err)
			}
		}
	}
}

func TestMissingDamagedOrInUse(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mark")
	if _, err := Open(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing: %v", err)
	}
	f, err := Create(path, Mark{Size: 9})
	check(t, err)
	if _, err := Open(path); err == nil {
		t.Error("opened twice")
	}
	check(t, f.Close())
	if _, err := Create(path, Mark{}); !errors.Is(err, fs.ErrExist) {
		t.Errorf("created twice: %v", err)
	}
	for _, damaged := range [][]byte{nil, make([]byte, 2*slotSize), versions(t)[2][:slotSize]} {
		check(t, os.WriteFile(path, damaged, 0o600))
		if _, err := Open(path); err == nil || errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%d damaged bytes: %v", len(damaged), err)
		}
	}
}

func FuzzMark(f *testing.F) {
	f.Add(versions(f)[2])
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := readLatest(bytes.NewReader(data)); err == nil && !bytes.Contains(data, got.encode()) {
			t.Errorf("read %+v, which is not there", got)
		}
	})
}

func TestASetIntoAFileThatHasLeftItsPathFails(t *testing.T) {
	other := func(m Mark) func(string) error {
		return func(path string) error {
			f, err := Create(path+".other", m)
			check(t, err)
			return errors.Join(f.Close(), os.Rename(path+".other", path))
		}
	}
	for name, c := range map[string]struct {
		harm  func(path string) error
		mends bool
	}{
		"deleted":        {os.Remove, true},
		"an earlier one": {other(Mark{Size: 1}), true},
		"a later one":    {other(Mark{Size: 9}), false},
		"a fork":         {other(Mark{Size: 3, Root: [32]byte{1}}), false},
		"another log's":  {other(Mark{Log: [32]byte{1}}), false},
		"handed over":    {other(Mark{HandedOver: true}), false},
	} {
		path := filepath.Join(t.TempDir(), "mark")
		f, err := Create(path, Mark{Size: 2})
		check(t, err)
		check(t, c.harm(path))
		for _, mended := range []bool{false, c.mends} {
			if err := f.Set(Mark{Size: 3}); (err == nil) != mended {
				t.Errorf("%s: %v", name, err)
			}
		}
		check(t, f.Close())
		f, err = Open(path)
		check(t, err)
		if (f.Get() == Mark{Size: 3}) != c.mends {
			t.Errorf("%s: the next start finds %+v", name, f.Get())
		}
		check(t, f.Close())
	}
}

func TestAMarkThatWasEmptiedIsWholeAfterOneSet(t *testing.T) {
	path := filepath.Join(t.TempDir(), "mark")
	f, err := Create(path, Mark{})
	check(t, err)
	defer f.Close()
	for size := range int64(3) {
		check(t, os.Truncate(path, 0))
		check(t, f.Set(Mark{Size: size}))
		data, err := os.ReadFile(path)
		check(t, err)
		if got, err := readLatest(bytes.NewReader(data)); err != nil || got.Size != size {
			t.Error(got.Size, err)
		}
	}
}
