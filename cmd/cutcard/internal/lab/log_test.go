package lab_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const origin = "=HYPERLINK(\"<b>\")"

// A house writes a log of seeded hands, one a minute from the start of 2026.
type house struct {
	entries [][]byte
	hashes  []tlog.Hash
	dir     string
	minutes time.Duration
}

func (h *house) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, i := range indexes {
		hashes = append(hashes, h.hashes[i])
	}
	return hashes, nil
}

func (h *house) add(record proof.Record) {
	entry := must.Get(proof.EncodeRecord(record))
	h.hashes = append(h.hashes, must.Get(tlog.StoredHashes(int64(len(h.entries)), entry, h))...)
	h.entries = append(h.entries, entry)
}

// play closes each hand as decide says. An empty outcome leaves it open.
func (h *house) play(table string, game shuffle.Game, count uint64, decide func(n uint64, cards []shuffle.Card) proof.Outcome) *house {
	draw, prev := seeded(table[0]), shuffle.Genesis(origin, table)
	for n := uint64(1); n <= count; n++ {
		seed := must.Get(draw())
		step := proof.Step{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(h.minutes * time.Minute), Table: table, Hand: n}
		seats := []shuffle.Hash{shuffle.SeatHash(seed.Hash(), "lucky"), {}}
		reveal := &proof.Reveal{Step: step, ServerSeed: seed, PrevSeed: prev}
		if reveal.Outcome = decide(n, must.Get(game.Shuffle(shuffle.DeckSeed(seed, prev, seats)))); reveal.Outcome != proof.Played {
			reveal.Reason = "-1-1"
		}
		h.add(&proof.Commit{Step: step, Game: game, SeedHash: seed.Hash(), PrevHash: prev.Hash()})
		if reveal.Outcome != proof.Unused {
			h.add(&proof.Deal{Step: step, SeedHash: seed.Hash(), Seats: seats})
		}
		if reveal.Outcome != "" {
			h.add(reveal)
		}
		prev = seed
		h.minutes++
	}
	return h
}

func honestly(n uint64, _ []shuffle.Card) proof.Outcome {
	return []proof.Outcome{proof.Voided, proof.Unused, proof.Played}[min(n%10, 2)]
}

func voidingAces(_ uint64, cards []shuffle.Card) proof.Outcome {
	if cards[2]%13 == 12 {
		return proof.Voided
	}
	return proof.Played
}

func (h *house) write(path string, data []byte) {
	path = filepath.Join(h.dir, path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
		panic(err)
	}
}

func (h *house) publish(t *testing.T, keys ...string) *hands.Log {
	h.dir = t.TempDir()
	size := int64(len(h.entries))
	for _, tile := range tlog.NewTiles(proof.TileHeight, 0, size) {
		h.write(proof.TilePath(tile), must.Get(tlog.ReadTileData(tile, h)))
		if tile.L == 0 {
			var bundle []byte
			for _, entry := range h.entries[tile.N*proof.TileWidth:][:tile.W] {
				bundle = append(binary.BigEndian.AppendUint16(bundle, uint16(len(entry))), entry...)
			}
			tile.L = proof.BundleLevel
			h.write(proof.TilePath(tile), bundle)
		}
	}
	skey, vkey, err := note.GenerateKey(rand.NewChaCha8([32]byte{}), origin)
	head := proof.Checkpoint{Origin: origin, Size: size, Root: must.Get(tlog.TreeHash(size, h))}
	h.write("checkpoint", must.Get(note.Sign(&note.Note{Text: head.Text()}, must.Get(note.NewSigner(must.Get(skey, err))))))
	h.write("trust", []byte("log "+vkey+"\nquorum none\n"))
	return must.Get(hands.Open(t.Context(), filepath.Join(h.dir, "trust"), h.dir, keys...))
}

func TestHonestLogPasses(t *testing.T) {
	shoe := shuffle.Game{Deck: shuffle.Spanish, Decks: 6, Layout: shuffle.Shoe}
	h := new(house).play("a", holdem, 600, honestly).play("b", holdem, 600, honestly).play("c", shoe, 20, honestly)
	report := must.Get(lab.TestLog(h.publish(t)))
	var text strings.Builder
	report.Print(&text)
	for _, want := range []string{
		"1080 shuffles of a standard deck", "976 hands played, 122 voided, 122 unused", "voids: by table and seat",
		"a shoe of 6 spanish decks were not tested", "PASS at 99% confidence", "allowing for 29 tests",
	} {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
	text.Reset()
	if err := report.WriteHTML(&text); err != nil || strings.Contains(text.String(), "<b>") || !strings.Contains(text.String(), "<td>seat 0") {
		t.Errorf("the page is wrong: %v", err)
	}
}

func TestVoidsAreJudgedEvenInASmallLog(t *testing.T) {
	if report := must.Get(lab.TestLog(new(house).play("a", holdem, 200, honestly).publish(t))); report.Verdict != lab.TooSmall {
		t.Errorf("honest: %s", report.Summary())
	}
	report := must.Get(lab.TestLog(new(house).play("a", holdem, 200, honestly).play("b", holdem, 200, voidingAces).publish(t)))
	if row := report.Log.Voids[0]; report.Verdict != lab.Fail || row.Table != "b" || row.Place != "seat 1" || row.Trait != "holds an ace" {
		t.Errorf("%s: %+v", report.Summary(), row)
	}
}

func TestExport(t *testing.T) {
	log := new(house).play("007", holdem, 300, func(n uint64, _ []shuffle.Card) proof.Outcome {
		if n == 300 {
			return ""
		}
		return honestly(n, nil)
	}).play("b", holdem, 30, honestly).publish(t)
	selection := must.Get(export.Select("007", "2026-01-01T02:00+01:00", "2026-01-01T02:00:00Z"))

	var text bytes.Buffer
	dir := filepath.Join(t.TempDir(), "hands")
	for _, summary := range []export.Summary{must.Get(selection.CSV(log, &text)), must.Get(selection.Files(log, dir))} {
		if summary.Hands != 60 || len(summary.Open) > 0 {
			t.Errorf("%+v", summary)
		}
	}
	for from, closed := range map[string]int{"": 299, "2026-01-01T04:50Z": 9} {
		summary := must.Get(must.Get(export.Select("007", from, "")).CSV(log, new(bytes.Buffer)))
		if summary.Hands != closed || !slices.Equal(summary.Open, []uint64{300}) {
			t.Errorf("from %q: %+v", from, summary)
		}
	}
	rows := must.Get(csv.NewReader(&text).ReadAll())
	if files := must.Get(os.ReadDir(dir)); len(rows) != 61 || len(files) != 60 {
		t.Fatalf("%d rows and %d files", len(rows), len(files))
	}
	for i, row := range rows[1:] {
		result := log.Trust.Verify(must.Get(proof.ParseHandFile(must.Get(os.ReadFile(filepath.Join(dir, fmt.Sprint(61+i, ".json")))))))
		if result.Verdict != proof.Valid {
			t.Fatalf("hand %d: %s", 61+i, result.Problem)
		}
		want := map[string]string{
			"table": "'007", "hand": fmt.Sprint(61 + i), "outcome": string(result.Hand.Reveal.Outcome),
			"server_seed": result.Hand.Reveal.ServerSeed.String(), "reason": "'-1-1",
			"cards": strings.Trim(fmt.Sprintf("%v", result.Cards), "[]"), "board": strings.Trim(fmt.Sprintf("%v", result.Board), "[]"),
		}
		if result.Hand.Reveal.Outcome == proof.Played {
			want["reason"] = ""
		}
		for column, cell := range want {
			if got := row[slices.Index(rows[0], column)]; got != cell {
				t.Errorf("hand %d: %s is %q, want %q", 61+i, column, got, cell)
			}
		}
	}

	if _, err := selection.Files(log, dir); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Errorf("a second export into the folder gave %v", err)
	}
	if _, err := must.Get(export.Select("B", "", "")).CSV(log, &text); err == nil || !strings.Contains(err.Error(), "no table B") {
		t.Errorf("an unknown table gave %v", err)
	}
}

func TestNothingComesOfALogThatFailsItsAudit(t *testing.T) {
	const bundle = "tile/entries/001"
	for _, c := range []struct {
		verdict       proof.Verdict
		signed, later func(h *house)
	}{
		{proof.Invalid, func(h *house) { h.play("a", holdem, 1, honestly) }, func(*house) {}},
		{proof.Undecided, func(*house) {}, func(h *house) {
			h.write(bundle, bytes.Replace(must.Get(os.ReadFile(filepath.Join(h.dir, bundle))), []byte("-1-1"), []byte("lost"), 1))
		}},
		{proof.Undecided, func(*house) {}, func(h *house) { _ = os.Remove(filepath.Join(h.dir, bundle)) }},
	} {
		h, verdict := new(house).play("a", holdem, 200, honestly), c.verdict
		c.signed(h)
		log, all, dir := h.publish(t), must.Get(export.Select("a", "", "")), t.TempDir()
		c.later(h)
		var text bytes.Buffer
		_, statsErr := lab.TestLog(log)
		_, csvErr := all.CSV(log, &text)
		_, filesErr := all.Files(log, dir)
		for _, err := range []error{statsErr, csvErr, filesErr} {
			if audit, ok := errors.AsType[*hands.AuditError](err); !ok || audit.Verdict != verdict {
				t.Errorf("got %v, want %s", err, verdict)
			}
		}
		if files := must.Get(os.ReadDir(dir)); text.Len() > 0 || len(files) > 0 {
			t.Errorf("%s: %d bytes and %d files were written", verdict, text.Len(), len(files))
		}
	}
}

func TestHandsAreVisitedInOrderUntilAnErrorOrASignal(t *testing.T) {
	const count = 3000 // more than can be queued
	h := new(house).play("a", holdem, count, honestly)
	h.publish(t)
	full := errors.New("the disk is full")
	for _, stopAt := range []uint64{1, count} {
		ctx, cancel := context.WithCancel(t.Context())
		log := must.Get(hands.Open(ctx, filepath.Join(h.dir, "trust"), h.dir))
		var visited uint64
		_, err := log.Each(func(hand proof.Hand) error {
			if visited++; hand.Commit.Hand != visited {
				t.Errorf("visit %d was of hand %d", visited, hand.Commit.Hand)
			}
			if visited == stopAt {
				return full
			}
			return nil
		}, nil)
		if !errors.Is(err, full) || visited != stopAt {
			t.Errorf("an error at hand %d gave %v after %d visits", stopAt, err, visited)
		}
		_, err = log.Each(func(hand proof.Hand) error {
			if hand.Commit.Hand == stopAt {
				cancel()
			}
			return nil
		}, nil)
		if cancel(); err == nil {
			t.Errorf("a signal at hand %d gave no error", stopAt)
		}
	}
}

func FuzzSelect(f *testing.F) {
	f.Add("2026-01-01", "2026-01-01T00:00:00.001Z")
	f.Add("2026-01-01", "2026-01-01")
	f.Add("01/02/2026", "2026-01-01T10:00:00")
	f.Fuzz(func(t *testing.T, from, to string) {
		s, err := export.Select("a", from, to)
		if err == nil && ((s.From == nil) != (from == "") || (s.To == nil) != (to == "") || s.From != nil && s.To != nil && !s.From.Before(*s.To)) {
			t.Errorf("%q to %q was read as %+v", from, to, s)
		}
	})
}
