package config

import (
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Escrow names who may read a face-down hand once it has closed.
type Escrow struct {
	Keys []string `toml:"keys"` // PEM files, each with one public key
}

// Read returns the keys in the config's order. Load leaves this out, so that a bad file stops no admin command.
func (e Escrow) Read() (keys []facedown.Key, err error) {
	if len(e.Keys) > proof.MaxEscrowKeys {
		return nil, fmt.Errorf("there are %d escrow keys, but a hand can name at most %d",
			len(e.Keys), proof.MaxEscrowKeys)
	}
	for _, path := range e.Keys {
		key, err := textfile.EscrowKey(path)
		if err != nil {
			return nil, err
		}
		if same := slices.Index(keys, key); same >= 0 {
			return nil, fmt.Errorf("%s and %s hold the same escrow key; name it once", e.Keys[same], path)
		}
		keys = append(keys, key)
	}
	return keys, nil
}
