// Package hsm makes an Ed25519 key in a PKCS#11 token into a [crypto.Signer]
// that checks every signature and recovers from the token's faults.
//
// A log owns two keys in the token: the signing key pair, found by its label,
// and a companion, whose label is computed from the public key. The companion
// is the token's memory that the signing key has had a log, and its kind fixes
// how [Key.DeriveKey] works: see Config.StoreKeys. It needs no data objects,
// which some devices lack; it still names a signing key that was relabelled;
// and the log does not open without it.
//
// The package initializes and finalizes the PKCS#11 library as it sees fit, so
// nothing else in the process may use that library.
package hsm

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

var (
	// ErrPINRefused means that the token refused the PIN, which is not tried again.
	ErrPINRefused = errors.New("the token refused the PIN")
	// ErrKeyUsed means that the key has had a log, and so may never start another.
	ErrKeyUsed = errors.New("the key has already had a log")
	// ErrNoKey means that the token lacks one of the log's keys.
	ErrNoKey = errors.New("key not found in the token")
)

// Config names a key in a token, and says how the device departs from PKCS#11 3.0.
type Config struct {
	Module string // path of the PKCS#11 library
	Token  string // label of the token; optional if Serial is set
	Label  string // label of the signing key pair
	PIN    string

	// A vendor's own numbers for Ed25519. Zero means the standard's.
	SignMechanism, KeyGenMechanism, KeyType uint
	// Curve is how a new key's curve is named: "oid", "edwards25519" or
	// "curve25519". If it is empty, they are offered in that order.
	Curve string

	// Timeout bounds each operation, opening included. Zero means 3 s.
	Timeout time.Duration

	// OnPINRefused is called once if the token refuses the PIN, whether on
	// opening or on a later login. An opening that is refused waits for it.
	OnPINRefused func()
	// OnStuck is called once if the library holds on to too many calls, or to
	// one for too long. Only the end of the process can free those threads.
	OnStuck func(error)

	// Serial, if set, is the token's serial number. It tells apart tokens with one label.
	Serial string
	// AllowExtractable accepts keys that can leave the token under a wrap key, and
	// has [Provision] make such keys. Keys that are not sensitive are always refused.
	AllowExtractable bool
	// StoreKeys is what a new log derives its secrets from: "hmac", the default,
	// or "signature", for a token without HMAC. The token remembers the choice.
	// [Open] follows the token, and refuses a StoreKeys that says otherwise.
	StoreKeys string

	trial string // the start of the labels of keys that [Try] will destroy
}

// PKCS#11 3.0's numbers for Ed25519, which the binding lacks.
const (
	ckkECEdwards           = 0x40
	ckmECEdwardsKeyPairGen = 0x1055
	ckmEdDSA               = 0x1057
)

// A curve is one way to name Ed25519 in CKA_EC_PARAMS.
type curve struct{ name, der string }

var curves = []curve{
	{"oid", "\x06\x03\x2b\x65\x70"},
	{"edwards25519", "\x13\x0cedwards25519"},
	{"curve25519", "\x13\x0acurve25519"},
}

func (c Config) curves() []curve {
	return slices.DeleteFunc(slices.Clone(curves), func(v curve) bool { return c.Curve != "" && c.Curve != v.name })
}

// withDefaults checks what is needed to reach the token, and fills in the rest.
func (c Config) withDefaults() (Config, error) {
	switch {
	case c.Module == "":
		return c, errors.New("hsm: no module is set; give the path of the device's PKCS#11 library")
	case c.Token == "" && c.Serial == "":
		return c, errors.New("hsm: no token is set; give the token's label or serial number")
	case c.StoreKeys != "" && c.StoreKeys != fromHMAC && c.StoreKeys != fromSignature:
		return c, fmt.Errorf(`hsm: unknown store_keys %q; use "hmac" or "signature"`, c.StoreKeys)
	case len(c.curves()) == 0:
		return c, fmt.Errorf(`hsm: unknown curve %q; use "oid", "edwards25519" or "curve25519"`, c.Curve)
	case c.Timeout < 0:
		return c, fmt.Errorf("hsm: the timeout, %v, is negative", c.Timeout)
	}
	c.SignMechanism = cmp.Or(c.SignMechanism, ckmEdDSA)
	c.KeyGenMechanism = cmp.Or(c.KeyGenMechanism, ckmECEdwardsKeyPairGen)
	c.KeyType = cmp.Or(c.KeyType, ckkECEdwards)
	c.Timeout = cmp.Or(c.Timeout, 3*time.Second)
	return c, nil
}
