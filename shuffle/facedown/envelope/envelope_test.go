package envelope

import (
	"crypto/ecdh"
	"encoding/hex"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type worked struct {
	ServerSeed, EscrowPrivateKey shuffle.Seed
	Locks                        facedown.Locks
	Deal, Close                  string
	Seats                        []struct {
		PrivateKey shuffle.Seed
		Envelope   []byte
		Cards      []facedown.Opening
	}
}

var holdem = facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}

func readWorked() worked {
	var vectors struct{ Worked worked }
	text := must.Get(os.ReadFile("../../testdata/face-down.json"))
	must.Do(json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true)))
	return vectors.Worked
}

func private(key shuffle.Seed) *ecdh.PrivateKey { return must.Get(ecdh.X25519().NewPrivateKey(key[:])) }

func TestEnvelopesOpenOnlyForTheirSeatAndStep(t *testing.T) {
	w := readWorked()
	id := proof.RecordID([]byte(w.Deal))
	for i, seat := range w.Seats {
		key := private(seat.PrivateKey)
		for _, sealed := range [][]byte{seat.Envelope, must.Get(Seal(PublicKey(key), id, seat.Cards))} {
			if got := must.Get(Open(key, holdem, id, sealed)); !slices.Equal(got, seat.Cards) {
				t.Errorf("seat %d got %v", i, got)
			}
			if _, err := Open(private(w.EscrowPrivateKey), holdem, id, sealed); err == nil {
				t.Error("another key opens it")
			}
			if _, err := Open(key, holdem, shuffle.Hash{1}, sealed); err == nil {
				t.Error("it opens at another step")
			}
			for n := range sealed {
				if _, err := Open(key, holdem, id, sealed[:n]); err == nil {
					t.Errorf("its first %d bytes open", n)
				}
			}
		}
		if _, err := Open(key, holdem, id, must.Get(seal(PublicKey(key), cardsLabel, id, []byte("odd")))); err == nil {
			t.Error("a part of an opening was read")
		}
	}
}

func TestEscrowIsBelievedOnlyIfItMakesTheLocks(t *testing.T) {
	w := readWorked()
	key, hash := private(w.EscrowPrivateKey), w.Locks.Hash()
	logged := must.Get(proof.ParseAnyRecord([]byte(w.Close))).(*proof.Close).Escrow[0]
	for _, escrow := range []facedown.Escrow{logged, must.Get(SealEscrow(PublicKey(key), hash, w.ServerSeed))} {
		if !slices.Equal(must.Get(OpenEscrow(key, holdem, hash, escrow)).Locks(), w.Locks) {
			t.Error("it opens to another deck")
		}
	}
	_, err := OpenEscrow(key, holdem, hash, must.Get(SealEscrow(PublicKey(key), hash, shuffle.Seed{1})))
	if err == nil || !strings.Contains(err.Error(), "committed locks") {
		t.Errorf("another seed gave %v", err)
	}
}

func TestKeysOfLowOrderAreRefused(t *testing.T) {
	for _, digits := range []string{
		strings.Repeat("00", 32), "01" + strings.Repeat("00", 31), strings.Repeat("00", 31) + "80",
		"e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
		"5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157",
		"ec" + strings.Repeat("ff", 30) + "7f", "ed" + strings.Repeat("ff", 30) + "7f", "ee" + strings.Repeat("ff", 30) + "7f",
	} {
		if err := CheckKey(facedown.Key(must.Get(hex.DecodeString(digits)))); !errors.Is(err, ErrKey) {
			t.Errorf("%s: %v", digits, err)
		}
	}
	must.Do(CheckKey(PublicKey(private(shuffle.Seed{1}))))
}

func BenchmarkSeal(b *testing.B) {
	key, cards := PublicKey(private(shuffle.Seed{1})), make([]facedown.Opening, 2)
	for b.Loop() {
		must.Get(Seal(key, shuffle.Hash{}, cards))
	}
}
