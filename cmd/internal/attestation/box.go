// Package attestation does the work of the attest commands: the box's side of
// enrolment and evidence, and the files and report of the verifying side.
package attestation

import (
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/tpm"
	"github.com/cutcard/cutcard/tpm/verify"
)

const maxEventLog = 4 << 20

// A Box is the side that holds the TPM and the HSM.
type Box struct {
	TPM      *tpm.Device
	Signer   crypto.Signer // the log's key; only Evidence needs it
	EventLog string        // the boot event log's path; "" sends none
	EKCert   string        // a PEM or DER file, in place of the certificate in the TPM
}

// Identity returns the file that begins an enrolment.
func (b Box) Identity() ([]byte, error) {
	certificate, err := b.ekCertificate()
	if err != nil {
		return nil, err
	}
	ak, err := b.TPM.AK()
	if err != nil {
		return nil, err
	}
	chain, err := b.TPM.EKChain()
	if err != nil {
		return nil, err
	}
	return attest.Marshal(&attest.Identity{EKCertificate: certificate, AK: ak, EKChain: chain})
}

func (b Box) ekCertificate() ([]byte, error) {
	if b.EKCert == "" {
		der, err := b.TPM.EKCertificate()
		if errors.Is(err, tpm.ErrNoEKCertificate) {
			err = fmt.Errorf("%w; get it from the TPM's manufacturer and name the file in tpm.ek_certificate", err)
		}
		return der, err
	}
	certificates, err := ReadCertificates(b.EKCert)
	if err != nil {
		return nil, err
	}
	if len(certificates) != 1 {
		return nil, fmt.Errorf("%s holds %d certificates; keep only the endorsement key's", b.EKCert, len(certificates))
	}
	return certificates[0].Raw, nil
}

// Answer returns the file that answers an enrolment's challenge.
func (b Box) Answer(challenge *attest.Challenge) ([]byte, error) {
	ek, err := verify.ParseCertificate(challenge.Identity.EKCertificate)
	if err != nil {
		return nil, fmt.Errorf("the challenge's EK certificate is malformed: %w", err)
	}
	secret, err := b.TPM.Activate(ek, challenge.Credential)
	if err != nil {
		return nil, err
	}
	return attest.Marshal(&attest.Answer{Secret: secret})
}

// Evidence returns the evidence file for a nonce. The checkpoint in claims
// must be one that has been released.
func (b Box) Evidence(nonce []byte, claims attest.Claims) ([]byte, error) {
	if err := attest.CheckNonce(nonce); err != nil {
		return nil, err
	}
	if b.TPM == nil {
		return nil, errors.New("this appliance has no TPM; set tpm.device in its config")
	}
	log, err := b.eventLog()
	if err != nil {
		return nil, err
	}
	statement, evidence := attest.Statement{Nonce: nonce, Claims: claims}, &attest.Evidence{EventLog: log}
	if digest := sha256.Sum256(log); len(log) > 0 {
		statement.EventLog = digest[:]
	}
	// A token may describe itself in any code page.
	text, err := json.Marshal(statement, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	evidence.Statement = string(text)
	if evidence.Quote, err = b.TPM.Quote(evidence.QuoteData()); err != nil {
		return nil, err
	}
	if evidence.HSMSignature, err = b.Signer.Sign(nil, evidence.HSMMessage(), crypto.Hash(0)); err != nil {
		return nil, fmt.Errorf("the HSM did not sign the evidence: %w", err)
	}
	return attest.Marshal(evidence)
}

// LogQuote returns the fields of a quote for the log.
func (b Box) LogQuote(statement attest.Statement) ([]proof.Field, error) {
	log, _ := b.eventLog() // Without it an audit reports Secure Boot as unknown, which is better than no quote.
	return attest.LogQuote(statement, log, b.TPM.Quote)
}

func (b Box) eventLog() ([]byte, error) {
	if b.EventLog == "" {
		return nil, nil
	}
	log, err := textfile.Read(b.EventLog, maxEventLog) // It begins with zeros, never with a byte-order mark.
	if err != nil {
		return nil, fmt.Errorf("cannot read the boot event log that tpm.event_log names: %w", err)
	}
	if string(log) == "none" { // what the shipped unit hands over on a box without one
		return nil, nil
	}
	return log, nil
}
