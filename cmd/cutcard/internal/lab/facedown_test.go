package lab_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/x509"
	"encoding/csv"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var (
	flop   = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	paiGow = facedown.Game{Deck: shuffle.Standard, Count: 1, Jokers: 1, Layout: facedown.Free, Hole: 7}
	seats  = facedown.Game{Deck: facedown.Numbers, Count: 6, Layout: facedown.Free, Hole: 1}
)

func escrowKey(n byte) *ecdh.PrivateKey {
	return must.Get(ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{n}, 32)))
}

func keyFile(t *testing.T, n byte) string {
	path, der := filepath.Join(t.TempDir(), "key.pem"), must.Get(x509.MarshalPKCS8PrivateKey(escrowKey(n)))
	if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A dealer plays two seats face down, with escrow for key 1. It turns three cards, and shows seat 1's.
type dealer struct {
	table  string
	game   facedown.Game
	hands  uint64
	decide func(n uint64, pieces []int) proof.Outcome
	spoils uint64 // the hand whose escrow holds another seed
}

func fairly(n uint64, _ []int) proof.Outcome { return honestly(n, nil) }

func (h *house) playFaceDown(d dealer) *house {
	draw, key := seeded(d.table[0]), envelope.PublicKey(escrowKey(1))
	add := func(record proof.Record) proof.Link {
		h.add(record)
		return proof.Link{Index: int64(len(h.entries) - 1), ID: proof.RecordID(h.entries[len(h.entries)-1])}
	}
	var commit proof.Link
	for n := uint64(1); n <= d.hands; n++ {
		serverSeed, seatSeed := must.Get(draw()), must.Get(draw())
		deck, pledge, seeds := must.Get(facedown.NewDeck(d.game, serverSeed)), facedown.Pledge(seatSeed), []*shuffle.Seed{&seatSeed, nil}
		step := proof.Step{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(h.minutes * time.Minute), Table: d.table, Hand: n}
		locks := deck.Locks().Hash()
		commit = add(&proof.FaceDownCommit{
			Step: step, After: commit, Ref: fmt.Sprint(n), Game: d.game, LocksHash: locks,
			Seats: []facedown.Ticket{{Pledge: &pledge}, {}}, Escrow: []facedown.Key{key},
		})
		if n == d.spoils {
			serverSeed = seatSeed
		}
		end := &proof.Close{Step: step, After: commit, Escrow: []facedown.Escrow{must.Get(envelope.SealEscrow(key, locks, serverSeed))}}
		if end.Outcome = d.decide(n, deck.Pieces(facedown.NewCut(d.game, commit.ID, seeds))); end.Outcome != proof.Played {
			end.Reason = "crash"
		}
		if end.Outcome == proof.Unused {
			end.Missing = []int{0}
		} else {
			end.After = add(&proof.Draw{Step: step, After: add(&proof.FaceDownDeal{Step: step, After: commit, Seeds: seeds}), Number: 1, Moves: []facedown.Move{
				{Kind: facedown.Up, First: 2 * d.game.Hole, Count: 3}, {Kind: facedown.Show, First: d.game.Hole, Count: d.game.Hole},
			}})
		}
		add(end)
		h.minutes++
	}
	return h
}

func wantPrinted(t *testing.T, report *lab.Report, phrases ...string) {
	t.Helper()
	var text strings.Builder
	report.Print(&text)
	for _, want := range phrases {
		if !strings.Contains(text.String(), want) {
			t.Errorf("no %q in\n%s", want, &text)
		}
	}
	if err := report.WriteHTML(&text); err != nil {
		t.Error(err)
	}
}

func TestFaceDownDecksAreTestedWithTheKey(t *testing.T) {
	h := new(house).playFaceDown(dealer{"p", paiGow, 1112, fairly, 0}).playFaceDown(dealer{"s", seats, 1112, fairly, 0})
	wantPrinted(t, must.Get(lab.TestLog(h.publish(t, keyFile(t, 2), keyFile(t, 1)))),
		"1000 shuffles of a standard deck with a joker (face down)", "1000 shuffles of a deck of 6 numbers (face down)",
		"The decks of 2224 face-down hands came from escrow", "PASS at 99% confidence", "allowing for 31 tests")
}

func TestFaceDownHandsAreNotLeftOutInSilence(t *testing.T) {
	h := new(house).play("a", holdem, 1200, honestly).playFaceDown(dealer{"f", flop, 20, fairly, 0})
	wantPrinted(t, must.Get(lab.TestLog(h.publish(t))), "976 hands played", "PASS at 99% confidence",
		"18 face-down hands were counted but not tested: their cards can be read only with --escrow-key", "This leaves out 18")
	wantPrinted(t, must.Get(lab.TestLog(h.publish(t, keyFile(t, 2)))), "name none of the escrow keys", "This leaves out 18")
}

func TestFaceDownVoidsAreCompared(t *testing.T) {
	for _, c := range []struct {
		game         facedown.Game
		disliked     func(piece int) bool
		place, trait string
	}{
		{flop, func(piece int) bool { return piece%13 == 12 }, "seat 1", "holds an ace"},
		{paiGow, func(piece int) bool { return piece%13 == 12 }, "card 3 of the shoe", "is an ace"},
		{seats, func(piece int) bool { return piece == 5 }, "number 3 drawn", "is the highest"},
	} {
		h := new(house).playFaceDown(dealer{"f", c.game, 200, func(_ uint64, pieces []int) proof.Outcome {
			if c.disliked(pieces[2]) {
				return proof.Voided
			}
			return proof.Played
		}, 0})
		report := must.Get(lab.TestLog(h.publish(t, keyFile(t, 1))))
		if row := report.Log.Voids[0]; report.Verdict != lab.Fail || row.Place != c.place || row.Trait != c.trait {
			t.Errorf("%s: %+v", report.Summary(), row)
		}
	}
}

func TestASpoiledEscrowFailsTheReportAndTheRestIsRead(t *testing.T) {
	h := new(house).play("a", holdem, 1200, honestly).playFaceDown(dealer{"f", flop, 5, fairly, 3})
	report := must.Get(lab.TestLog(h.publish(t, keyFile(t, 1))))
	wantPrinted(t, report, "shuffles of a standard deck", "FAIL. The house spoiled the escrow of 1 ", "table f, hand 3")
	if faceDown := report.Log.FaceDown; report.Verdict != lab.Fail || report.AdjustedP < report.Alpha ||
		faceDown.Checked != 4 || faceDown.Sealed != 0 {
		t.Errorf("%s: %+v", report.Summary(), faceDown)
	}

	var text bytes.Buffer
	log := h.publish(t, keyFile(t, 1))
	must.Get(must.Get(export.Select("f", "", "")).CSV(log, &text))
	rows := must.Get(csv.NewReader(&text).ReadAll())
	for hand := 2; hand <= 5; hand++ { // hand 1 is never dealt
		if cards := rows[hand][slices.Index(rows[0], "cards")]; (cards == "") != (hand == 3) || log.Spoiled.Hands != 1 {
			t.Errorf("hand %d has the cards %q, and %v", hand, cards, log.Spoiled)
		}
	}
}

func TestASpoiledEscrowAccusesOnlyIfItIsSigned(t *testing.T) {
	want := func(verdict proof.Verdict, problem string, log *hands.Log) {
		t.Helper()
		var text bytes.Buffer
		_, statsErr := lab.TestLog(log)
		_, csvErr := must.Get(export.Select("f", "", "")).CSV(log, &text)
		for _, err := range []error{statsErr, csvErr} {
			audit, ok := errors.AsType[*hands.AuditError](err)
			if !ok || audit.Verdict != verdict || !strings.Contains(audit.Problem, problem) || text.Len() > 0 {
				t.Errorf("got %v after %d bytes, want %s", err, text.Len(), verdict)
			}
		}
	}
	h := new(house).playFaceDown(dealer{"f", flop, 5, fairly, 0})
	log, path := h.publish(t, keyFile(t, 1)), fmt.Sprint("tile/entries/000.p/", len(h.entries))
	bundle := must.Get(os.ReadFile(filepath.Join(h.dir, path)))
	copy(bundle[len(bundle)-9:], "00000000")
	h.write(path, bundle)
	want(proof.Undecided, path, log)
}

func TestFaceDownExport(t *testing.T) {
	h := new(house).playFaceDown(dealer{"f", flop, 12, fairly, 0}).play("a", holdem, 3, honestly)
	selection := must.Get(export.Select("f", "2026-01-01T00:09Z", ""))
	for _, keys := range [][]string{nil, {keyFile(t, 1)}} {
		var text bytes.Buffer
		log, dir := h.publish(t, keys...), t.TempDir()
		for _, summary := range []export.Summary{must.Get(selection.CSV(log, &text)), must.Get(selection.Files(log, dir))} {
			if summary.Hands != 3 || summary.Sealed != 2-2*len(keys) {
				t.Errorf("%+v", summary)
			}
		}
		rows := must.Get(csv.NewReader(&text).ReadAll())
		for i, outcome := range []string{"void", "unused", "played"} {
			path := filepath.Join(dir, fmt.Sprint(10+i, ".json"))
			result := log.Trust.VerifyFaceDown(must.Get(proof.ParseFaceDownFile(must.Get(os.ReadFile(path)))))
			if result.Verdict != proof.Valid || keys != nil && must.Get(os.Stat(path)).Mode()&0o077 != 0 {
				t.Fatalf("%s is %s, or not private: %s", path, result.Verdict, result.Problem)
			}
			want := map[string]string{"ref": fmt.Sprint("'", 10+i), "hole_cards": "", "board": "", "shown": "", "server_seed": ""}
			if outcome == "unused" {
				want["missing_seats"], want["cards"] = "0", ""
			} else if want["moves"] = "down 0 2 0 / down 2 2 1 / up 4 3 / show 2 2"; keys != nil {
				name := func(position int) string { return result.Cards[position].Name }
				want["shown"], want["board"] = name(2)+" "+name(3), name(4)+" "+name(5)+" "+name(6)
				want["hole_cards"] = name(0) + " " + name(1) + " / " + want["shown"]
			}
			for column, cell := range want {
				if got := rows[1+i][slices.Index(rows[0], column)]; got != cell {
					t.Errorf("the %s hand's %s is %q, want %q", outcome, column, got, cell)
				}
			}
		}
	}
}
