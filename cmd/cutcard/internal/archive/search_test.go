package archive_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/index"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func minute(n int) *time.Time { return new(house.Epoch.Add(time.Duration(n) * time.Minute)) }

// A room is the archive of 70 minutes, each of 1,000 records. Table t plays hand n in minute n, and commits it in the
// minute before. Table slow has one hand from minute 1 to minute 60, and table left has one that never closes.
type room struct {
	*memory
	bundles atomic.Int64 // that were read
	gone    string       // the bundles below this path are pruned
	url     string
}

func newRoom(t *testing.T) *room {
	l := house.New()
	l.Revealed("v1", "lucky", "")
	prepare := func(table string, n uint64) *house.Hand {
		hand := l.FaceDown(table, n)
		hand.Record.Ref, hand.Record.Time = fmt.Sprint(table, "-ref-", n), *minute(int(n) - 1)
		return hand.Commit()
	}
	slow, next := prepare("slow", 1), prepare("t", 1)
	prepare("left", 1).Deal()
	cheat := l.FaceDown("cheat", 1).Commit()
	cheat.Seeds[0] = new(house.Secret("not pledged"))
	cheat.Deal()
	for n := 1; n < 70; n++ {
		event := house.Encode(&proof.Event{Time: *minute(n - 1), Name: "reload"})
		for l.Add(event).Index%1000 != 999 {
			continue
		}
		next.Record.Time, slow.Record.Time = *minute(n), *minute(n)
		next.Deal().Say(fmt.Sprint("hand ", n)).Up(3).Close(proof.Played)
		next = prepare("t", uint64(n+1))
		switch n {
		case 1:
			slow.Deal()
		case 60:
			slow.Close(proof.Played)
		}
	}
	r := &room{memory: newMemory()}
	log, _ := publish(t, l)
	must.Get(copyTo(t, r.memory, log, nil))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		path := request.URL.Path[1:]
		data, err := r.Get(request.Context(), path)
		if strings.HasPrefix(path, "tile/entries/") {
			r.bundles.Add(1)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if strings.HasPrefix(path, "tile/entries/") && path < r.gone {
			w.WriteHeader(http.StatusGone)
		} else if err != nil {
			w.WriteHeader(http.StatusNotFound)
		}
		_, _ = w.Write(data)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *room) open(t *testing.T) *hands.Log {
	trust := filepath.Join(t.TempDir(), "trust")
	must.Do(os.WriteFile(trust, []byte(house.New().TrustText), 0o600))
	r.bundles.Store(0)
	return must.Get(hands.Open(t.Context(), trust, r.url))
}

// change replaces a file, or with nil removes it, for one test.
func (r *room) change(t *testing.T, path string, data []byte) {
	set := func(data []byte) {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.files[path] = data; data == nil {
			delete(r.files, path)
		}
	}
	old := r.files[path]
	set(data)
	t.Cleanup(func() { set(old) })
}

func (r *room) find(t *testing.T, q hands.Query, dir string) (string, error) {
	found, err := export.Find(r.open(t), q, dir)
	var list []string
	for _, hand := range found.Hands {
		list = append(list, fmt.Sprint(hand.Table, " ", hand.Hand, " ", hand.Outcome))
	}
	return strings.Join(list, ", "), err
}

func TestSearchingAnArchive(t *testing.T) {
	r := newRoom(t)
	t.Run("it finds hands, and reads few of the 270 bundles", func(t *testing.T) {
		context := shuffle.Hash(sha256.Sum256([]byte("hand 33\n"))).String()
		for _, c := range []struct {
			query hands.Query
			want  string
		}{
			{hands.Query{Ref: "t-ref-20"}, "t 20 played"},
			{hands.Query{Ref: "t-ref-68"}, "t 68 played"}, // beyond the index
			{hands.Query{Ref: "t-ref-70"}, "t 70 open"},
			{hands.Query{Ref: "t-ref-2", Table: "slow"}, ""},
			{hands.Query{Ref: "t-ref-2", From: minute(2)}, ""},
			{hands.Query{Ref: "t-ref"}, ""},
			{hands.Query{Ref: "slow-ref-1"}, "slow 1 played"},
			{hands.Query{Context: context}, "t 33 played"},
			{hands.Query{Table: "t", From: minute(40), To: minute(42)}, "t 40 played, t 41 played"},
			{hands.Query{Table: "t", From: new(minute(40).Add(time.Microsecond)), To: minute(42)}, "t 41 played"},
			{hands.Query{Table: "t", From: minute(69)}, "t 69 played"},
			{hands.Query{Table: "t", From: minute(69), To: new(house.Epoch.AddDate(7974, 0, 0))}, "t 69 played"},
			{hands.Query{Table: "t", From: minute(99)}, ""},
			{hands.Query{Table: "t", To: minute(-1)}, ""},
			{hands.Query{Table: "slow", From: minute(60)}, "slow 1 played"},
			{hands.Query{Table: "left"}, "left 1 open"},
			{hands.Query{Table: "v1", To: minute(1)}, "v1 1 played"},
		} {
			dir := t.TempDir()
			if got, err := r.find(t, c.query, dir); err != nil || got != c.want || r.bundles.Load() > 45 {
				t.Errorf("%+v gave %q, %v, from %d bundles", c.query, got, err, r.bundles.Load())
			}
			for _, path := range must.Get(filepath.Glob(dir + "/*")) {
				text, trust := must.Get(os.ReadFile(path)), house.New().Trust
				verdict := trust.Verify(must.Get(proof.ParseHandFile(text))).Verdict
				if c.query.Table != "v1" {
					verdict = trust.VerifyFaceDown(must.Get(proof.ParseFaceDownFile(text))).Verdict
				}
				if verdict != proof.Valid && verdict != proof.Open || (verdict == proof.Open) != strings.HasSuffix(c.want, "open") {
					t.Errorf("%s is %s", path, verdict)
				}
			}
		}
	})
	t.Run("an index that lies hides a hand, but not from an export or --no-index", func(t *testing.T) {
		empty := index.Builder{}
		empty.Add(logsource.Bundle{})
		origin := r.open(t).Checkpoint.Origin
		r.change(t, "index/ref/000", empty.Files(origin, 0)["index/ref/000"])
		for noIndex, want := range map[bool]string{false: "", true: "t 20 played"} {
			query := hands.Query{Ref: "t-ref-20", NoIndex: noIndex}
			if got, err := r.find(t, query, ""); err != nil || got != want {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
			var said strings.Builder
			must.Get(export.Find(r.open(t), query, "")).Print(&said)
			if text := said.String(); strings.Contains(text, "proved") != noIndex || strings.Contains(text, "--no-index") == noIndex {
				t.Errorf("with NoIndex %v, it said %q", noIndex, text)
			}
		}
		r.change(t, "index/table/000", empty.Files(origin, 0)["index/table/000"])
		_, err := export.Selection{Table: "t", From: minute(40), To: minute(42)}.Files(r.open(t), t.TempDir())
		if audit, ok := errors.AsType[*hands.AuditError](err); !ok || audit.Verdict != proof.Undecided {
			t.Errorf("a hidden commit gave %v", err)
		}
	})
	t.Run("an index that hides a close does not make the hand an open one", func(t *testing.T) {
		empty := index.Builder{}
		empty.Add(logsource.Bundle{})
		r.change(t, "index/table/000", empty.Files(r.open(t).Checkpoint.Origin, 0)["index/table/000"])
		_, err := r.find(t, hands.Query{Ref: "t-ref-20"}, "")
		wantError(t, err, "hand 20: its close was not found")
	})
	t.Run("an index cannot hide a hand between two others, and the archiver notices a false one", func(t *testing.T) {
		log, partial := r.open(t), index.Builder{}
		proven := logsource.NewProven(log.Source.Read, must.Get(log.Source.Head(log.Trust)))
		for n := range int64(index.ChunkBundles) {
			bundle := must.Get(proven.Bundle(n))
			if text := string(bundle.Data); !strings.Contains(text, "t-ref-41\n") && !strings.Contains(text, "t-ref-42\n") {
				partial.Add(bundle)
			}
		}
		r.change(t, "index/table/000", partial.Files(log.Checkpoint.Origin, 0)["index/table/000"])
		_, err := r.find(t, hands.Query{Table: "t", From: minute(38), To: minute(45)}, "")
		wantError(t, err, "hand 40: its close was not found")
		_, err = copyTo(t, r.memory, log.Source, new(int64(0)))
		wantError(t, err, "other bytes")
	})
	t.Run("an export does not vouch that a hand is open", func(t *testing.T) {
		var said strings.Builder
		must.Get(export.Selection{Table: "left", To: minute(1)}.CSV(r.open(t), io.Discard)).Print(&said)
		if !strings.Contains(said.String(), "could have hidden a close") {
			t.Error(said.String())
		}
	})
	t.Run("the search for a time reads few files, and is not misled by a false one", func(t *testing.T) {
		log := r.open(t)
		head, reads := must.Get(log.Source.Head(log.Trust)), 0
		before := must.Get(logsource.NewProven(func(path string) ([]byte, error) {
			reads++
			return log.Source.Read(path)
		}, head).Before(*minute(20)))
		if before != 20_000 || reads > 15 {
			t.Errorf("got %d, after %d reads", before, reads)
		}
		lied := map[string]bool{}
		_, err := logsource.NewProven(func(path string) ([]byte, error) {
			if strings.HasPrefix(path, "tile/entries/1") && !lied[path] {
				path, lied[path] = "tile/entries/000", true
			}
			return log.Source.Read(path)
		}, head).Before(*minute(20))
		wantError(t, err, "changed between two reads")
	})
	t.Run("an export reads its span", func(t *testing.T) {
		var csv strings.Builder
		summary, err := export.Selection{Table: "t", From: minute(40), To: minute(45)}.CSV(r.open(t), &csv)
		if err != nil || summary.Hands != 5 || !strings.Contains(csv.String(), "t-ref-44") || r.bundles.Load() > 50 {
			t.Errorf("%+v, %v, from %d bundles", summary, err, r.bundles.Load())
		}
	})
	t.Run("a signed hand that breaks a rule is invalid", func(t *testing.T) {
		_, err := r.find(t, hands.Query{Table: "cheat", NoIndex: true}, "")
		if audit, ok := errors.AsType[*hands.AuditError](err); !ok || audit.Verdict != proof.Invalid {
			t.Error(err)
		}
	})
	forged := strings.Replace(string(r.files["tile/entries/074"]), "t-ref-20", "t-ref-99", 1)
	for phrase, c := range map[string]struct {
		path string
		data []byte
	}{
		"is not what the checkpoint signs": {"tile/entries/074", []byte(forged)},
		"is missing or withheld":           {"tile/entries/074", nil},
		"is cut short":                     {"tile/entries/074", []byte("<html>")},
		"against the checkpoint":           {"tile/1/000", make([]byte, 8192)},
		"index/ref/000 is damaged":         {"index/ref/000", r.files["index/context/000"]},
	} {
		t.Run(phrase, func(t *testing.T) {
			r.change(t, c.path, c.data)
			_, err := r.find(t, hands.Query{Ref: "t-ref-20"}, "")
			wantError(t, err, phrase)
		})
	}
	t.Run("a log with a pruned start and a withheld end", func(t *testing.T) {
		for n := 230; n < 269; n++ {
			r.change(t, fmt.Sprint("tile/entries/", n), nil)
		}
		r.mu.Lock()
		r.gone = "tile/entries/200"
		r.mu.Unlock()
		if got, err := r.find(t, hands.Query{Table: "t", From: minute(55), To: minute(56)}, ""); err != nil || got != "t 55 played" {
			t.Errorf("got %q, %v", got, err)
		}
		_, err := r.find(t, hands.Query{Table: "t", From: minute(30), To: minute(56)}, "")
		wantError(t, err, "search the archive")
		_, err = r.find(t, hands.Query{Table: "t", From: minute(55), To: minute(62)}, "")
		wantError(t, err, "missing or withheld")
	})
}
