package verify

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/tpm/internal/profile"
)

var (
	oidSubjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}
	oidEKCertificate  = asn1.ObjectIdentifier{2, 23, 133, 8, 1}
)

// CheckEK requires that ek is an endorsement key's certificate, in force now,
// with a chain to one of the trusted certificates. Revocation is not checked.
func CheckEK(ek *x509.Certificate, trusted []*x509.Certificate) error {
	return CheckEKChain(ek, nil, trusted)
}

// CheckEKChain is [CheckEK] with intermediate certificates from the TPM. They may
// be links in the chain, but are not trusted.
func CheckEKChain(ek *x509.Certificate, intermediates, trusted []*x509.Certificate) error {
	links := x509.NewCertPool()
	for _, certificate := range intermediates {
		links.AddCert(certificate)
	}
	roots := x509.NewCertPool() // never nil, which would mean the system's roots
	for _, certificate := range trusted {
		if certificate.Equal(ek) {
			return errors.New("the EK certificate is itself among the roots; give its manufacturer's certificates")
		}
		roots.AddCert(certificate)
	}
	// The critical alternative name is the TPM's make and model, in a form that crypto/x509 does not read.
	leaf := *ek
	leaf.UnhandledCriticalExtensions = slices.DeleteFunc(slices.Clone(ek.UnhandledCriticalExtensions),
		oidSubjectAltName.Equal)
	options := x509.VerifyOptions{
		Roots: roots, Intermediates: links, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("the EK certificate, issued by %q, is not vouched for by the roots given: %w", ek.Issuer, err)
	}
	// The TCG makes this usage optional, so only another one speaks against a certificate.
	hasUsage := len(ek.ExtKeyUsage)+len(ek.UnknownExtKeyUsage) > 0
	if ek.IsCA || hasUsage && !slices.ContainsFunc(ek.UnknownExtKeyUsage, oidEKCertificate.Equal) {
		return errors.New("the certificate was issued for something other than a TPM's endorsement key")
	}
	return nil
}

// A Credential is a secret that only one TPM can read, and only if it holds
// a certain attestation key.
type Credential struct {
	Blob []byte `json:"blob"` // TPMS_ID_OBJECT
	Seed []byte `json:"seed"` // encrypted to the endorsement key
}

// NewCredential wraps secret, of up to 32 bytes, for the TPM that ek certifies
// and the attestation key ak. The caller checks ek with CheckEK.
func NewCredential(ek *x509.Certificate, ak, secret []byte) (Credential, error) {
	name, _, err := parseAK(ak)
	if err != nil {
		return Credential{}, err
	}
	_, public, err := profile.EK(ek.PublicKey)
	if err != nil {
		return Credential{}, err
	}
	key, err := tpm2.ImportEncapsulationKey(&public)
	if err != nil {
		return Credential{}, err
	}
	blob, seed, err := tpm2.CreateCredential(rand.Reader, key, name, secret)
	return Credential{Blob: blob, Seed: seed}, err
}

// parseAK accepts only the template with a point filled in. The name covers
// the attributes, so a credential for it also proves that they are true.
func parseAK(ak []byte) (name []byte, key *ecdsa.PublicKey, err error) {
	unfit := errors.New("the attestation key is not a restricted P-256 signing key that is fixed to its TPM")
	given, err := tpm2.Unmarshal[tpm2.TPMTPublic](ak)
	if err != nil {
		return nil, nil, unfit
	}
	point, err := given.Unique.ECC()
	if err != nil {
		return nil, nil, unfit
	}
	public := profile.AK()
	public.Unique = profile.Point(point.X.Buffer, point.Y.Buffer)
	if !bytes.Equal(tpm2.Marshal(public), ak) {
		return nil, nil, unfit
	}
	if key, err = tpm2.ECDSAPub(&tpm2.TPMSECCParms{CurveID: tpm2.TPMECCNistP256}, point); err != nil {
		return nil, nil, err
	}
	named, err := tpm2.ObjectName(&public)
	if err != nil {
		return nil, nil, err
	}
	return named.Buffer, key, nil
}
