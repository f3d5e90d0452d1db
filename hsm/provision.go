package hsm

import (
	"errors"
	"fmt"
	"maps"

	"github.com/miekg/pkcs11"
)

// Provision readies a key for the new log named origin, and opens it. It makes
// the key pair in the token, or adopts the one with the label. It returns
// [ErrKeyUsed] for a key that it has readied before, under whatever label.
//
// Once it succeeds the key is spent, so call it after all else that can fail.
// It may take ten times cfg.Timeout.
func Provision(cfg Config, origin string) (*Key, error) {
	return open(cfg, patience, pkcs11.CKF_RW_SESSION, func(s *session) error { return s.provision(origin) })
}

func (s *session) provision(origin string) error {
	if err := s.makeSigningKey(); err != nil {
		return err
	}
	if err := s.findSigningKey(); err != nil {
		return err
	}
	if err := s.checkUnused(); err != nil {
		return err
	}
	made, err := s.makeMACKey()
	if err != nil {
		return err
	}
	if err := s.findMACKey(); err != nil {
		// No log has begun. If another process got here too, leave it its key.
		return errors.Join(err, s.lib.api.DestroyObject(s.handle, made))
	}
	// A second memory, which can name the log. Not every device has data objects.
	_, _ = s.lib.api.CreateObject(s.handle, template{
		pkcs11.CKA_CLASS: pkcs11.CKO_DATA,
		pkcs11.CKA_TOKEN: true,
		pkcs11.CKA_LABEL: s.logLabel(),
		pkcs11.CKA_VALUE: origin,
	}.list())
	return nil
}

func (s *session) checkUnused() error {
	const advice = "a second log would be a second history under one key, so choose a new label"
	if note, err := s.find(pkcs11.CKO_DATA, s.logLabel()); err == nil {
		origin, _ := s.attribute(note, pkcs11.CKA_VALUE) // It only improves the message.
		return fmt.Errorf("%w: %q was made the key of %q; %s", ErrKeyUsed, s.cfg.Label, origin, advice)
	}
	switch _, err := s.find(pkcs11.CKO_SECRET_KEY, s.logLabel()); {
	case errors.Is(err, ErrNoKey):
		return nil
	case err == nil, errors.Is(err, errAmbiguous):
		return fmt.Errorf("%w: %q has the HMAC key %s; %s", ErrKeyUsed, s.cfg.Label, s.logLabel(), advice)
	default:
		return err
	}
}

// makeSigningKey makes the pair, unless a private key has the label.
func (s *session) makeSigningKey() error {
	if _, err := s.find(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label); !errors.Is(err, ErrNoKey) {
		return err
	}
	if _, err := s.find(pkcs11.CKO_PUBLIC_KEY, s.cfg.Label); err == nil {
		return fmt.Errorf("a public key is labelled %q, but no private key is; choose a new label", s.cfg.Label)
	} else if !errors.Is(err, ErrNoKey) {
		return err
	}
	public, private, err := s.generatePair()
	if err != nil {
		return fmt.Errorf("making an Ed25519 key with mechanism %#x and key type %#x; "+
			"see docs/hsm.md for this device's settings: %w", s.cfg.KeyGenMechanism, s.cfg.KeyType, err)
	}
	if _, err = s.find(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label); errors.Is(err, errAmbiguous) {
		// Another process made one meanwhile, which this pair would lock out.
		return errors.Join(err, s.lib.api.DestroyObject(s.handle, private), s.lib.api.DestroyObject(s.handle, public))
	}
	return err
}

func (s *session) generatePair() (public, private pkcs11.ObjectHandle, err error) {
	for _, curve := range s.cfg.curves() {
		public, private, err = s.lib.api.GenerateKeyPair(s.handle, mechanisms(s.cfg.KeyGenMechanism),
			template{
				pkcs11.CKA_CLASS:     pkcs11.CKO_PUBLIC_KEY,
				pkcs11.CKA_KEY_TYPE:  s.cfg.KeyType,
				pkcs11.CKA_LABEL:     s.cfg.Label,
				pkcs11.CKA_TOKEN:     true,
				pkcs11.CKA_VERIFY:    true,
				pkcs11.CKA_EC_PARAMS: curve.der,
			}.list(),
			secretTemplate(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label, template{pkcs11.CKA_KEY_TYPE: s.cfg.KeyType}))
		if !refusedTemplate(err) {
			break
		}
	}
	return public, private, err
}

func (s *session) makeMACKey() (key pkcs11.ObjectHandle, err error) {
	for _, form := range []template{
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_GENERIC_SECRET, pkcs11.CKA_VALUE_LEN: 32, pkcs11.CKA_MODIFIABLE: false},
		// For a device that does not let a label be frozen.
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_GENERIC_SECRET, pkcs11.CKA_VALUE_LEN: 32},
		// A YubiHSM 2 wants the hash named, and takes no length.
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_SHA256_HMAC, pkcs11.CKA_MODIFIABLE: false},
	} {
		maps.Copy(form, template{pkcs11.CKA_ENCRYPT: false, pkcs11.CKA_VERIFY: false, pkcs11.CKA_WRAP: false})
		key, err = s.lib.api.GenerateKey(s.handle, mechanisms(pkcs11.CKM_GENERIC_SECRET_KEY_GEN),
			secretTemplate(pkcs11.CKO_SECRET_KEY, s.logLabel(), form))
		if !refusedTemplate(err) {
			break
		}
	}
	if err != nil {
		return 0, fmt.Errorf("making the HMAC-SHA256 key: %w", err)
	}
	return key, nil
}

// secretTemplate describes a key that stays in the token and only signs.
func secretTemplate(class uint, label string, extra template) []*pkcs11.Attribute {
	t := template{
		pkcs11.CKA_CLASS:       class,
		pkcs11.CKA_LABEL:       label,
		pkcs11.CKA_TOKEN:       true,
		pkcs11.CKA_PRIVATE:     true,
		pkcs11.CKA_SENSITIVE:   true,
		pkcs11.CKA_EXTRACTABLE: false,
		pkcs11.CKA_SIGN:        true,
		pkcs11.CKA_DECRYPT:     false,
		pkcs11.CKA_UNWRAP:      false,
		pkcs11.CKA_DERIVE:      false,
	}
	maps.Copy(t, extra)
	return t.list()
}

// refusedTemplate reports whether the token made nothing, and might take another form of the request.
func refusedTemplate(err error) bool {
	return isCode(err, pkcs11.CKR_ATTRIBUTE_TYPE_INVALID, pkcs11.CKR_ATTRIBUTE_VALUE_INVALID,
		pkcs11.CKR_ATTRIBUTE_READ_ONLY, pkcs11.CKR_TEMPLATE_INCOMPLETE, pkcs11.CKR_TEMPLATE_INCONSISTENT,
		pkcs11.CKR_CURVE_NOT_SUPPORTED, pkcs11.CKR_DOMAIN_PARAMS_INVALID)
}
