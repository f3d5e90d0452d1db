// Package escrow opens closed face-down hands with private escrow keys.
package escrow

import (
	"cmp"
	"crypto/ecdh"
	"errors"
	"slices"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// ErrOtherKey marks a hand that none of the keys was meant to open. It is no fault of the house's.
var ErrOtherKey = errors.New("the hand is not in escrow with this key")

// Keys reads the files that --escrow-key names.
func Keys(paths []string) (keys []*ecdh.PrivateKey, err error) {
	for _, path := range paths {
		key, err := textfile.EscrowPrivateKey(path)
		if err != nil {
			return nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// Deck returns a closed hand's deck, checked against its locks. Any error but ErrOtherKey shows that the house
// spoiled the escrow of one of the keys, and the deck is then returned too if another of them opens it.
func Deck(hand proof.FaceDownHand, keys ...*ecdh.PrivateKey) (deck *facedown.Deck, spoiled error) {
	for i, named := range hand.Commit.Escrow {
		k := slices.IndexFunc(keys, func(key *ecdh.PrivateKey) bool { return envelope.PublicKey(key) == named })
		if k < 0 {
			continue
		}
		opened, err := envelope.OpenEscrow(keys[k], hand.Commit.Game, hand.Commit.LocksHash, hand.Close.Escrow[i])
		deck, spoiled = cmp.Or(deck, opened), cmp.Or(spoiled, err)
	}
	if deck == nil && spoiled == nil {
		return nil, ErrOtherKey
	}
	return deck, spoiled
}
