package hsm

import (
	"context"
	"fmt"

	"github.com/miekg/pkcs11"
)

// A Device is a token's account of itself.
type Device struct {
	Manufacturer, Model, Serial, Firmware string
}

func describe(token pkcs11.TokenInfo) Device {
	return Device{
		Manufacturer: unpad(token.ManufacturerID),
		Model:        unpad(token.Model),
		Serial:       unpad(token.SerialNumber),
		Firmware:     fmt.Sprintf("%d.%d", token.FirmwareVersion.Major, token.FirmwareVersion.Minor),
	}
}

// Attributes are what the token says of the signing key. They are the library's
// word, not a proof. One that the device does not know is false.
type Attributes struct {
	Sensitive, AlwaysSensitive    bool
	Extractable, NeverExtractable bool
	Local                         bool // made inside the token
	Device

	KeysFromSignature  bool // the log was made with Config.StoreKeys "signature", and has no HMAC key
	HMACKeyExtractable bool
}

// Attributes reads the signing key's attributes from the token.
func (k *Key) Attributes() (Attributes, error) {
	return ask(k, func(s *session) (a Attributes, err error) {
		a.Device = describe(s.token)
		for kind, field := range map[uint]*bool{
			pkcs11.CKA_SENSITIVE:         &a.Sensitive,
			pkcs11.CKA_ALWAYS_SENSITIVE:  &a.AlwaysSensitive,
			pkcs11.CKA_EXTRACTABLE:       &a.Extractable,
			pkcs11.CKA_NEVER_EXTRACTABLE: &a.NeverExtractable,
			pkcs11.CKA_LOCAL:             &a.Local,
		} {
			if *field, err = s.flag(s.signingKey, kind); err != nil && !isCode(err, pkcs11.CKR_ATTRIBUTE_TYPE_INVALID) {
				return a, err
			}
		}
		if a.KeysFromSignature = s.storeKeys == fromSignature; a.KeysFromSignature {
			return a, nil
		}
		a.HMACKeyExtractable, err = s.flag(s.macKey, pkcs11.CKA_EXTRACTABLE)
		return a, err
	})
}

// An Inspection is what can be learnt of a token without logging in.
type Inspection struct {
	Device

	// Whether the token offers the mechanisms that a log needs.
	CanSign, CanMakeKey, CanHMAC, CanMakeHMACKey bool

	PINSet      bool // the user's PIN has been initialized
	PINCountLow bool // a wrong PIN was given since the last login
	PINFinalTry bool // one more wrong PIN locks it
	PINLocked   bool
	PINExpired  bool
}

// Inspect finds the token and describes it. It needs neither cfg.PIN nor cfg.Label.
func Inspect(cfg Config) (Inspection, error) {
	cfg, err := cfg.withDefaults()
	if err != nil {
		return Inspection{}, err
	}
	var found Inspection
	_, err = new(calls).run(cfg.Timeout, func(context.Context) (*session, error) {
		lib := acquireLibrary(cfg.Module)
		defer lib.release()
		return nil, lib.enter(func() error { return lib.inspect(cfg, &found) })
	})
	if err != nil {
		return Inspection{}, fmt.Errorf("hsm: %w", err)
	}
	return found, nil
}

func (l *library) inspect(cfg Config, found *Inspection) error {
	slot, token, err := l.findToken(&cfg)
	if err != nil {
		return err
	}
	offered, err := l.mechanisms(slot)
	if err != nil {
		return err
	}
	*found = Inspection{
		Device:         describe(token),
		CanSign:        offered[cfg.SignMechanism],
		CanMakeKey:     offered[cfg.KeyGenMechanism],
		CanHMAC:        offered[pkcs11.CKM_SHA256_HMAC],
		CanMakeHMACKey: offered[pkcs11.CKM_GENERIC_SECRET_KEY_GEN],
		PINSet:         token.Flags&pkcs11.CKF_USER_PIN_INITIALIZED != 0,
		PINCountLow:    token.Flags&pkcs11.CKF_USER_PIN_COUNT_LOW != 0,
		PINFinalTry:    token.Flags&pkcs11.CKF_USER_PIN_FINAL_TRY != 0,
		PINLocked:      token.Flags&pkcs11.CKF_USER_PIN_LOCKED != 0,
		PINExpired:     token.Flags&pkcs11.CKF_USER_PIN_TO_BE_CHANGED != 0,
	}
	return nil
}

func (l *library) mechanisms(slot uint) (map[uint]bool, error) {
	list, err := l.api.GetMechanismList(slot)
	if err != nil {
		return nil, fmt.Errorf("listing mechanisms: %w", err)
	}
	offered := map[uint]bool{}
	for _, mechanism := range list {
		offered[mechanism.Mechanism] = true
	}
	return offered, nil
}
