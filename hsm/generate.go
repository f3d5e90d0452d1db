package hsm

import (
	"fmt"
	"maps"

	"github.com/miekg/pkcs11"
)

func (s *session) generatePair(label string, extractable bool) (_ []pkcs11.ObjectHandle, err error) {
	var public, private pkcs11.ObjectHandle
	for _, curve := range s.cfg.curves() {
		public, private, err = s.lib.api.GenerateKeyPair(s.handle, mechanisms(s.cfg.KeyGenMechanism),
			template{
				pkcs11.CKA_CLASS:     pkcs11.CKO_PUBLIC_KEY,
				pkcs11.CKA_KEY_TYPE:  s.cfg.KeyType,
				pkcs11.CKA_LABEL:     label,
				pkcs11.CKA_TOKEN:     true,
				pkcs11.CKA_VERIFY:    true,
				pkcs11.CKA_EC_PARAMS: curve.der,
			}.list(),
			secretTemplate(pkcs11.CKO_PRIVATE_KEY, label,
				template{pkcs11.CKA_KEY_TYPE: s.cfg.KeyType, pkcs11.CKA_EXTRACTABLE: extractable}))
		if !refusedTemplate(err) {
			break
		}
	}
	if err != nil {
		return nil, fmt.Errorf("making an Ed25519 key with mechanism %#x and key type %#x; "+
			"see docs/reference/hsm.md for this device's settings: %w", s.cfg.KeyGenMechanism, s.cfg.KeyType, err)
	}
	return []pkcs11.ObjectHandle{private, public}, nil
}

func (s *session) makeMACKey(extractable bool) (key pkcs11.ObjectHandle, err error) {
	for _, form := range []template{
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_GENERIC_SECRET, pkcs11.CKA_VALUE_LEN: 32, pkcs11.CKA_MODIFIABLE: false},
		// For a device that does not let a label be frozen.
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_GENERIC_SECRET, pkcs11.CKA_VALUE_LEN: 32},
		// A YubiHSM 2 wants the hash named, and takes no length.
		{pkcs11.CKA_KEY_TYPE: pkcs11.CKK_SHA256_HMAC, pkcs11.CKA_MODIFIABLE: false},
	} {
		maps.Copy(form, template{pkcs11.CKA_ENCRYPT: false, pkcs11.CKA_VERIFY: false, pkcs11.CKA_WRAP: false})
		form[pkcs11.CKA_EXTRACTABLE] = extractable
		key, err = s.lib.api.GenerateKey(s.handle, mechanisms(pkcs11.CKM_GENERIC_SECRET_KEY_GEN),
			secretTemplate(pkcs11.CKO_SECRET_KEY, s.companionLabel(), form))
		if !refusedTemplate(err) {
			break
		}
	}
	if err != nil {
		return 0, fmt.Errorf("making the HMAC-SHA256 key: %w", err)
	}
	return key, nil
}

// secretTemplate describes a key that only signs, and stays in the token unless extra says otherwise.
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
