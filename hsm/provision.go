package hsm

import (
	"errors"
	"fmt"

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
	if err := s.ready(); err != nil {
		return err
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

// ready makes what the token lacks of a new log's keys.
func (s *session) ready() error {
	if err := s.makeSigningKey(); err != nil {
		return s.explain(err)
	}
	if err := s.findSigningKey(); err != nil {
		return s.explain(err)
	}
	if err := s.checkUnused(); err != nil {
		return err
	}
	made, err := s.makeCompanion()
	if err == nil {
		// If another process got here too, leave it its key.
		if err = s.findCompanion(); err != nil {
			err = errors.Join(err, s.destroy(made...))
		}
	}
	if err != nil && s.cfg.StoreKeys != fromSignature && s.lacksHMAC(err) {
		return fmt.Errorf(`the token has no HMAC-SHA256 that a log can use; set hsm.store_keys = "signature" (%w)`, err)
	}
	return err
}

// lacksHMAC tells a token that has no HMAC, or none for such a key, from one that failed by chance.
func (s *session) lacksHMAC(failure error) bool {
	offered, err := s.lib.mechanisms(s.slot)
	return err == nil && (!offered[pkcs11.CKM_SHA256_HMAC] || !offered[pkcs11.CKM_GENERIC_SECRET_KEY_GEN]) ||
		refusedTemplate(failure) || isCode(failure, pkcs11.CKR_KEY_TYPE_INCONSISTENT, pkcs11.CKR_MECHANISM_INVALID)
}

// explain names the likeliest cause of a failure to make or use the signing key.
// The list of mechanisms is not asked first, since it may omit a vendor's own.
func (s *session) explain(failure error) error {
	offered, err := s.lib.mechanisms(s.slot)
	if err != nil || offered[s.cfg.SignMechanism] {
		return failure
	}
	return fmt.Errorf("this token does not offer Ed25519, which a log needs; if it has its own numbers for it, "+
		"see docs/reference/hsm.md for this device's settings (%w)", failure)
}

func (s *session) checkUnused() error {
	const advice = "a second log would be a second history under one key, so choose a new label"
	if note, err := s.find(pkcs11.CKO_DATA, s.logLabel()); err == nil {
		origin, _ := s.attribute(note, pkcs11.CKA_VALUE) // It only improves the message.
		return fmt.Errorf("%w: %q was made the key of %q; %s", ErrKeyUsed, s.cfg.Label, origin, advice)
	}
	for _, class := range []uint{pkcs11.CKO_SECRET_KEY, pkcs11.CKO_PRIVATE_KEY} {
		if _, err := s.find(class, s.logLabel()); err == nil || errors.Is(err, errAmbiguous) {
			return fmt.Errorf("%w: %q has the %s %s; %s",
				ErrKeyUsed, s.cfg.Label, classNames[class], s.logLabel(), advice)
		} else if !errors.Is(err, ErrNoKey) {
			return err
		}
	}
	return nil
}

// makeCompanion makes a key that can be backed up just when the signing key can.
func (s *session) makeCompanion() ([]pkcs11.ObjectHandle, error) {
	extractable, err := s.flag(s.signingKey, pkcs11.CKA_EXTRACTABLE)
	if err != nil {
		return nil, err
	}
	if s.cfg.StoreKeys != fromSignature {
		key, err := s.makeMACKey(extractable)
		return []pkcs11.ObjectHandle{key}, err
	}
	s.storeKeys = fromSignature
	if err := s.checkDeterministic(); err != nil {
		return nil, err
	}
	return s.generatePair(s.companionLabel(), extractable)
}

func (s *session) destroy(objects ...pkcs11.ObjectHandle) (err error) {
	for _, object := range objects {
		err = errors.Join(err, s.lib.api.DestroyObject(s.handle, object))
	}
	return err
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
	pair, err := s.generatePair(s.cfg.Label, s.cfg.AllowExtractable)
	if err != nil {
		return err
	}
	if _, err = s.find(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label); errors.Is(err, errAmbiguous) {
		// Another process made one meanwhile, which this pair would lock out.
		return errors.Join(err, s.destroy(pair...))
	}
	return err
}
