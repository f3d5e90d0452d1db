package seedsvc

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// SetEscrow replaces the escrow keys for hands committed from now on. Open hands keep those that their commits name.
func (s *Service) SetEscrow(keys []facedown.Key) error {
	if err := checkEscrow(keys); err != nil {
		return err
	}
	s.api.SetEscrow(slices.Clone(keys))
	return nil
}

func checkEscrow(keys []facedown.Key) error {
	if len(keys) > proof.MaxEscrowKeys {
		return fmt.Errorf("there may be %d escrow keys, not %d", proof.MaxEscrowKeys, len(keys))
	}
	for i, key := range keys {
		if slices.Contains(keys[:i], key) {
			return errors.New("the same escrow key is given twice")
		}
		if err := envelope.CheckKey(key); err != nil {
			return fmt.Errorf("escrow key %d: %w", i+1, err)
		}
	}
	return nil
}
