package attestation

import (
	"encoding/hex"
	"slices"
	"strings"
	"testing"
)

func FuzzTypedInput(f *testing.F) {
	f.Add(" " + strings.Repeat("aB", 32) + "\r\n")
	f.Add("-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n")
	f.Add("-----BEGIN CERTIFICATE-----\n-----END CERTIFICATE-----\n")
	f.Fuzz(func(t *testing.T, text string) {
		typed := strings.ToLower(strings.TrimSpace(text))
		if nonce, err := ParseNonce(text); err == nil && hex.EncodeToString(nonce) != strings.TrimPrefix(typed, "0x") {
			t.Errorf("it read the nonce %x", nonce)
		}
		certificates, err := parseCertificates([]byte(text))
		if err == nil && (len(certificates) == 0 || slices.Contains(certificates, nil)) {
			t.Errorf("it accepted the text, and read the certificates %v", certificates)
		}
	})
}
