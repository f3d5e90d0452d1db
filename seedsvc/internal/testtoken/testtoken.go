// Package testtoken is a key in memory, for tests that steer a token or need
// many. A test checks that no program links it.
package testtoken

import (
	"crypto"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"io"
	"sync/atomic"
)

// A Token is a seedsvc.Token.
type Token struct {
	key ed25519.PrivateKey

	Signatures atomic.Int64
	// BeforeSign, if set, runs first. Its error is Sign's.
	BeforeSign atomic.Pointer[func() error]
}

// New makes a token with a fresh key.
func New() *Token {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return &Token{key: ed25519.NewKeyFromSeed(seed)}
}

// Public implements crypto.Signer.
func (t *Token) Public() crypto.PublicKey { return t.key.Public() }

// Sign implements crypto.Signer.
func (t *Token) Sign(_ io.Reader, message []byte, _ crypto.SignerOpts) ([]byte, error) {
	if before := t.BeforeSign.Load(); before != nil {
		if err := (*before)(); err != nil {
			return nil, err
		}
	}
	t.Signatures.Add(1)
	return ed25519.Sign(t.key, message), nil
}

// DeriveKey implements seedsvc.Token.
func (t *Token) DeriveKey(purpose string) ([32]byte, error) {
	return sha256.Sum256(append(t.key.Seed(), purpose...)), nil
}

// Err implements seedsvc.Token.
func (t *Token) Err() error { return nil }
