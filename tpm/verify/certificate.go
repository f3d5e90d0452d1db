package verify

import (
	"crypto/x509"
	"math/big"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// ParseCertificate is [x509.ParseCertificate] for a TPM manufacturer's certificates. It also takes a serial number
// that is negative or padded with zeros, as some have, and reads it as unsigned. The signed bytes stay as they are.
func ParseCertificate(der []byte) (*x509.Certificate, error) {
	certificate, refusal := x509.ParseCertificate(der)
	if refusal == nil {
		return certificate, nil
	}
	var whole, signed, fields, version, serial cryptobyte.String
	input := cryptobyte.String(der)
	if !input.ReadASN1(&whole, asn1.SEQUENCE) || !input.Empty() || !whole.ReadASN1Element(&signed, asn1.SEQUENCE) {
		return nil, refusal
	}
	input = signed
	if !input.ReadASN1(&fields, asn1.SEQUENCE) ||
		!fields.ReadASN1Element(&version, asn1.Tag(0).Constructed().ContextSpecific()) ||
		!fields.ReadASN1(&serial, asn1.INTEGER) || serial.Empty() {
		return nil, refusal
	}

	// crypto/x509 reads all the rest, from a copy that has another serial number.
	var tidy cryptobyte.Builder
	tidy.AddASN1(asn1.SEQUENCE, func(b *cryptobyte.Builder) {
		b.AddASN1(asn1.SEQUENCE, func(b *cryptobyte.Builder) {
			b.AddBytes(version)
			b.AddASN1Int64(1)
			b.AddBytes(fields)
		})
		b.AddBytes(whole)
	})
	copied, err := tidy.Bytes()
	if err != nil {
		return nil, err
	}
	if certificate, err = x509.ParseCertificate(copied); err != nil {
		return nil, err
	}
	certificate.Raw, certificate.RawTBSCertificate = der, signed
	certificate.SerialNumber = new(big.Int).SetBytes(serial)
	return certificate, nil
}
