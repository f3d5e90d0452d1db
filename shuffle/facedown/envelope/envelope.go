// Package envelope encrypts the secrets of a face-down hand: a seat's cards to its key, and the server seed to an
// escrow key. Both use HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and AES-128-GCM.
//
// It stands apart from package facedown so that a program that only verifies links no HPKE.
package envelope

import (
	"crypto/ecdh"
	"crypto/hpke"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"

	circl "github.com/cloudflare/circl/hpke"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

const (
	cardsLabel  = "cutcard/v2 cards"
	escrowLabel = "cutcard/v2 escrow"
	openingSize = 2 + 2 + len(shuffle.Seed{})
)

// ErrKey marks a public key that HPKE refuses, because it is a point of low order.
var ErrKey = errors.New("HPKE refuses the key, since anyone could read what is encrypted to it")

// PublicKey returns the key that goes into a ticket or a config. Make private keys with ecdh.X25519.
func PublicKey(private *ecdh.PrivateKey) (key facedown.Key) {
	copy(key[:], private.PublicKey().Bytes())
	return key
}

// CheckKey reports whether anything can be sealed to key.
func CheckKey(key facedown.Key) error {
	_, err := seal(key, cardsLabel, shuffle.Hash{}, nil)
	return err
}

// Seal encrypts a seat's openings from the step whose record has the given id. They come by rising position.
func Seal(key facedown.Key, stepID shuffle.Hash, openings []facedown.Opening) ([]byte, error) {
	plaintext := make([]byte, 0, len(openings)*openingSize)
	for _, o := range openings {
		plaintext = binary.BigEndian.AppendUint16(plaintext, uint16(o.Position))
		plaintext = binary.BigEndian.AppendUint16(plaintext, uint16(o.Piece))
		plaintext = append(plaintext, o.Salt[:]...)
	}
	return seal(key, cardsLabel, stepID, plaintext)
}

// Open decrypts an envelope and names its cards. Anyone can seal one, so believe them only after
// proof.FaceDownHand.CheckCards.
func Open(key *ecdh.PrivateKey, game facedown.Game, stepID shuffle.Hash, envelope []byte) ([]facedown.Opening, error) {
	plaintext, err := open(key, cardsLabel, stepID, envelope)
	if err != nil {
		return nil, errors.New("the envelope does not open with this key at this step")
	}
	if len(plaintext)%openingSize != 0 {
		return nil, errors.New("the envelope does not hold whole openings")
	}
	var openings []facedown.Opening
	for b := range slices.Chunk(plaintext, openingSize) {
		piece := int(binary.BigEndian.Uint16(b[2:]))
		openings = append(openings, facedown.Opening{
			Position: int(binary.BigEndian.Uint16(b)), Piece: piece, Salt: shuffle.Seed(b[4:]), Card: game.Name(piece),
		})
	}
	return openings, nil
}

// SealEscrow encrypts a hand's server seed, for its close.
func SealEscrow(key facedown.Key, locksHash shuffle.Hash, serverSeed shuffle.Seed) (facedown.Escrow, error) {
	sealed, err := seal(key, escrowLabel, locksHash, serverSeed[:])
	if err != nil {
		return facedown.Escrow{}, err
	}
	return facedown.Escrow(sealed), nil
}

// OpenEscrow returns a closed hand's deck, after making its locks again and comparing them with the committed hash.
func OpenEscrow(
	key *ecdh.PrivateKey, game facedown.Game, locksHash shuffle.Hash, escrow facedown.Escrow,
) (*facedown.Deck, error) {
	serverSeed, err := open(key, escrowLabel, locksHash, escrow[:])
	if err != nil {
		return nil, errors.New("the escrow does not open with this key")
	}
	deck, err := facedown.NewDeck(game, shuffle.Seed(serverSeed))
	if err != nil {
		return nil, err
	}
	if deck.Locks().Hash() != locksHash {
		return nil, errors.New("the seed in escrow does not make the committed locks")
	}
	return deck, nil
}

// seal is most of the appliance's work for a face-down hand, and CIRCL does it faster than crypto/hpke.
func seal(key facedown.Key, label string, subject shuffle.Hash, plaintext []byte) ([]byte, error) {
	const kem = circl.KEM_X25519_HKDF_SHA256
	public, err := kem.Scheme().UnmarshalBinaryPublicKey(key[:])
	if err != nil {
		return nil, ErrKey
	}
	suite := circl.NewSuite(kem, circl.KDF_HKDF_SHA256, circl.AEAD_AES128GCM)
	sender, err := suite.NewSender(public, info(label, subject))
	if err != nil {
		return nil, err
	}
	encapsulated, sealer, err := sender.Setup(rand.Reader) // which cannot fail, so only the key can
	if err != nil {
		return nil, ErrKey
	}
	ciphertext, err := sealer.Seal(plaintext, nil)
	if err != nil {
		return nil, err
	}
	return append(encapsulated, ciphertext...), nil
}

func open(key *ecdh.PrivateKey, label string, subject shuffle.Hash, sealed []byte) ([]byte, error) {
	private, err := hpke.NewDHKEMPrivateKey(key)
	if err != nil {
		return nil, err
	}
	return hpke.Open(private, hpke.HKDFSHA256(), hpke.AES128GCM(), info(label, subject), sealed)
}

func info(label string, subject shuffle.Hash) []byte { return append([]byte(label), subject[:]...) }
