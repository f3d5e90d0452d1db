// Package index says which of an archive's bundles may hold a table, a ref or a context. Nobody signs an index: it
// only saves reading, and whatever it points to is checked against the log.
//
// There is one file for each key and each whole chunk of the log. It is sorted entries of five bytes, which are the
// start of a value's SHA-256 and a bundle's place in the chunk, and then a checksum.
package index

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sort"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ChunkBundles is how many bundles one file covers: those below one hash tile of level 1.
const ChunkBundles = proof.TileWidth

const prefixSize, entrySize = 4, 5

// The keys of the lines that are indexed.
const (
	Table   = "table"
	Ref     = "ref"
	Context = "context"
)

// A Builder collects one chunk's entries, by key.
type Builder map[string][][entrySize]byte

// Add notes the records of a bundle.
func (b Builder) Add(bundle logsource.Bundle) {
	for _, key := range []string{Table, Ref, Context} {
		entries := b[key]
		for _, record := range bundle.Entries {
			if value := logsource.Line(record, key); value != nil {
				hash := sha256.Sum256(value)
				hash[prefixSize] = byte(bundle.Tile.N % ChunkBundles)
				entries = append(entries, [entrySize]byte(hash[:]))
			}
		}
		b[key] = entries
	}
}

// Files returns the chunk's files by their paths. The same records always give the same bytes.
func (b Builder) Files(origin string, chunk int64) map[string][]byte {
	files := map[string][]byte{}
	for key, entries := range b {
		slices.SortFunc(entries, func(a, b [entrySize]byte) int { return bytes.Compare(a[:], b[:]) })
		var data []byte
		for _, entry := range slices.Compact(entries) {
			data = append(data, entry[:]...)
		}
		path := pathOf(key, chunk)
		files[path] = append(data, checksum(origin, path, data)...)
	}
	return files
}

// Lookup returns, in rising order, the bundles of a chunk that may have a line with this key and value. If the log
// has no such file, indexed is false.
func Lookup(read proof.TileReader, origin string, chunk int64, key, value string) (
	bundles []int64, indexed bool, err error,
) {
	path := pathOf(key, chunk)
	data, err := read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	size := max(len(data)-sha256.Size, 0)
	if size%entrySize != 0 || !bytes.Equal(data[size:], checksum(origin, path, data[:size])) {
		return nil, false, fmt.Errorf("%s is damaged or is some other file; remove it, or search with --no-index", path)
	}
	hash := sha256.Sum256([]byte(value))
	compare := func(i int) int { return bytes.Compare(hash[:prefixSize], data[i*entrySize:][:prefixSize]) }
	for i, _ := sort.Find(size/entrySize, compare); i < size/entrySize && compare(i) == 0; i++ {
		bundles = append(bundles, chunk*ChunkBundles+int64(data[i*entrySize+prefixSize]))
	}
	slices.Sort(bundles) // whoever can write a file can write its checksum
	return slices.Compact(bundles), true, nil
}

// pathOf numbers the files as tiles are numbered, which keeps folders small.
func pathOf(key string, chunk int64) string {
	tile := proof.TilePath(tlog.Tile{H: proof.TileHeight, L: 1, N: chunk, W: proof.TileWidth})
	return "index/" + key + strings.TrimPrefix(tile, "tile/1")
}

// checksum tells a file that was damaged or misplaced from one that has no match.
func checksum(origin, path string, entries []byte) []byte {
	sum := sha256.New()
	fmt.Fprintf(sum, "cutcard/v1 index\n%s\n%s\n", origin, path)
	sum.Write(entries)
	return sum.Sum(nil)
}
