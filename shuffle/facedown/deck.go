package facedown

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
)

// A Deck is a hand's shuffled pieces, before the cut. It is as secret as its server seed, so it prints as a
// placeholder. It is safe for concurrent use.
type Deck struct {
	game  Game
	seed  shuffle.Seed
	order []int // the piece in each slot
}

// NewDeck shuffles the game's pieces. It computes no lock and no salt.
func NewDeck(game Game, serverSeed shuffle.Seed) (*Deck, error) {
	if err := game.Check(); err != nil {
		return nil, err
	}
	mac := hmac.New(sha256.New, serverSeed[:])
	mac.Write([]byte("cutcard/v2 order"))
	return &Deck{game, serverSeed, shuffled(shuffle.Seed(mac.Sum(nil)), game.Size())}, nil
}

// Format keeps the seed and the order out of logs and errors.
func (Deck) Format(f fmt.State, _ rune) { fmt.Fprint(f, "(a secret deck)") }

// Locks returns the deck's locks, which are public.
func (d *Deck) Locks() Locks {
	locks, salts := make(Locks, 2*len(d.order)*sha256.Size), d.salts()
	for slot, piece := range d.order {
		salt := salts.of(slot)
		*locks.at(slot) = lock(slotLabel, salt, piece)
		*locks.at(len(d.order) + piece) = lock(pieceLabel, salt, slot)
	}
	return locks
}

// Open returns the openings of some positions, and computes only their salts. It panics on a position that is not
// in the deck, which Play never gives.
func (d *Deck) Open(cut Cut, positions []int) []Opening {
	openings, salts := make([]Opening, len(positions)), d.salts()
	for i, position := range positions {
		slot := cut[position]
		openings[i] = Opening{position, d.order[slot], salts.of(slot), d.game.Name(d.order[slot])}
	}
	return openings
}

// Pieces returns the piece at every position after the cut, from the top.
func (d *Deck) Pieces(cut Cut) []int {
	pieces := make([]int, len(cut))
	for position, slot := range cut {
		pieces[position] = d.order[slot]
	}
	return pieces
}

type salts struct {
	mac    hash.Hash
	buffer []byte
}

func (d *Deck) salts() salts {
	return salts{hmac.New(sha256.New, d.seed[:]), make([]byte, 0, sha256.Size)}
}

func (s salts) of(slot int) shuffle.Seed {
	s.mac.Reset()
	s.mac.Write(binary.BigEndian.AppendUint16(append(s.buffer, "cutcard/v2 salt"...), uint16(slot)))
	return shuffle.Seed(s.mac.Sum(s.buffer))
}

// shuffled is version 1's shuffle of the numbers below n, in dealing order.
func shuffled(seed shuffle.Seed, n int) []int {
	list := make([]int, n)
	for i := range list {
		list[i] = i
	}
	for swap := range shuffle.Swaps(seed, n) {
		list[swap.I], list[swap.J] = list[swap.J], list[swap.I]
	}
	slices.Reverse(list)
	return list
}
