//go:build cgo

package softhsm

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/miekg/pkcs11"
)

// CreateToken calls Use(dir) and makes a token there. It works through the
// library, so that the PIN is in no command line; this process must not have a
// SoftHSM key open. The security officer's PIN is random and is not kept.
func CreateToken(dir, label, pin string) error {
	if label == "" || len(label) > 32 {
		return fmt.Errorf("the token label %q must have 1 to 32 bytes", label)
	}
	if len(pin) < 4 || len(pin) > 255 {
		return errors.New("a SoftHSM PIN must have 4 to 255 bytes")
	}
	module, err := Module()
	if err != nil {
		return err
	}
	if err := Use(dir); err != nil {
		return err
	}
	api := pkcs11.New(module)
	if api == nil {
		return fmt.Errorf("cannot load %s; reinstall SoftHSM", module)
	}
	defer api.Destroy()
	if err := api.Initialize(); err != nil {
		return fmt.Errorf("starting SoftHSM: %w", err)
	}
	if err := errors.Join(initToken(api, label, pin), api.Finalize()); err != nil {
		return fmt.Errorf("creating a SoftHSM token in %s: %w", dir, err)
	}
	return nil
}

func initToken(api *pkcs11.Ctx, label, pin string) error {
	slot, err := blankSlot(api, label)
	if err != nil {
		return err
	}
	officerPIN := rand.Text()
	if err := api.InitToken(slot, officerPIN, label); err != nil {
		return err
	}
	session, err := api.OpenSession(slot, pkcs11.CKF_SERIAL_SESSION|pkcs11.CKF_RW_SESSION)
	if err != nil {
		return err
	}
	if err := api.Login(session, pkcs11.CKU_SO, officerPIN); err != nil {
		return err
	}
	return api.InitPIN(session, pin)
}

// blankSlot returns the spare slot that SoftHSM offers, unless label is taken.
func blankSlot(api *pkcs11.Ctx, label string) (uint, error) {
	slots, err := api.GetSlotList(true)
	if err != nil {
		return 0, err
	}
	blank, err := uint(0), errors.New("no slot is free")
	for _, slot := range slots {
		switch token, failure := api.GetTokenInfo(slot); {
		case failure != nil:
			return 0, failure
		case token.Flags&pkcs11.CKF_TOKEN_INITIALIZED == 0:
			blank, err = slot, nil
		case token.Label == label:
			return 0, fmt.Errorf("a token is already labelled %q", label)
		}
	}
	return blank, err
}
