package chain

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// An Address names an account.
type Address [20]byte

// A Hash names a transaction or a block.
type Hash [32]byte

// Data is bytes as JSON-RPC writes them.
type Data []byte

// A Quantity is a number as JSON-RPC writes it.
type Quantity uint64

func (a Address) String() string { return Data(a[:]).String() }
func (h Hash) String() string    { return Data(h[:]).String() }
func (d Data) String() string    { return "0x" + hex.EncodeToString(d) }

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (d Data) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// MarshalText implements encoding.TextMarshaler.
func (q Quantity) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "%#x", uint64(q)), nil }

// UnmarshalText reads hex in either case.
func (a *Address) UnmarshalText(text []byte) error { return decodeFixed(a[:], text) }

// UnmarshalText reads hex in either case.
func (h *Hash) UnmarshalText(text []byte) error { return decodeFixed(h[:], text) }

// UnmarshalText reads hex in either case.
func (d *Data) UnmarshalText(text []byte) (err error) {
	digits, prefixed := strings.CutPrefix(strings.ToLower(string(text)), "0x")
	if *d, err = hex.DecodeString(digits); err != nil || !prefixed {
		return errors.New("it is not 0x and pairs of hex digits")
	}
	return nil
}

// UnmarshalText reads hex in either case.
func (q *Quantity) UnmarshalText(text []byte) error {
	digits, prefixed := strings.CutPrefix(string(text), "0x")
	n, err := strconv.ParseUint(digits, 16, 64)
	if err != nil || !prefixed {
		return errors.New("it is not 0x and a 64-bit number in hex")
	}
	*q = Quantity(n)
	return nil
}

func decodeFixed(into, text []byte) error {
	var data Data
	if data.UnmarshalText(text) != nil || len(data) != len(into) {
		return fmt.Errorf("it is not 0x and %d hex digits", 2*len(into))
	}
	copy(into, data)
	return nil
}
