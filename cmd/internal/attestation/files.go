package attestation

import (
	"bytes"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"fmt"
	"strings"

	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/tpm/verify"
)

// BootPCRs are the PCRs that policies and seals depend on unless told
// otherwise: firmware, option ROMs, boot loader, Secure Boot state, and the
// kernel with its command line and initrd.
var BootPCRs = []int{0, 2, 4, 7, 8, 9}

// Read parses the file at path. The path "-" is standard input.
func Read[F attest.File](path string) (*F, error) {
	text, err := textfile.Read(path, attest.MaxFileSize)
	if err != nil {
		return nil, err
	}
	file, err := attest.Parse[F](text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// ReadEnrolment refuses a damaged key, which would otherwise make the box's quotes look forged.
func ReadEnrolment(path string) (*attest.Enrolment, error) {
	enrolment, err := Read[attest.Enrolment](path)
	if err != nil {
		return nil, err
	}
	if _, err := tpm2.Unmarshal[tpm2.TPMTPublic](enrolment.AK); err != nil {
		return nil, fmt.Errorf("%s: its ak is missing or damaged; enrol the box again", path)
	}
	return enrolment, nil
}

// ReadCertificates returns every certificate in some PEM or DER files.
func ReadCertificates(paths ...string) (all []*x509.Certificate, err error) {
	for _, path := range paths {
		// DER begins with no byte-order mark, and so comes through unchanged.
		data, err := textfile.Read(path, attest.MaxFileSize)
		if err != nil {
			return nil, err
		}
		certificates, err := parseCertificates(data)
		if err != nil {
			return nil, fmt.Errorf("%s is not a file of PEM or DER certificates: %w", path, err)
		}
		all = append(all, certificates...)
	}
	return all, nil
}

func parseCertificates(data []byte) (certificates []*x509.Certificate, err error) {
	// pem.Decode passes over a damaged block in silence, so count them.
	blocks := bytes.Count(data, []byte("-----BEGIN"))
	if blocks == 0 {
		certificate, err := verify.ParseCertificate(data)
		return []*x509.Certificate{certificate}, err
	}
	for range blocks {
		var block *pem.Block
		if block, data = pem.Decode(data); block == nil {
			return nil, fmt.Errorf("one of its %d PEM blocks is damaged", blocks)
		}
		certificate, err := verify.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		certificates = append(certificates, certificate)
	}
	return certificates, nil
}

// ParseNonce reads a nonce as it is typed.
func ParseNonce(text string) ([]byte, error) {
	nonce, err := hex.DecodeString(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "0x"))
	if err != nil {
		return nil, fmt.Errorf("the nonce is not hex; 'cutcard attest nonce' makes one: %w", err)
	}
	return nonce, attest.CheckNonce(nonce)
}
