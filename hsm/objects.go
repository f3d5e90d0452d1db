package hsm

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/miekg/pkcs11"
)

var errAmbiguous = errors.New("the label is ambiguous")

var classNames = map[uint]string{
	pkcs11.CKO_PRIVATE_KEY: "private key",
	pkcs11.CKO_PUBLIC_KEY:  "public key",
	pkcs11.CKO_SECRET_KEY:  "HMAC key",
	pkcs11.CKO_DATA:        "data object",
}

// logLabel is the label of the signing key's companion. It is part of the stored
// format, and fits the 40 bytes that a YubiHSM 2 has for a label.
func (s *session) logLabel() string {
	digest := sha256.Sum256(s.public[:])
	return fmt.Sprintf("cutcard-log-v1-%x", digest[:12])
}

func (s *session) companionLabel() string { return cmp.Or(s.cfg.trial, s.logLabel()) }

// findKeys finds both keys of a log, and proves that they work.
func (s *session) findKeys() error {
	if err := s.findSigningKey(); err != nil {
		return err
	}
	err := s.findCompanion()
	if errors.Is(err, ErrNoKey) {
		return fmt.Errorf("%w, so key %q has no log in this token; was it restored without that key?", err, s.cfg.Label)
	}
	return err
}

func (s *session) findSigningKey() (err error) {
	if s.signingKey, err = s.findProtected(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label); err != nil {
		return err
	}
	public, err := s.find(pkcs11.CKO_PUBLIC_KEY, s.cfg.Label)
	if err != nil {
		return err
	}
	point, err := s.attribute(public, pkcs11.CKA_EC_POINT)
	if err == nil {
		s.public, err = parsePoint(point)
	}
	if err != nil {
		return fmt.Errorf("cannot read %q as an Ed25519 public key: %w", s.cfg.Label, err)
	}
	_, err = s.sign([]byte(probe)) // A shared label does not make two keys a pair.
	return err
}

// findCompanion learns from the companion's kind where the log's secrets come
// from: it is an HMAC key, or else a key pair that is never used.
func (s *session) findCompanion() (err error) {
	s.storeKeys = fromHMAC
	s.macKey, err = s.findProtected(pkcs11.CKO_SECRET_KEY, s.companionLabel())
	switch _, markErr := s.find(pkcs11.CKO_PRIVATE_KEY, s.companionLabel()); {
	case errors.Is(markErr, ErrNoKey) && errors.Is(err, ErrNoKey):
		return fmt.Errorf("%w, and no key pair is", err)
	case errors.Is(markErr, ErrNoKey):
	case markErr != nil:
		return markErr
	case errors.Is(err, ErrNoKey):
		s.storeKeys, err = fromSignature, nil
	case err == nil:
		return fmt.Errorf("%w: both an HMAC key and a key pair are labelled %q; relabel the one that init did not make",
			errAmbiguous, s.companionLabel())
	}
	if err != nil {
		return err
	}
	if s.cfg.StoreKeys != "" && s.cfg.StoreKeys != s.storeKeys {
		return fmt.Errorf("hsm.store_keys is %q, but init fixed it as %q for this log", s.cfg.StoreKeys, s.storeKeys)
	}
	s.probed, err = s.probe()
	return err
}

// findProtected finds a key that cannot leave the token, or only under a wrap key if that is allowed.
func (s *session) findProtected(class uint, label string) (pkcs11.ObjectHandle, error) {
	key, err := s.find(class, label)
	if err != nil {
		return 0, err
	}
	sensitive, err := s.flag(key, pkcs11.CKA_SENSITIVE)
	if err != nil {
		return 0, err
	}
	extractable, err := s.flag(key, pkcs11.CKA_EXTRACTABLE)
	if err != nil {
		return 0, err
	}
	advice := "choose a new label to have a safe key made"
	if sensitive {
		if !extractable || s.cfg.AllowExtractable {
			return key, nil
		}
		advice = "if it is meant to be backed up under a wrap key, set hsm.allow_extractable"
	}
	return 0, fmt.Errorf("the %s %q could leave the token (sensitive: %t, extractable: %t); %s",
		classNames[class], label, sensitive, extractable, advice)
}

// find returns the one object of the class with the label, or else ErrNoKey or errAmbiguous.
func (s *session) find(class uint, label string) (pkcs11.ObjectHandle, error) {
	found, err := s.search(template{pkcs11.CKA_CLASS: class, pkcs11.CKA_LABEL: label})
	switch {
	case err != nil:
		return 0, fmt.Errorf("looking for the %s %q: %w", classNames[class], label, err)
	case len(found) == 0:
		return 0, fmt.Errorf("%w: no %s is labelled %q", ErrNoKey, classNames[class], label)
	case len(found) > 1:
		return 0, fmt.Errorf("%w: more than one %s is labelled %q; relabel the others",
			errAmbiguous, classNames[class], label)
	}
	return found[0], nil
}

// search returns up to two matches. A library may hand them over one by one.
func (s *session) search(t template) (found []pkcs11.ObjectHandle, err error) {
	if err := s.lib.api.FindObjectsInit(s.handle, t.list()); err != nil {
		return nil, err
	}
	for len(found) < 2 {
		var more []pkcs11.ObjectHandle
		if more, _, err = s.lib.api.FindObjects(s.handle, 2); len(more) == 0 {
			break
		}
		found = append(found, more...)
	}
	return found, errors.Join(err, s.lib.api.FindObjectsFinal(s.handle))
}

// attribute reads one attribute, since a request for several fails as a whole.
func (s *session) attribute(object pkcs11.ObjectHandle, kind uint) ([]byte, error) {
	values, err := s.lib.api.GetAttributeValue(s.handle, object, template{kind: nil}.list())
	if err != nil {
		return nil, fmt.Errorf("reading attribute %#x: %w", kind, err)
	}
	return values[0].Value, nil
}

func (s *session) flag(object pkcs11.ObjectHandle, kind uint) (bool, error) {
	value, err := s.attribute(object, kind)
	if err != nil {
		return false, err
	}
	if len(value) != 1 {
		return false, fmt.Errorf("%w: attribute %#x has %d bytes", errCorrupt, kind, len(value))
	}
	return value[0] != 0, nil
}

// parsePoint reads CKA_EC_POINT: a raw key, or one in a DER octet or bit string.
// The length decides, because a raw key may begin like either.
func parsePoint(point []byte) (key [ed25519.PublicKeySize]byte, err error) {
	for _, header := range []string{"", "\x04\x20", "\x03\x21\x00"} {
		if raw, ok := bytes.CutPrefix(point, []byte(header)); ok && len(raw) == len(key) {
			return [ed25519.PublicKeySize]byte(raw), nil
		}
	}
	return key, fmt.Errorf("its point, of %d bytes, is in no known form", len(point))
}

// A template maps attribute types to values.
type template map[uint]any

func (t template) list() []*pkcs11.Attribute {
	var list []*pkcs11.Attribute
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		list = append(list, pkcs11.NewAttribute(kind, t[kind]))
	}
	return list
}
