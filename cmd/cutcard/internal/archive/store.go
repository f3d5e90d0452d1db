package archive

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
)

var errPublishers = errors.New("a publisher keeps its held bundles in such a place, and deletes them " +
	"when it releases them; name another folder or prefix")

// A Store holds an archive. It is safe for concurrent use, and what it has accepted is on stable storage.
type Store interface {
	// Get returns fs.ErrNotExist for a file that is not there.
	Get(ctx context.Context, name string) ([]byte, error)
	// Create accepts the same bytes again, and returns bucket.ErrOtherBytes rather than overwrite.
	Create(ctx context.Context, name string, data []byte) error
	Replace(ctx context.Context, name string, data []byte) error
}

// OpenStore opens a bucket or a folder. It makes the folder, but not its parents, which may be a missing mount.
func OpenStore(ctx context.Context, location string) (Store, error) {
	if bucket.Is(location) {
		b, err := bucket.Open(location)
		if err != nil {
			return nil, err
		}
		if path.Base(b.String()) == "held" && b.String() != "s3://held" {
			return nil, errPublishers
		}
		return b, b.Claim(ctx, bucket.Private)
	}
	if strings.Contains(location, "://") || strings.HasPrefix(location, "s3:") || location == "" {
		return nil, errors.New("an archive is a folder or s3://BUCKET/PREFIX; a bucket's server goes in ?endpoint=URL")
	}
	dir, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	if err := os.Mkdir(dir, 0o750); err == nil {
		return folder(dir), syncPath(filepath.Dir(dir))
	} else if !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return folder(dir), nil
}

// A folder is closed to other users, since it holds reveals that the publisher may still be holding back.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

func (f folder) Get(_ context.Context, name string) ([]byte, error) { return os.ReadFile(f.path(name)) }

func (f folder) Create(ctx context.Context, name string, data []byte) error {
	return f.place(name, data, func(draft, target string) error {
		if err := os.Link(draft, target); !errors.Is(err, fs.ErrExist) { // unlike a rename, this never replaces
			return err
		}
		stored, err := f.Get(ctx, name)
		if err == nil && !bytes.Equal(stored, data) {
			return fmt.Errorf("cannot write %s: %w", target, bucket.ErrOtherBytes)
		}
		return err
	})
}

func (f folder) Replace(_ context.Context, name string, data []byte) error {
	return f.place(name, data, os.Rename)
}

// place syncs every folder above the file, even if it was there already: a run that was killed may not have.
func (f folder) place(name string, data []byte, move func(draft, target string) error) error {
	draft, target := f.path(".draft-"+rand.Text()), f.path(name)
	defer os.Remove(draft)
	if err := os.WriteFile(draft, data, 0o640); err != nil {
		return err
	}
	if err := syncPath(draft); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	err := move(draft, target)
	for dir := target; dir != string(f) && err == nil; {
		dir = filepath.Dir(dir)
		err = syncPath(dir)
	}
	return err
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
