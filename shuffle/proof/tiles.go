package proof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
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
