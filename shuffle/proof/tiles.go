package proof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// The shape of c2sp.org/tlog-tiles, in the terms of tlog.Tile.
const (
	TileHeight  = 8
	TileWidth   = 1 << TileHeight
	BundleLevel = -1 // the level of an entry bundle
)

// The same tiles as the Go checksum database's, under slightly different names.
var (
	toC2SP   = strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/")
	fromC2SP = strings.NewReplacer("tile/entries/", "tile/8/data/", "tile/", "tile/8/")
)

// TilePath returns a tile's path below the log's prefix, such as
// "tile/0/x001/234" or "tile/entries/000.p/7".
func TilePath(tile tlog.Tile) string { return toC2SP.Replace(tile.Path()) }

// ParseTilePath is the inverse of TilePath.
func ParseTilePath(path string) (tlog.Tile, error) {
	tile, err := tlog.ParseTilePath(fromC2SP.Replace(path))
	if err != nil || tile.L > 63 || tile.N < 0 || TilePath(tile) != path {
		return tlog.Tile{}, fmt.Errorf("%.80q is not the path of a tile", path)
	}
	return tile, nil
}

// Tile reads one tile. Since a log may delete a partial tile, it falls back on
// the full one, and so may return more than was asked for.
func (read TileReader) Tile(tile tlog.Tile) ([]byte, error) {
	data, err := read(TilePath(tile))
	if errors.Is(err, fs.ErrNotExist) && tile.W < TileWidth {
		tile.W = TileWidth
		return read(TilePath(tile))
	}
	return data, err
}

// SplitBundle returns the entries of an entry bundle, as parts of bundle.
func SplitBundle(bundle []byte) ([][]byte, error) {
	entries := make([][]byte, 0, min(TileWidth, len(bundle)/128))
	for len(bundle) > 0 {
		if len(entries) == TileWidth {
			return nil, errors.New("the entry bundle has more than 256 entries")
		}
		if len(bundle) < 2 || len(bundle)-2 < int(binary.BigEndian.Uint16(bundle)) {
			return nil, errors.New("the entry bundle ends in the middle of an entry")
		}
		end := 2 + int(binary.BigEndian.Uint16(bundle))
		entries, bundle = append(entries, bundle[2:end:end]), bundle[end:]
	}
	return entries, nil
}

// An unusableTile is missing, or is not what its name says. Nobody signed such bytes, so they accuse nobody.
type unusableTile struct{ error }

// readEntries returns exactly the entries of a bundle.
func readEntries(read TileReader, bundle tlog.Tile) ([][]byte, error) {
	data, err := read.Tile(bundle)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unusableTile{fmt.Errorf("the entry bundle %s is missing or withheld", TilePath(bundle))}
	}
	if err != nil {
		return nil, err
	}
	entries, err := SplitBundle(data)
	if err == nil && len(entries) != bundle.W && len(entries) != TileWidth {
		err = fmt.Errorf("the entry bundle has %d entries, not %d", len(entries), bundle.W)
	}
	if err != nil {
		return nil, unusableTile{fmt.Errorf("%s is cut short or is some other file, such as a web page: %w; "+
			"fetch it again or from another source", TilePath(bundle), err)}
	}
	return entries[:bundle.W], nil
}

// readLeaves returns the hashes of a bundle's entries, as their hash tile has them.
func readLeaves(read TileReader, tile tlog.Tile) (leaves []tlog.Hash, err error) {
	tile.L = 0
	data, err := read.Tile(tile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(data) != tile.W*tlog.HashSize && len(data) != TileWidth*tlog.HashSize {
		return nil, unusableTile{fmt.Errorf("%s is missing, or of the wrong size", TilePath(tile))}
	}
	for leaf := range slices.Chunk(data[:tile.W*tlog.HashSize], tlog.HashSize) {
		leaves = append(leaves, tlog.Hash(leaf))
	}
	return leaves, nil
}
