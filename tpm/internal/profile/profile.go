// Package profile fixes the keys and PCRs on which the TPM's side and the
// verifying side must agree.
package profile

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/google/go-tpm/tpm2"
)

const pcrCount = 24

// AK returns the template of the attestation key. It cannot leave its TPM, and
// being restricted it signs no outside data that could pass for a quote.
// Changing it would void every enrolment.
func AK() tpm2.TPMTPublic {
	return tpm2.TPMTPublic{
		Type:    tpm2.TPMAlgECC,
		NameAlg: tpm2.TPMAlgSHA256,
		ObjectAttributes: tpm2.TPMAObject{
			FixedTPM: true, FixedParent: true, SensitiveDataOrigin: true,
			UserWithAuth: true, NoDA: true, Restricted: true, SignEncrypt: true,
		},
		Parameters: tpm2.NewTPMUPublicParms(tpm2.TPMAlgECC, &tpm2.TPMSECCParms{
			CurveID: tpm2.TPMECCNistP256,
			Scheme: tpm2.TPMTECCScheme{
				Scheme:  tpm2.TPMAlgECDSA,
				Details: tpm2.NewTPMUAsymScheme(tpm2.TPMAlgECDSA, &tpm2.TPMSSigSchemeECDSA{HashAlg: tpm2.TPMAlgSHA256}),
			},
		}),
		Unique: Point([]byte("cutcard/v1 attestation key"), nil),
	}
}

// EK returns the TCG's template for an endorsement key of this kind, and the
// public area that the TPM which holds the key derives from it.
func EK(key crypto.PublicKey) (template, public tpm2.TPMTPublic, err error) {
	switch key := key.(type) {
	case *rsa.PublicKey:
		if key.N.BitLen() == 2048 && key.E == 65537 {
			public = tpm2.RSAEKTemplate
			public.Unique = tpm2.NewTPMUPublicID(tpm2.TPMAlgRSA, &tpm2.TPM2BPublicKeyRSA{Buffer: key.N.Bytes()})
			return tpm2.RSAEKTemplate, public, nil
		}
	case *ecdsa.PublicKey:
		if point, err := key.Bytes(); err == nil && key.Curve == elliptic.P256() {
			public = tpm2.ECCEKTemplate
			public.Unique = Point(point[1:33], point[33:])
			return tpm2.ECCEKTemplate, public, nil
		}
	}
	return template, public, errors.New("the EK certificate is for neither an RSA 2048 nor a P-256 key; " +
		"use the TPM's certificate for one of those")
}

// Point returns the unique field of an elliptic-curve key.
func Point(x, y []byte) tpm2.TPMUPublicID {
	return tpm2.NewTPMUPublicID(tpm2.TPMAlgECC, &tpm2.TPMSECCPoint{
		X: tpm2.TPM2BECCParameter{Buffer: x},
		Y: tpm2.TPM2BECCParameter{Buffer: y},
	})
}

// AllPCRs returns the indexes that a quote covers.
func AllPCRs() (indexes []int) {
	for index := range pcrCount {
		indexes = append(indexes, index)
	}
	return indexes
}

// CheckIndexes refuses a choice of PCRs that is empty or out of range.
func CheckIndexes(indexes []int) error {
	if len(indexes) == 0 {
		return errors.New("no PCR is named")
	}
	for _, index := range indexes {
		if index < 0 || index >= pcrCount {
			return fmt.Errorf("there is no PCR %d; they run from 0 to %d", index, pcrCount-1)
		}
	}
	return nil
}

// Select names PCRs of the SHA-256 bank. The indexes must be in range.
func Select(indexes []int) tpm2.TPMLPCRSelection {
	bits := make([]byte, pcrCount/8)
	for _, index := range indexes {
		bits[index/8] |= 1 << (index % 8)
	}
	return tpm2.TPMLPCRSelection{PCRSelections: []tpm2.TPMSPCRSelection{{Hash: tpm2.TPMAlgSHA256, PCRSelect: bits}}}
}

// Composite returns the digest by which quotes and policies refer to PCR values.
func Composite[Value ~[]byte](pcrs map[int]Value) []byte {
	digest := sha256.New()
	for _, index := range slices.Sorted(maps.Keys(pcrs)) {
		digest.Write(pcrs[index])
	}
	return digest.Sum(nil)
}
