// Package folder writes the publisher's files so that a reader, or a restart
// after a power cut, finds each one whole or not at all.
package folder

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

// The two halves of a state folder. Paths in this package begin with one.
const (
	Public  = "public/"  // what any web server may serve
	Private = "private/" // holds reveals that are not yet released

	scratch = Private + "tmp"
)

// A Folder is the publisher's state folder. It is safe for concurrent use.
type Folder struct{ dir string }

// Open makes the folder's two halves, if need be.
func Open(dir string) (*Folder, error) {
	f := &Folder{filepath.Clean(dir)}
	if err := os.MkdirAll(f.Path(Public), 0o755); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(f.Path(scratch), 0o700); err != nil {
		return nil, err
	}
	if err := os.Chmod(f.Path(Private), 0o700); err != nil {
		return nil, err
	}
	return f, syncPath(f.dir)
}

// Sweep removes what a crash left half written. The caller must be the only writer.
func (f *Folder) Sweep() error {
	if err := os.RemoveAll(f.Path(scratch)); err != nil {
		return err
	}
	return os.Mkdir(f.Path(scratch), 0o700)
}

// Path returns the place of a file on disk.
func (f *Folder) Path(path string) string { return filepath.Join(f.dir, path) }

// Read returns a file.
func (f *Folder) Read(path string) ([]byte, error) { return os.ReadFile(f.Path(path)) }

// Has reports whether a file is there.
func (f *Folder) Has(path string) (bool, error) {
	_, err := os.Stat(f.Path(path))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Put writes one file durably.
func (f *Folder) Put(path string, data []byte) error {
	batch := f.Batch()
	if err := batch.Write(path, data); err != nil {
		return err
	}
	return batch.Sync()
}

// A Batch shares the cost of syncing folders among many files. Each file is
// visible at once, and durable after the next Sync. It is safe for concurrent use.
type Batch struct {
	folder *Folder

	mu      sync.Mutex
	changed map[string]bool
}

// Batch starts a batch.
func (f *Folder) Batch() *Batch { return &Batch{folder: f, changed: map[string]bool{}} }

// Write writes or replaces a file.
func (b *Batch) Write(path string, data []byte) error {
	draft, target := filepath.Join(b.folder.Path(scratch), rand.Text()), b.folder.Path(path)
	defer os.Remove(draft) // after a failure
	if err := os.WriteFile(draft, data, 0o644); err != nil {
		return err
	}
	if err := syncPath(draft); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changed[filepath.Dir(target)] = true
	if err := os.Rename(draft, target); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		b.changed[b.folder.Path(dir)] = true
	}
	return os.Rename(draft, target)
}

// Sync makes all that was written durable.
func (b *Batch) Sync() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	for dir := range b.changed {
		delete(b.changed, dir) // a failed change is made again from its start
		if err := syncPath(dir); err != nil {
			return err
		}
	}
	return nil
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
