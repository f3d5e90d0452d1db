package anchor

import (
	"crypto/ecdsa"
	"errors"
	"math/big"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"
	"github.com/ethereum/go-ethereum/rlp"

	"github.com/cutcard/cutcard/cmd/internal/chain"
)

// A Key signs for the publisher's account.
type Key struct {
	Account chain.Address
	private *ecdsa.PrivateKey
}

// ParseKey reads a secp256k1 key in hex. Its error quotes nothing.
func ParseKey(text string) (Key, error) {
	private, err := crypto.HexToECDSA(strings.TrimPrefix(strings.ToLower(text), "0x"))
	if err != nil {
		return Key{}, errors.New("the chain key must be 64 hex digits, such as `openssl rand -hex 32` prints")
	}
	return Key{chain.Address(crypto.PubkeyToAddress(private.PublicKey)), private}, nil
}

// sign returns an attempt as an EIP-1559 transaction from the account to itself.
// Signatures are deterministic, so it can be made again from its listing.
func (k Key) sign(chainID uint64, l listing, attempt chain.Attempt) (raw chain.Data, hash chain.Hash, err error) {
	const noValue = uint64(0)
	to, noAccessList := k.Account[:], []any{}
	fields := []any{chainID, l.nonce, attempt.Tip, attempt.MaxFee, attempt.Gas, to, noValue, l.Checkpoint, noAccessList}
	unsigned, err := envelope(fields)
	if err != nil {
		return nil, hash, err
	}
	signature, err := crypto.Sign(crypto.Keccak256(unsigned), k.private)
	if err != nil {
		return nil, hash, err
	}
	r, s, parity := new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:64]), signature[64]
	raw, err = envelope(append(fields, parity, r, s))
	return raw, chain.Hash(crypto.Keccak256Hash(raw)), err
}

func envelope(fields []any) ([]byte, error) {
	const dynamicFeeType = 2
	encoded, err := rlp.EncodeToBytes(fields)
	return append([]byte{dynamicFeeType}, encoded...), err
}
