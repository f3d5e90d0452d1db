package attest

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/tpm/verify"
)

// An Identity is a box's unproven word on its TPM.
type Identity struct {
	EKCertificate []byte `json:"ek_certificate"` // DER
	AK            []byte `json:"ak"`             // TPMT_PUBLIC

	EKChain [][]byte `json:"ek_chain,omitempty"` // DER intermediates, if the TPM stores any
}

// A Challenge can be answered only by the TPM that its identity describes.
// It is not secret, but Enrol must be called on a copy that the box could not alter.
type Challenge struct {
	Identity   Identity          `json:"identity"`
	Credential verify.Credential `json:"credential"`
	SecretHash verify.Digest     `json:"secret_sha256"`
}

// An Answer is the secret that the TPM found in a challenge.
type Answer struct {
	Secret []byte `json:"secret"`
}

// An Enrolment is an identity that has been proven. It is trusted as it
// stands, so it is kept where the box cannot alter it.
type Enrolment Identity

// NewChallenge checks the EK certificate against the manufacturer's root and
// intermediate certificates, and wraps a fresh secret for that TPM.
func NewChallenge(identity *Identity, trusted []*x509.Certificate) (*Challenge, error) {
	ek, err := verify.ParseCertificate(identity.EKCertificate)
	if err != nil {
		return nil, fmt.Errorf("the EK certificate is malformed: %w", err)
	}
	intermediates := make([]*x509.Certificate, len(identity.EKChain))
	for i, der := range identity.EKChain {
		if intermediates[i], err = verify.ParseCertificate(der); err != nil {
			return nil, fmt.Errorf("certificate %d of the EK's chain is malformed: %w", i+1, err)
		}
	}
	if err := verify.CheckEKChain(ek, intermediates, trusted); err != nil {
		return nil, err
	}
	secret := make([]byte, 32)
	rand.Read(secret)
	credential, err := verify.NewCredential(ek, identity.AK, secret)
	if err != nil {
		return nil, err
	}
	hash := sha256.Sum256(secret)
	// The chain has done its work, and without it older releases can read what follows.
	checked := Identity{EKCertificate: identity.EKCertificate, AK: identity.AK}
	return &Challenge{Identity: checked, Credential: credential, SecretHash: hash[:]}, nil
}

// Enrol accepts the identity if answer holds the challenge's secret.
func (c *Challenge) Enrol(answer *Answer) (*Enrolment, error) {
	if hash := sha256.Sum256(answer.Secret); !bytes.Equal(hash[:], c.SecretHash) {
		return nil, errors.New("the answer is not to this challenge, " +
			"so the attestation key is not shown to be in that TPM")
	}
	return new(Enrolment(c.Identity)), nil
}
