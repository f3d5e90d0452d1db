package mirror

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const origin = "log.example"

// A source is a log that shows any of its sizes.
type source struct {
	record  func(i int64) []byte
	hashes  []tlog.Hash
	signer  note.Signer
	shown   atomic.Int64
	spoiled atomic.Value // the path of a file that it serves wrongly
}

func futureRecord(i int64) []byte { return fmt.Appendf(nil, "cutcard/v9 %d\n", i) }

func (s *source) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, s.hashes[index])
	}
	return hashes, nil
}

func (s *source) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var data []byte
	path := r.URL.Path[1:]
	switch tile, err := proof.ParseTilePath(path); {
	case err != nil:
		size := s.shown.Load()
		data = must.Get(note.Sign(&note.Note{Text: proof.Checkpoint{Origin: origin, Size: size, Root: must.Get(tlog.TreeHash(size, s))}.Text()}, s.signer))
	case tile.L == proof.BundleLevel:
		for i := range int64(tile.W) {
			text := s.record(tile.N*proof.TileWidth + i)
			data = append(binary.BigEndian.AppendUint16(data, uint16(len(text))), text...)
		}
	default:
		data = must.Get(tlog.ReadTileData(tile, s))
	}
	if s.spoiled.Load() == path {
		data[len(data)-1] ^= 1
	}
	_, _ = w.Write(data)
}

func open(t *testing.T, size int64, hold Hold) (*source, *logsource.Log, *Mirror) {
	return openWith(t, size, hold, futureRecord)
}

func openWith(t testing.TB, size int64, hold Hold, record func(int64) []byte) (*source, *logsource.Log, *Mirror) {
	secret, vkey, err := note.GenerateKey(rand.Reader, origin)
	s := &source{record: record, signer: must.Get(note.NewSigner(must.Get(secret, err)))}
	for i := range size {
		s.hashes = append(s.hashes, must.Get(tlog.StoredHashes(i, record(i), s))...)
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	files := must.Get(folder.Open(t.TempDir()))
	m := must.Get(Open(files, Shelves{shelf.OnDisk(files, folder.Public), shelf.OnDisk(files, folder.Private)}, must.Get(proof.ParseTrust([]byte("log "+vkey+"\nquorum none"))), hold))
	t.Cleanup(func() { m.Close() })
	return s, must.Get(logsource.Open(t.Context(), server.URL)), m
}

func TestEveryTileIsThereAtEachEdgeOfTheTree(t *testing.T) {
	s, log, m := open(t, 66_000, Hold{})
	audit := proof.NewAudit(m.trust)
	for _, size := range []int64{1, 255, 256, 257, 65_535, 65_536, 66_000} {
		s.shown.Store(size)
		head := must.Get(m.Follow(log))
		if err := errors.Join(m.Release(time.Now()), m.Publish(head), audit.Advance(head.Signed, m.Public.Read)); err != nil {
			t.Fatal(err)
		}
		for _, finding := range audit.Report().Findings {
			if !strings.Contains(finding.Problem, proof.ErrNewerVersion.Error()) {
				t.Fatalf("at size %d: %+v", size, finding)
			}
		}
		for _, tile := range tlog.NewTiles(proof.TileHeight, 0, size) {
			if string(must.Get(m.Public.Read(proof.TilePath(tile)))) != string(must.Get(tlog.ReadTileData(tile, s))) {
				t.Fatalf("at size %d, %s is wrong", size, proof.TilePath(tile))
			}
			if tile.L = proof.BundleLevel; tile.W == proof.TileWidth && must.Get(m.files.Has(folder.Public+proof.TilePath(tile)+".p")) {
				t.Fatalf("at size %d, %s still has partial bundles", size, proof.TilePath(tile))
			}
		}
	}
}

func TestNothingIsCopiedThatTheCheckpointDoesNotSign(t *testing.T) {
	s, log, m := open(t, 600, Hold{})
	s.shown.Store(600)
	for _, path := range []string{"tile/0/002.p/88", "tile/1/000.p/2", "tile/entries/001"} {
		s.spoiled.Store(path)
		head, err := m.Follow(log)
		if err == nil || m.Publish(head) == nil || m.Forked() || must.Get(m.files.Has(folder.Public+path)) {
			t.Errorf("a wrong %s gave %v", path, err)
		}
	}
	s.spoiled.Store("")
	if err := m.Publish(must.Get(m.Follow(log))); err != nil {
		t.Fatal(err)
	}
}

func TestARecordOfUnknownKindIsHeldFromWhenItIsSeen(t *testing.T) {
	s, log, m := open(t, 300, Hold{time.Hour})
	s.shown.Store(300)
	must.Get(m.Follow(log))
	seen := time.Now()
	for _, after := range []time.Duration{0, time.Hour - 1, time.Hour} {
		if err := m.Release(seen.Add(after)); err != nil {
			t.Fatal(err)
		}
		if _, err := m.Public.Read("tile/entries/001.p/44"); errors.Is(err, fs.ErrNotExist) != (after < time.Hour) {
			t.Errorf("after %v, reading the bundle gave %v", after, err)
		}
	}
}

func TestAWrongFileOnThePublicShelfEndsNoHold(t *testing.T) {
	s, log, m := open(t, 44, Hold{time.Hour})
	s.shown.Store(44)
	must.Get(m.Follow(log))
	must.Do(m.Public.Write("tile/entries/000", []byte("<html>")))
	err := m.Release(time.Now())
	if out := must.Get(m.Public.Has("tile/entries/000.p/44")); err == nil || out || m.Sizes().Released > 0 {
		t.Errorf("%d entries were released, with the error %v", m.Sizes().Released, err)
	}
}

func TestAMissingHeldBundleLeavesNoHoleInThePublicLog(t *testing.T) {
	s, log, m := open(t, 600, Hold{time.Hour})
	s.shown.Store(600)
	must.Get(m.Follow(log))
	const path = "tile/entries/001"
	bundle := must.Get(m.Held.Read(path))
	must.Do(m.Held.Remove(path))
	err := m.change().releaseBundles(0, 600)
	if err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("the release gave %v", err)
	}
	must.Do(errors.Join(m.Held.Write(path, bundle), m.Held.Sync(), m.change().releaseBundles(0, 600)))
}
