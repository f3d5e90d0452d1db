// Package shuffle turns seeds into cards, as section 1 of Cutcard's protocol
// describes. It is deterministic and draws no randomness of its own.
//
//	deckSeed := shuffle.DeckSeed(serverSeed, prevSeed, seatHashes)
//	cards, err := game.Shuffle(deckSeed)
//	seats, board, err := game.Split(cards, len(seatHashes))
package shuffle

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// A Seed is a server seed or a deck seed. It is secret until its hand is revealed.
type Seed [32]byte

// A Hash is a SHA-256 digest. It is never secret.
type Hash [32]byte

// Hash returns the commitment to s.
func (s Seed) Hash() Hash { return sha256.Sum256(s[:]) }

// Genesis returns the previous seed of a table's first hand.
func Genesis(origin, table string) Seed {
	return sha256.Sum256([]byte("cutcard/v1 genesis\n" + origin + "\n" + table + "\n"))
}

// SeatHash returns what the log records of a player's seed. The text is used
// as it is, even when it looks like hex. A seat that gave no seed has the zero
// Hash, not the SeatHash of empty text.
func SeatHash(seedHash Hash, playerSeed string) Hash {
	input := append(make([]byte, 0, 128), seedHash[:]...) // most fit on the stack
	return sha256.Sum256(append(input, playerSeed...))
}

// DeckSeed combines a hand's server seed, the previous hand's, and each seat's
// SeatHash.
func DeckSeed(serverSeed, prevSeed Seed, seats []Hash) Seed {
	input := append(append(make([]byte, 0, 96), serverSeed[:]...), prevSeed[:]...)
	if slices.ContainsFunc(seats, func(seat Hash) bool { return seat != Hash{} }) {
		players := sha256.New()
		for i := range seats {
			players.Write(seats[i][:])
		}
		input = players.Sum(input)
	}
	return sha256.Sum256(input)
}

// String returns s in lower-case hex.
func (s Seed) String() string { return hex.EncodeToString(s[:]) }

// String returns h in lower-case hex.
func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// MarshalText returns s in lower-case hex.
func (s Seed) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// MarshalText returns h in lower-case hex.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// UnmarshalText reads 64 hex digits in either case.
func (s *Seed) UnmarshalText(text []byte) error { return decodeHex((*[32]byte)(s), text) }

// UnmarshalText reads 64 hex digits in either case.
func (h *Hash) UnmarshalText(text []byte) error { return decodeHex((*[32]byte)(h), text) }

// ParseHex reads a seed or a hash as people paste it: 64 hex digits in either
// case, perhaps after 0x, and with any space around them.
func ParseHex(typed string) (h Hash, err error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(typed)), "0x")
	err = h.UnmarshalText([]byte(digits))
	return h, err
}

// decodeHex quotes none of its input, which may be a seed.
func decodeHex(dst *[32]byte, text []byte) error {
	var decoded [32]byte
	if len(text) != hex.EncodedLen(len(decoded)) {
		return fmt.Errorf("want 64 hex digits, got %d bytes", len(text))
	}
	if n, err := hex.Decode(decoded[:], text); err != nil {
		return fmt.Errorf("want 64 hex digits, but character %d or %d is not one", 2*n+1, 2*n+2)
	}
	*dst = decoded
	return nil
}
