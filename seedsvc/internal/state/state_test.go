package state

import (
	"bytes"
	"crypto/sha256"
	"reflect"
	"testing"
	"time"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var sample = &Table{
	Progress: proof.Progress{Committed: 2, Closed: 1, Dealt: true},
	PrevSeed: sha256.Sum256([]byte("prev")),
	Open: []OpenHand{{
		Seed: sha256.Sum256([]byte("seed")), Game: shuffle.Game{Deck: shuffle.Spanish, Decks: 6, Layout: shuffle.Shoe},
		Client: "casino", Committed: time.UnixMilli(1000), Touched: time.UnixMilli(2000),
	}},
	Recent: []Steps{{1, 2, 4}, {3, 1 << 40, 0}},
}

func sealer(vkey, token string) *Sealer {
	s, _ := NewSealer(vkey, func(purpose string) ([32]byte, error) { return sha256.Sum256([]byte(token + purpose)), nil })
	return s
}

func TestATableOpensOnlyInItsPlace(t *testing.T) {
	s := sealer("log", "token")
	row, err := s.SealTable("t", sample)
	if got, openErr := s.OpenTable(row); err != nil || openErr != nil || !reflect.DeepEqual(got, sample) || row.OpenSince != 1000 {
		t.Fatalf("%+v, %v, %v", got, err, openErr)
	}
	if again, _ := s.SealTable("t", sample); bytes.Equal(again.Sealed, row.Sealed) || bytes.Contains(row.Sealed, sample.Open[0].Seed[:8]) {
		t.Error("the seal hides nothing")
	}
	moved := row
	moved.Name = "u"
	_, elsewhere := s.OpenTable(moved)
	_, asHead := s.OpenHead(row.Sealed)
	_, otherLog := sealer("other", "token").OpenTable(row)
	_, otherToken := sealer("log", "other").OpenTable(row)
	if elsewhere == nil || asHead == nil || otherLog == nil || otherToken == nil {
		t.Error(elsewhere, asHead, otherLog, otherToken)
	}
}

func FuzzTable(f *testing.F) {
	plain, _ := sample.encode()
	f.Add(plain)
	f.Fuzz(func(t *testing.T, plain []byte) {
		if table, err := decodeTable(plain); err == nil {
			if again, err := table.encode(); err != nil || !bytes.Equal(again, plain) {
				t.Errorf("%x reads as %+v", plain, table)
			}
		}
	})
}
