package logsource

import (
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const keptTiles = 256 // neighbouring proofs share most of theirs

// A Tree reads the hashes of a log of one size from its tiles.
type Tree struct {
	read  proof.TileReader
	size  int64
	Tiles map[tlog.Tile][]byte // those of the last read, and perhaps of earlier ones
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

// Checked returns a reader that checks each tile against the log's root.
func (t *Tree) Checked(root tlog.Hash) tlog.HashReader {
	return tlog.TileHashReader(tlog.Tree{N: t.size, Hash: root}, t)
}

// Height implements tlog.TileReader.
func (*Tree) Height() int { return proof.TileHeight }

// SaveTiles implements tlog.TileReader.
func (*Tree) SaveTiles([]tlog.Tile, [][]byte) {}

// ReadTiles implements tlog.TileReader.
func (t *Tree) ReadTiles(tiles []tlog.Tile) (data [][]byte, err error) {
	if len(t.Tiles) > keptTiles {
		clear(t.Tiles)
	}
	for _, tile := range tiles {
		if t.Tiles[tile] == nil {
			hashes, err := t.read.Tile(tile)
			if err != nil {
				return nil, err
			}
			if len(hashes) < tile.W*tlog.HashSize {
				return nil, fmt.Errorf("%s is cut short", proof.TilePath(tile))
			}
			t.Tiles[tile] = hashes[:tile.W*tlog.HashSize]
		}
		data = append(data, t.Tiles[tile])
	}
	return data, nil
}

// ReadHashes implements tlog.HashReader, and checks nothing.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		narrowest := tlog.TileForIndex(proof.TileHeight, index)
		tile := TileAt(narrowest.L, narrowest.N, t.size)
		if tile.W < narrowest.W {
			return nil, fmt.Errorf("a log of %d entries does not reach %s", t.size, proof.TilePath(narrowest))
		}
		data, err := t.ReadTiles([]tlog.Tile{tile})
		if err != nil {
			return nil, err
		}
		if hashes[i], err = tlog.HashFromTile(tile, data[0], index); err != nil {
			return nil, err
		}
	}
	return hashes, nil
}
