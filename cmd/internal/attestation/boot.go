package attestation

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/tpm/verify"
)

// A Boot is a TPM's word on what was booted, and on that system's TLS certificates. Unlike evidence it needs no HSM,
// so it can be checked before a box is given the PIN.
type Boot struct {
	Certificates string       `json:"certificates"` // PEM
	Quote        verify.Quote `json:"quote"`
}

// QuoteData returns what the TPM quotes along with its PCRs.
func (b *Boot) QuoteData(nonce []byte) []byte {
	digest := sha256.Sum256(fmt.Appendf(nil, "cutcard/v1 boot\x00%x\x00%s", nonce, b.Certificates))
	return digest[:]
}

// Check returns the build that was booted. If the policy pins the firmware, that must match too.
func (b *Boot) Check(enrolment *attest.Enrolment, policy *attest.Policy, nonce []byte) (string, error) {
	if err := b.Quote.Verify(enrolment.AK, b.QuoteData(nonce)); err != nil {
		return "", err
	}
	if changed := policy.PCRs.Differing(b.Quote.PCRs); len(changed) > 0 {
		return "", fmt.Errorf("the firmware is not the policy's: PCR %v differ", changed)
	}
	refusal := errors.New("the box booted none of the policy's builds")
	for _, build := range policy.Builds {
		if err := CheckBuild(build); err != nil {
			return "", err
		}
		changed := build.PCRs.Differing(b.Quote.PCRs)
		if len(changed) == 0 {
			return build.Name, nil
		}
		refusal = fmt.Errorf("%w; it differs from %s in PCR %v", refusal, build.Name, changed)
	}
	return "", refusal
}

// CheckBuild requires a build to pin the image, what booted it and what was passed to it, and nothing else.
func CheckBuild(build attest.Build) error {
	if want := []int{4, 11, 12, 13}; !slices.Equal(build.PCRs.Indexes(), want) {
		return fmt.Errorf("the build %q must pin PCR %v", build.Name, want)
	}
	return build.PCRs.Check()
}

// PCRFields returns a build's measurements as the event "upgrade" has them.
func PCRFields(pcrs verify.PCRs) (fields []proof.Field) {
	for _, index := range pcrs.Indexes() {
		fields = append(fields, proof.Field{Key: fmt.Sprint("pcr-", index), Value: pcrs[index].String()})
	}
	return fields
}
