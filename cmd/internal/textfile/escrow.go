package textfile

import (
	"crypto/ecdh"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"strings"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
)

const maxKeySize = 16 << 10

var errNotX25519 = errors.New("it is not an X25519 key; make one with 'openssl genpkey -algorithm X25519'")

// EscrowKey reads a public escrow key, as `openssl pkey -pubout` writes it.
func EscrowKey(path string) (facedown.Key, error) {
	return parse(path, "escrow key", maxKeySize, func(text []byte) (facedown.Key, error) {
		if strings.Contains(string(text), "PRIVATE KEY-----") {
			return facedown.Key{}, errors.New("it holds a private key, which must stay off the appliance; " +
				"give the public one, from 'openssl pkey -in FILE -pubout'")
		}
		block, err := onePEM(text)
		if err != nil {
			return facedown.Key{}, err
		}
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(*ecdh.PublicKey) // which x509 gives for X25519 alone
		if !ok {
			return facedown.Key{}, errNotX25519
		}
		return facedown.Key(key.Bytes()), envelope.CheckKey(facedown.Key(key.Bytes()))
	})
}

// EscrowPrivateKey reads a private escrow key, as `openssl genpkey -algorithm X25519` writes it.
func EscrowPrivateKey(path string) (*ecdh.PrivateKey, error) {
	return parse(path, "escrow key", maxKeySize, func(text []byte) (*ecdh.PrivateKey, error) {
		block, err := onePEM(text)
		switch {
		case err != nil:
			return nil, err
		case block.Type == "PUBLIC KEY":
			return nil, errors.New("it is the public key; opening escrow takes the private one")
		case block.Type == "ENCRYPTED PRIVATE KEY":
			return nil, errors.New("it has a passphrase; pipe it in from 'openssl pkey -in FILE', and name it as -")
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		key, ok := parsed.(*ecdh.PrivateKey)
		if !ok {
			return nil, errNotX25519
		}
		return key, nil
	})
}

func onePEM(text []byte) (*pem.Block, error) {
	block, rest := pem.Decode(text)
	if block == nil {
		return nil, errors.New("it is not a whole PEM file, with a BEGIN line and an END line at the margin")
	}
	if second, _ := pem.Decode(rest); second != nil {
		return nil, errors.New("it holds more than one key; keep each in a file of its own")
	}
	return block, nil
}
