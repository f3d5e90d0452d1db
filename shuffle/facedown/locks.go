package facedown

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/cutcard/cutcard/shuffle"
)

const (
	slotLabel  = "cutcard/v2 slot"
	pieceLabel = "cutcard/v2 piece"
)

// Locks holds a lock for each slot and then one for each piece. A slot's lock opens to one piece and a piece's lock
// to one slot, so no card can be changed, and none can be in the deck twice. In JSON it is base64.
type Locks []byte

// An Opening shows which piece lies at one position of the cut deck.
type Opening struct {
	Position int          `json:"position"`
	Piece    int          `json:"piece"`
	Salt     shuffle.Seed `json:"salt"`
	Card     string       `json:"card,omitempty"` // the piece's name, which may be left out
}

// Hash returns what a commit logs of the locks.
func (l Locks) Hash() shuffle.Hash { return sha256.Sum256(l) }

// Check reports whether an opening holds. Its error never names the card.
func (l Locks) Check(game Game, cut Cut, o Opening) error {
	n := game.Size()
	switch {
	case len(l) != 2*n*sha256.Size || len(cut) != n:
		return fmt.Errorf("the locks and the cut are not those of a deck of %d", n)
	case o.Position < 0 || o.Position >= n || o.Piece < 0 || o.Piece >= n:
		return fmt.Errorf("the opening of position %d is not within a deck of %d", o.Position, n)
	case *l.at(cut[o.Position]) != lock(slotLabel, o.Salt, o.Piece):
		return fmt.Errorf("the card at position %d is not the one that was locked there", o.Position)
	case *l.at(n + o.Piece) != lock(pieceLabel, o.Salt, cut[o.Position]):
		return fmt.Errorf("the card at position %d is not locked to that place, so the deck may hold it twice",
			o.Position)
	case o.Card != "" && o.Card != game.Name(o.Piece):
		return fmt.Errorf("the card at position %d is given a false name", o.Position)
	}
	return nil
}

func (l Locks) at(i int) *[sha256.Size]byte { return (*[sha256.Size]byte)(l[i*sha256.Size:]) }

func lock(label string, salt shuffle.Seed, number int) [sha256.Size]byte {
	input := append(append(make([]byte, 0, 64), label...), salt[:]...)
	return sha256.Sum256(binary.BigEndian.AppendUint16(input, uint16(number)))
}

// An Escrow is a server seed encrypted to an escrow key, as a close logs it.
type Escrow [80]byte
