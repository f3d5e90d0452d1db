package attestation

import (
	"encoding/hex"
	"strings"
	"testing"
)

func FuzzTypedInput(f *testing.F) {
	f.Add(" " + strings.Repeat("aB", 32) + "\r\n")
	f.Add("-----BEGIN CERTIFICATE-----\nMAA=\n-----END CERTIFICATE-----\n")
	f.Fuzz(func(t *testing.T, text string) {
		if nonce, err := ParseNonce(text); err == nil && !strings.EqualFold(hex.EncodeToString(nonce), strings.TrimSpace(text)) {
			t.Errorf("it read the nonce %x", nonce)
		}
		if certificates, err := parseCertificates([]byte(text)); err == nil && len(certificates) > 0 && certificates[0] == nil {
			t.Error("it read a certificate that is not there")
		}
	})
}
