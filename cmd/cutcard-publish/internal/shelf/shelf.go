// Package shelf keeps a log's checkpoint and tiles, in the state folder or in a bucket.
package shelf

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
)

// Checkpoint is the one file on a shelf that ever changes.
const Checkpoint = "checkpoint"

// A Shelf holds files under their tlog-tiles paths. It is safe for concurrent use, but for Sync beside a Write.
type Shelf interface {
	// Read fails with fs.ErrNotExist only if the file is surely not there. The caller must not change the bytes.
	Read(name string) ([]byte, error)
	Has(name string) (bool, error)
	// List returns the whole names of the files in a folder, which need not be there.
	List(dir string) ([]string, error)
	// Write makes a file visible whole and at once. It is durable after Sync.
	Write(name string, data []byte) error
	Sync() error
	// Remove takes away a file, if it is there. A crash may undo that.
	Remove(name string) error
	// Bucket names the bucket and its prefix. It is empty for a shelf on disk.
	Bucket() string
}

type onDisk struct {
	*folder.Batch
	files *folder.Folder
	half  string
}

// OnDisk returns the shelf in one half of the state folder.
func OnDisk(files *folder.Folder, half string) Shelf { return &onDisk{files.Batch(), files, half} }

func (d *onDisk) Read(name string) ([]byte, error)     { return d.files.Read(d.half + name) }
func (d *onDisk) Has(name string) (bool, error)        { return d.files.Has(d.half + name) }
func (d *onDisk) Write(name string, data []byte) error { return d.Batch.Write(d.half+name, data) }
func (*onDisk) Bucket() string                         { return "" }

func (d *onDisk) List(dir string) (names []string, err error) {
	entries, err := os.ReadDir(d.files.Path(d.half + dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		names = append(names, path.Join(dir, entry.Name()))
	}
	return names, err
}

func (d *onDisk) Remove(name string) error {
	err := os.RemoveAll(d.files.Path(d.half + name))
	if dir := path.Dir(name); path.Ext(dir) == ".p" {
		_ = os.Remove(d.files.Path(d.half + dir)) // which works once its last partial tile has gone
	}
	return err
}
