package facedown

import (
	"crypto/sha256"
	"fmt"

	"github.com/cutcard/cutcard/shuffle"
)

// A Key is an X25519 public key: a seat's for one hand, or an escrow holder's.
type Key [32]byte

// String returns k in lower-case hex.
func (k Key) String() string { return shuffle.Hash(k).String() }

// MarshalText returns k in lower-case hex.
func (k Key) MarshalText() ([]byte, error) { return shuffle.Hash(k).MarshalText() }

// UnmarshalText reads 64 hex digits in either case.
func (k *Key) UnmarshalText(text []byte) error { return (*shuffle.Hash)(k).UnmarshalText(text) }

// A Ticket is what a seat gives for one hand. Without a pledge the seat does not cut, and without a key its cards go
// to the game server in the clear.
type Ticket struct {
	Pledge *shuffle.Hash `json:"pledge,omitzero"`
	Key    *Key          `json:"key,omitzero"`
}

// Pledge returns the hash that binds a seat to its seed before the seed is disclosed.
func Pledge(seatSeed shuffle.Seed) shuffle.Hash {
	return sha256.Sum256(append([]byte("cutcard/v2 pledge"), seatSeed[:]...))
}

// CheckSeeds reports whether seeds has every pledged seed at its seat, and nil at each other seat. Leaving a seed
// out would let the house choose among decks. The error names the seat.
func CheckSeeds(tickets []Ticket, seeds []*shuffle.Seed) error {
	if len(seeds) != len(tickets) {
		return fmt.Errorf("the commit has %d seats, and the deal has %d", len(tickets), len(seeds))
	}
	for seat, seed := range seeds {
		switch pledge := tickets[seat].Pledge; {
		case pledge == nil && seed != nil:
			return fmt.Errorf("seat %d has a seed, but gave no pledge", seat)
		case pledge != nil && seed == nil:
			return fmt.Errorf("seat %d gave a pledge, but its seed is missing", seat)
		case pledge != nil && *pledge != Pledge(*seed):
			return fmt.Errorf("the seed of seat %d is not the one that it pledged", seat)
		}
	}
	return nil
}

// CheckMissing reports whether a close may name these seats as having kept their seeds back.
func CheckMissing(tickets []Ticket, missing []int) error {
	for i, seat := range missing {
		if seat < 0 || seat >= len(tickets) || tickets[seat].Pledge == nil {
			return fmt.Errorf("seat %d cannot be missing, since it gave no pledge", seat)
		}
		if i > 0 && seat <= missing[i-1] {
			return fmt.Errorf("missing seats come once each and in rising order, but %d follows %d", seat, missing[i-1])
		}
	}
	return nil
}

// A Cut gives the slot at each position, counted from the top of the deck.
type Cut []int

// NewCut cuts the deck of a game that passes Check. The seeds must have passed CheckSeeds.
func NewCut(game Game, commitID shuffle.Hash, seeds []*shuffle.Seed) Cut {
	input := append(append(make([]byte, 0, 512), "cutcard/v2 cut"...), commitID[:]...)
	for _, seed := range seeds {
		if seed != nil {
			input = append(input, seed[:]...)
		}
	}
	return shuffled(sha256.Sum256(input), game.Size())
}
