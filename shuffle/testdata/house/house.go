// Package house is an appliance for tests that signs whatever it is given, as a dishonest one would. It is in
// testdata so that the tests of every folder can import it, and it is no part of the API.
package house

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const origin = "poker.example/test"

// Epoch is the time of every record.
var Epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// A Log is a signed log in memory. All have one key, so two of them are a fork.
type Log struct {
	TrustText string
	Trust     *proof.Trust

	signer  note.Signer
	entries [][]byte
	hashes  []tlog.Hash
	commits map[string]proof.Link
}

// New returns a log that holds one event.
func New() *Log {
	skey, vkey, err := note.GenerateKey(rand.NewChaCha8([32]byte{}), origin)
	l := &Log{TrustText: "log " + must.Get(vkey, err) + "\nquorum none\n", commits: map[string]proof.Link{}}
	l.Trust, l.signer = must.Get(proof.ParseTrust([]byte(l.TrustText))), must.Get(note.NewSigner(skey))
	l.Add(Encode(&proof.Event{Time: Epoch, Name: "init"}))
	return l
}

// Secret makes a seed or a key from its name.
func Secret(name ...any) shuffle.Seed { return sha256.Sum256(fmt.Appendln(nil, name...)) }

// Encode returns the text of a well-formed record.
func Encode(record proof.Record) string { return string(must.Get(proof.EncodeRecord(record))) }

// ReadHashes implements tlog.HashReader.
func (l *Log) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, l.hashes[i])
	}
	return hashes, nil
}

// Add logs any text.
func (l *Log) Add(text string) proof.Link {
	link := proof.Link{Index: int64(len(l.entries)), ID: proof.RecordID([]byte(text))}
	l.entries = append(l.entries, []byte(text))
	l.hashes = append(l.hashes, must.Get(tlog.StoredHashes(link.Index, []byte(text), l))...)
	return link
}

// Checkpoint signs the log as it stands.
func (l *Log) Checkpoint() string {
	size := int64(len(l.entries))
	text := proof.Checkpoint{Origin: origin, Size: size, Root: must.Get(tlog.TreeHash(size, l))}.Text()
	return string(must.Get(note.Sign(&note.Note{Text: text}, l.signer)))
}

// Receipt proves an entry under the latest checkpoint.
func (l *Log) Receipt(link proof.Link) *proof.Receipt {
	path := must.Get(tlog.ProveRecord(int64(len(l.entries)), link.Index, l))
	proved := proof.Proof{Index: link.Index, Path: path, Checkpoint: l.Checkpoint()}
	return &proof.Receipt{Record: string(l.entries[link.Index]), Proof: proved.String()}
}

// ReadTile is a proof.TileReader.
func (l *Log) ReadTile(path string) (data []byte, err error) {
	tile := must.Get(proof.ParseTilePath(path))
	first := int(tile.N) * proof.TileWidth
	if first+tile.W > len(l.entries) {
		return nil, fs.ErrNotExist
	}
	if tile.L != proof.BundleLevel {
		return tlog.ReadTileData(tile, l)
	}
	for _, entry := range l.entries[first:][:tile.W] {
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(entry))), entry...)
	}
	return data, nil
}

// Publish writes the checkpoint, the entry bundles and their hash tiles to a folder.
func (l *Log) Publish(dir string) {
	write := func(path string, data []byte) {
		must.Do(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o755))
		must.Do(os.WriteFile(filepath.Join(dir, path), data, 0o644))
	}
	write("checkpoint", []byte(l.Checkpoint()))
	for _, tile := range tlog.NewTiles(proof.TileHeight, 0, int64(len(l.entries))) {
		write(proof.TilePath(tile), must.Get(l.ReadTile(proof.TilePath(tile))))
		if tile.L == 0 {
			tile.L = proof.BundleLevel
			write(proof.TilePath(tile), must.Get(l.ReadTile(proof.TilePath(tile))))
		}
	}
}

// Revealed plays hand 1 of a table of version 1. An empty seed is a seat that gave none.
func (l *Log) Revealed(table string, seeds ...string) proof.HandFile {
	seed, prev := Secret(table), shuffle.Genesis(origin, table)
	step, seats := proof.Step{Time: Epoch, Table: table, Hand: 1}, make([]shuffle.Hash, len(seeds))
	for i, given := range seeds {
		if given != "" {
			seats[i] = shuffle.SeatHash(seed.Hash(), given)
		}
	}
	game := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	logged := func(record proof.Record) *proof.Receipt { return l.Receipt(l.Add(Encode(record))) }
	return proof.HandFile{
		Commit: logged(&proof.Commit{Step: step, Game: game, SeedHash: seed.Hash(), PrevHash: prev.Hash()}),
		Deal:   logged(&proof.Deal{Step: step, SeedHash: seed.Hash(), Seats: seats}),
		Reveal: logged(&proof.Reveal{Step: step, Outcome: proof.Played, ServerSeed: seed, PrevSeed: prev}),
	}
}
