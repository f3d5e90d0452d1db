package logsource

import (
	"errors"
	"fmt"
	"io/fs"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Tree reads the hashes of a log of one size from its tiles. It checks none
// of them, and keeps the tiles that it has read, so it is for one short task.
type Tree struct {
	read  proof.TileReader
	size  int64
	tiles map[tlog.Tile][]byte
}

// NewTree returns a Tree for one goroutine.
func NewTree(read proof.TileReader, size int64) *Tree {
	return &Tree{read, size, map[tlog.Tile][]byte{}}
}

// TileAt returns tile n of a level, as wide as a log of that size makes it.
func TileAt(level int, n, size int64) tlog.Tile {
	across := size >> (proof.TileHeight * max(level, 0))
	return tlog.Tile{H: proof.TileHeight, L: level, N: n, W: int(min(proof.TileWidth, across-n*proof.TileWidth))}
}

// ReadTile falls back on the full tile, since a log may delete a partial one.
// So it may return more than was asked for.
func ReadTile(read proof.TileReader, tile tlog.Tile) ([]byte, error) {
	data, err := read(proof.TilePath(tile))
	if errors.Is(err, fs.ErrNotExist) && tile.W < proof.TileWidth {
		tile.W = proof.TileWidth
		return read(proof.TilePath(tile))
	}
	return data, err
}

// Tile returns exactly the hashes of one tile.
func (t *Tree) Tile(tile tlog.Tile) ([]byte, error) {
	if data, ok := t.tiles[tile]; ok {
		return data, nil
	}
	data, err := ReadTile(t.read, tile)
	if err != nil {
		return nil, err
	}
	if len(data) < tile.W*tlog.HashSize {
		return nil, fmt.Errorf("%s is cut short", proof.TilePath(tile))
	}
	t.tiles[tile] = data[:tile.W*tlog.HashSize]
	return t.tiles[tile], nil
}

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		narrowest := tlog.TileForIndex(proof.TileHeight, index)
		tile := TileAt(narrowest.L, narrowest.N, t.size)
		if tile.W < narrowest.W {
			return nil, fmt.Errorf("a log of %d entries does not reach %s", t.size, proof.TilePath(narrowest))
		}
		data, err := t.Tile(tile)
		if err != nil {
			return nil, err
		}
		if hashes[i], err = tlog.HashFromTile(tile, data, index); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}
