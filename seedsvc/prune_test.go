package seedsvc_test

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func development(cfg *seedsvc.Config) { cfg.Origin = proof.DevelopmentPrefix + "test" }

func (b *box) playHands(first, last int) {
	var ops []string
	for n := first; n <= last; n++ {
		at := fmt.Sprintf(`"table":"t","hand":%d`, n)
		ops = append(ops, `{"op":"commit",`+at+`}`, `{"op":"deal","seats":[{},{}],`+at+`}`, `{"op":"reveal",`+at+`}`)
	}
	if _, reply := b.call("POST", "/v1/batch", `{"ops":[`+strings.Join(ops, ",")+`]}`); strings.Contains(string(reply), `"error"`) {
		b.t.Fatalf("%.300s", reply)
	}
}

// An archive is a test's copy of the full bundles.
type archive struct {
	files  map[string][]byte
	hashes []tlog.Hash
	size   int64
}

func (a *archive) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, a.hashes[index])
	}
	return hashes, nil
}

func (a *archive) copyAndPrune(b *box) seedsvc.Pruning {
	if a.files == nil {
		a.files = map[string][]byte{}
	}
	for size := b.Status().Size; a.size+proof.TileWidth <= size; {
		path := proof.TilePath(tlog.Tile{H: 8, L: proof.BundleLevel, N: a.size / proof.TileWidth, W: proof.TileWidth})
		_, a.files[path] = b.call("GET", "/log/"+path, "")
		for _, record := range must.Get(proof.SplitBundle(a.files[path])) {
			a.hashes = append(a.hashes, must.Get(tlog.StoredHashes(a.size, record, a))...)
			a.size++
		}
	}
	return must.Get(b.Prune(b.t.Context(), 0, a.size, must.Get(tlog.TreeHash(a.size, a))))
}

// auditWith audits the archive together with an export of what is left.
func (a *archive) auditWith(b *box, location string, played int64) {
	b.t.Helper()
	folder := filepath.Join(b.t.TempDir(), "tiles")
	must.Get(seedsvc.Export(location, folder))
	read := func(path string) ([]byte, error) {
		if data, archived := a.files[path]; archived {
			return data, nil
		}
		return fs.ReadFile(os.DirFS(folder), path)
	}
	audit := proof.NewAudit(b.trust)
	must.Do(audit.Advance(string(must.Get(read("checkpoint"))), read))
	if report := audit.Report(); report.Verdict != proof.Valid || report.Total.Played != played {
		b.t.Errorf("the audit found %+v and %+v", report.Total, report.Findings)
	}
}

func TestAPrunedHandIsArchivedOnEveryRoute(t *testing.T) {
	b := newBox(t, development)
	b.playHands(1, 200)
	for _, body := range []string{`{}`, `{"size":-1}`, `{"size":603}`} {
		b.refused(wire.BadRequest, "602 records", "POST", "/v1/log/copied", body)
	}
	ok[wire.Extent](b, "POST", "/v1/log/copied", `{"size":300}`)
	if got := new(archive).copyAndPrune(b); got.Pruned != 256 || !strings.Contains(got.HeldBy, `publisher "me"`) {
		t.Fatal(got)
	}
	if got := ok[wire.Extent](b, "GET", "/v1/log", ""); got != (wire.Extent{Size: 603, Pruned: 256}) {
		t.Error(got)
	}
	const hand = "/v1/tables/t/hands/1"
	for _, route := range []string{"GET " + hand, "GET " + hand + "/deal", "POST " + hand + "/commit", "POST " + hand + "/deal",
		"POST " + hand + "/reveal", "GET /log/tile/entries/000", "GET /log/tile/0/000"} {
		method, path, _ := strings.Cut(route, " ")
		b.refused(wire.Archived, "left the appliance", method, path, "")
	}

	// With a context that never ends, a client that repeated the request would never return.
	game := client.New(b.socket, b.trust)
	defer game.Close()
	holdem := shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	err := game.Do(t.Context(), client.Commit(&client.Hand{Table: "t", Number: 1}, holdem))
	if refusal, _ := errors.AsType[*client.Error](err); refusal == nil || refusal.Code != "archived" {
		t.Error(err)
	}
}

func TestARealLogHasAMinimumAge(t *testing.T) {
	b := newBox(t)
	b.playHands(1, 100)
	if got := new(archive).copyAndPrune(b); got.Pruned != 0 || !strings.Contains(got.HeldBy, (7*24*time.Hour).String()) {
		t.Error(got)
	}
}

func TestAPrunedLogIsBackedUpMovedAndMigrated(t *testing.T) {
	b, archived := newBox(t, development), new(archive)
	old := must.Get(b.Checkpoint())
	b.step("t-open/hands/1/commit", "")
	dealt := b.step("t-open/hands/1/deal", `{"seats":[{},{}]}`)
	b.playHands(1, 200)
	archived.copyAndPrune(b)
	backup := filepath.Join(t.TempDir(), "backup")
	must.Do(seedsvc.Backup(b.cfg.DataDir, backup))
	archived.auditWith(b, backup, 200)
	must.Get(seedsvc.CheckHistory(b.cfg.Storage, []string{old}))

	b.stop()
	last := must.Get(seedsvc.HandOver(b.cfg.Storage))
	b.cfg.MarkFile += "2"
	must.Do(seedsvc.Join(b.cfg.Storage, last))
	b.start()
	b.playHands(201, 300)
	archived.copyAndPrune(b)

	b.stop()
	server := must.Get(pgtest.Start())
	defer server.Close()
	defer b.stop()
	dataDir := b.cfg.DataDir
	b.cfg.DataDir, b.cfg.Postgres = "", server.URL()
	must.Get(seedsvc.Migrate(dataDir, b.cfg.Storage))
	b.start()
	b.refused(wire.Archived, "", "POST", "/v1/tables/t/hands/1/commit", "")
	if again := b.step("t-open/hands/1/deal", `{"seats":[{},{}]}`); *again.DeckSeed != *dealt.DeckSeed {
		t.Error("the open hand has another deck")
	}
	b.step("t-open/hands/1/reveal", "")
	b.playHands(301, 400)
	archived.copyAndPrune(b)
	archived.auditWith(b, b.cfg.Postgres, 401)
}

func TestPruningWaitsForAnotherBoxWithTheSameHostNameAndPaths(t *testing.T) {
	server := must.Get(pgtest.Start())
	defer server.Close()
	b := newBox(t, development, func(cfg *seedsvc.Config) { cfg.DataDir, cfg.Postgres = "", server.URL() })
	defer b.stop()
	awaitNotes := func(count string) {
		for deadline := time.Now().Add(time.Minute); must.Get(server.SQL("SELECT count(*) FROM marks")) != count; {
			if time.Now().After(deadline) {
				t.Fatalf("the store never had the marks of %s boxes", count)
			}
		}
	}
	awaitNotes("1")
	signed := must.Get(b.Checkpoint())
	b.stop()
	must.Do(os.Remove(b.cfg.MarkFile))
	must.Do(seedsvc.Join(b.cfg.Storage, signed))
	b.start()
	awaitNotes("2")
	b.playHands(1, 100)
	held := new(archive).copyAndPrune(b)
	if held.Pruned != 0 || !strings.Contains(held.HeldBy, "the standby") {
		t.Fatal(held)
	}

	b.stop() // a box keeps its name, so it never waits for its former self
	b.start()
	must.Do(b.Forget(t.Context(), strings.Split(held.HeldBy, `"`)[1]))
	if got := new(archive).copyAndPrune(b); got.Pruned != 256 {
		t.Error(got)
	}
}

func TestLostRecordsAreNotTakenForPrunedOnes(t *testing.T) {
	b := newBox(t, development)
	b.playHands(1, 100)
	new(archive).copyAndPrune(b)
	b.playHands(101, 200)
	b.stop()
	db := must.Get(sql.Open("sqlite3", filepath.Join(b.cfg.DataDir, "cutcard.db")))
	must.Get(db.Exec("DELETE FROM runs WHERE first < 512; DELETE FROM tiles WHERE level = 0"))
	must.Do(db.Close())
	_, err := seedsvc.Export(b.cfg.DataDir, filepath.Join(t.TempDir(), "tiles"))
	if err == nil || !strings.Contains(err.Error(), "does not say that they were pruned") {
		t.Error(err)
	}
}
