package hsm

import (
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/miekg/pkcs11"
)

// The values of Config.StoreKeys.
const (
	fromHMAC      = "hmac"
	fromSignature = "signature"
)

// secretMessage is the text whose signature is a secret. With its NUL it can be no checkpoint.
const secretMessage = "cutcard/v1 store keys\x00"

var errRandomSignatures = errors.New("the token signs one text in different ways, so no key can come from a signature")

// DeriveKey returns the secret for purpose, which is the same for the log's life.
// With the text "cutcard/v1 derive " followed by purpose, it is either
//
//	HMAC-SHA256(the log's HMAC key, text)
//	HKDF-SHA256(secret = the signature of "cutcard/v1 store keys\x00", no salt, info = text)
func (k *Key) DeriveKey(purpose string) ([32]byte, error) {
	text := "cutcard/v1 derive " + purpose
	return ask(k, func(s *session) ([32]byte, error) {
		// Whatever is stored under a key that the token will not give again is lost, so ask twice.
		first, err := s.derive(text)
		if err != nil {
			return first, err
		}
		second, err := s.derive(text)
		if err == nil && first != second {
			err = fmt.Errorf("%w: it gave two secrets for one text", errCorrupt)
		}
		return second, err
	})
}

func (s *session) derive(text string) (secret [32]byte, err error) {
	if s.storeKeys == fromHMAC {
		return s.mac(text)
	}
	signature, err := s.sign([]byte(secretMessage))
	if err != nil {
		return secret, err
	}
	defer clear(signature)
	key, err := hkdf.Key(sha256.New, signature, nil, text, len(secret))
	copy(secret[:], key)
	return secret, err
}

// checkDeterministic requires Ed25519 as RFC 8032 has it. Some devices add
// randomness, and their signatures verify just as well.
func (s *session) checkDeterministic() error {
	secrets := map[[32]byte]bool{}
	for range 4 {
		secret, err := s.derive("")
		if err != nil {
			return err
		}
		secrets[secret] = true
	}
	if len(secrets) > 1 {
		return errRandomSignatures
	}
	return nil
}

func (s *session) mac(text string) (sum [sha256.Size]byte, err error) {
	answer, err := s.operate(pkcs11.CKM_SHA256_HMAC, s.macKey, []byte(text))
	if err != nil {
		return sum, fmt.Errorf("computing an HMAC: %w", err)
	}
	if len(answer) != len(sum) {
		return sum, fmt.Errorf("%w: its HMAC has %d bytes", errCorrupt, len(answer))
	}
	return [sha256.Size]byte(answer), nil
}

// probe puts a harmless text through the key that the log's secrets come from.
func (s *session) probe() ([32]byte, error) {
	if s.storeKeys == fromHMAC {
		return s.mac(probe)
	}
	signature, err := s.sign([]byte(probe))
	return sha256.Sum256(signature), err
}

// ping makes a round trip to the device. A query about the session would not
// do: a library can answer that from memory.
func (s *session) ping() error {
	probed, err := s.probe()
	if err == nil && probed != s.probed {
		return fmt.Errorf("%w: its %s of a known text has changed", errCorrupt, s.storeKeys)
	}
	return err
}
