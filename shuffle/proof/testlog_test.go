package proof

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var (
	epoch  = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
)

// A testLog signs whatever it is given, as a dishonest house would.
type testLog struct {
	origin, skey, vkey string
	cosigners          []note.Signer
	entries            [][]byte
	hashes             []tlog.Hash
}

func keyPair(name, secret string) (skey, vkey string) {
	skey, vkey, err := note.GenerateKey(rand.NewChaCha8(sha256.Sum256([]byte(name+secret))), name)
	return must.Get(skey, err), vkey
}

func newTestLog(origin string) *testLog {
	l := &testLog{origin: origin}
	l.skey, l.vkey = keyPair(origin, "")
	return l
}

func trustOf(logs ...*testLog) *Trust {
	text := "quorum none\n"
	for _, l := range logs {
		text += "log " + l.vkey + "\n"
	}
	return must.Get(ParseTrust([]byte(text)))
}

func (l *testLog) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, l.hashes[i])
	}
	return hashes, nil
}

// add logs a Record or raw text, and returns its index.
func (l *testLog) add(record any) int64 {
	entry := []byte(fmt.Sprint(record))
	if r, ok := record.(Record); ok {
		entry = r.appendLines(nil)
	}
	index := int64(len(l.entries))
	l.entries = append(l.entries, entry)
	l.hashes = append(l.hashes, must.Get(tlog.StoredHashes(index, entry, l))...)
	return index
}

func (l *testLog) checkpoint() string {
	size := int64(len(l.entries))
	text := Checkpoint{l.origin, size, must.Get(tlog.TreeHash(size, l))}.Text()
	return string(must.Get(note.Sign(&note.Note{Text: text}, append([]note.Signer{must.Get(note.NewSigner(l.skey))}, l.cosigners...)...)))
}

func (l *testLog) receipt(index int64) *Receipt {
	path := must.Get(tlog.ProveRecord(int64(len(l.entries)), index, l))
	return &Receipt{string(l.entries[index]), Proof{index, path, l.checkpoint()}.String()}
}

func (l *testLog) log(record any) *Receipt { return l.receipt(l.add(record)) }

func (l *testLog) readTile(path string) (data []byte, err error) {
	tile := must.Get(ParseTilePath(path))
	first := tile.N * TileWidth
	if first+int64(tile.W) > int64(len(l.entries)) {
		return nil, fs.ErrNotExist
	}
	if tile.L != BundleLevel {
		return tlog.ReadTileData(tile, l)
	}
	for _, entry := range l.entries[first:][:tile.W] {
		data = append(binary.BigEndian.AppendUint16(data, uint16(len(entry))), entry...)
	}
	return data, nil
}

func seedOf(table string, n uint64) shuffle.Seed {
	return sha256.Sum256(fmt.Append(nil, table, " ", n))
}

// honest returns the records of a played hand.
func (l *testLog) honest(table string, n uint64) (*Commit, *Deal, *Reveal) {
	seed, prev := seedOf(table, n), seedOf(table, n-1)
	if n == 1 {
		prev = shuffle.Genesis(l.origin, table)
	}
	step := Step{Time: epoch, Table: table, Hand: n}
	return &Commit{step, holdem, seed.Hash(), prev.Hash()},
		&Deal{step, seed.Hash(), []shuffle.Hash{shuffle.SeatHash(seed.Hash(), "lucky 7"), {}}},
		&Reveal{step, Played, "", seed, prev}
}

func (l *testLog) play(table string, from, to uint64) {
	for n := from; n <= to; n++ {
		c, d, r := l.honest(table, n)
		l.addAll(c, d, r)
	}
}

func (l *testLog) addAll(records ...any) {
	for _, record := range records {
		l.add(record)
	}
}

func (l *testLog) file(c, d, r any) HandFile {
	return HandFile{Commit: l.log(c), Deal: l.log(d), Reveal: l.log(r)}
}

func wantVerdict(t *testing.T, got *Result, want Verdict) {
	t.Helper()
	if got.Verdict != want {
		t.Errorf("verdict %s (%s), want %s", got.Verdict, got.Problem, want)
	}
}
