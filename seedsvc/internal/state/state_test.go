package state

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var sample = &Row{
	PrevSeed: Hide(sha256.Sum256([]byte("prev"))),
	Secrets:  []Secret{{Seed: Hide(sha256.Sum256([]byte("seed")))}},
	Ledger: Ledger{
		Name: "t", Progress: proof.Progress{Committed: 2, Closed: 1, Dealt: true},
		Open: []OpenHand{{
			Game:   shuffle.Game{Deck: shuffle.Spanish, Decks: 6, Layout: shuffle.Shoe},
			Client: "casino", Committed: time.UnixMilli(1000), Touched: time.UnixMilli(2000),
		}},
		Recent: []Steps{{1, 2, 4}, {3, 1 << 40, 0}},
	},
}

var faceDownSample = &Row{
	PrevSeed: sample.PrevSeed,
	Secrets:  []Secret{{sample.Secrets[0].Seed, []facedown.Escrow{{1}, {2}}}},
	Ledger: Ledger{
		Name: "t", Kind: FaceDown, Progress: sample.Progress, Recent: sample.Recent, LastCommit: shuffle.Hash{3},
		Open: []OpenHand{{Client: "casino", Committed: time.UnixMilli(1000), Touched: time.UnixMilli(2000), FaceDown: &FaceDownHand{
			CommitID: shuffle.Hash{3}, LastID: shuffle.Hash{4},
			Tickets: []facedown.Ticket{{Pledge: &shuffle.Hash{5}}, {Key: &facedown.Key{}}}, Seeds: []*shuffle.Seed{{6}, nil},
			Play: facedown.Play{
				Game:  facedown.Game{Deck: shuffle.Standard, Count: 8, Jokers: 16, Layout: facedown.Free, Hole: 3},
				Seats: 2, Draws: 700, Next: 400, Down: [64]byte{0: 7, 49: 1},
			},
		}}},
	},
}

func TestAFaceDownRowOpensWhole(t *testing.T) {
	s := sealer("log", "token")
	if got := must.Get(s.OpenRow(must.Get(s.SealRow(faceDownSample)))); !reflect.DeepEqual(got, faceDownSample) {
		t.Errorf("%+v", got)
	}
}

func sealer(vkey, token string) *Sealer {
	s, _ := NewSealer(vkey, func(purpose string) ([32]byte, error) { return sha256.Sum256([]byte(token + purpose)), nil })
	return s
}

func TestATableOpensOnlyInItsPlace(t *testing.T) {
	s := sealer("log", "token")
	row, err := s.SealRow(sample)
	if got, openErr := s.OpenRow(row); err != nil || openErr != nil || !reflect.DeepEqual(got, sample) || row.OpenSince != 1000 {
		t.Fatalf("%+v, %v, %v", got, err, openErr)
	}
	if again, _ := s.SealRow(sample); bytes.Equal(again.Sealed, row.Sealed) || bytes.Contains(row.Sealed, new(sample.Secrets[0].Expose())[:8]) {
		t.Error("the seal hides nothing")
	}
	moved := row
	moved.Name = "u"
	_, elsewhere := s.OpenRow(moved)
	_, asHead := s.OpenSummary(row.Sealed)
	_, otherLog := sealer("other", "token").OpenRow(row)
	_, otherToken := sealer("log", "other").OpenRow(row)
	if elsewhere == nil || asHead == nil || otherLog == nil || otherToken == nil {
		t.Error(elsewhere, asHead, otherLog, otherToken)
	}
}

func FuzzTable(f *testing.F) {
	plain, _ := sample.encode(nil)
	f.Add(plain)
	f.Add(must.Get(faceDownSample.encode(nil)))
	f.Fuzz(func(t *testing.T, plain []byte) {
		if table, err := decodeRow("t", plain); err == nil {
			if again, err := table.encode(nil); err != nil || !bytes.Equal(again, plain) {
				t.Errorf("%x reads as %+v", plain, table)
			}
		}
	})
}

func TestASeedCannotBePrintedOrMarshalled(t *testing.T) {
	seed := Hide(shuffle.Seed(bytes.Repeat([]byte{'z'}, 32)))
	var shown strings.Builder
	for _, value := range []any{seed, &seed, []Seed{seed}, struct{ hidden Seed }{seed}, &Row{PrevSeed: seed}} {
		for _, verb := range strings.Fields("%v %+v %#v %s %q %x %X %d %c") {
			fmt.Fprintf(&shown, verb, value)
		}
		slog.New(slog.NewTextHandler(&shown, nil)).Info("", "value", value)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "value", value)
	}
	if found := regexp.MustCompile(`(?i)z ?z|(7a\W*(0x)?){8}|(122\W+){4}|enp6`).FindString(shown.String()); found != "" {
		t.Errorf("it showed %s", found)
	}
	if text, err := json.Marshal(&Row{PrevSeed: seed}); err == nil {
		t.Errorf("it marshalled as %s", text)
	}
}

func TestARowOfAnUnknownKindDoesNotOpen(t *testing.T) {
	future := *sample
	future.Kind = 9
	s := sealer("log", "token")
	if _, err := s.OpenRow(must.Get(s.SealRow(&future))); !errors.Is(err, errEncoding) {
		t.Error(err)
	}
}
