package attestation_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm/verify"
)

const (
	plainSerial    = "\x11\x22\x33\x44"
	paddedSerial   = "\x00\x00\x33\x44"
	negativeSerial = "\x91\x22\x33\x44"
)

// An authority is one of a manufacturer's.
type authority struct {
	*x509.Certificate
	key *ecdsa.PrivateKey
}

// newAuthority makes a root, unless it has an issuer.
func newAuthority(name, serial string, issuer *authority) *authority {
	a := &authority{
		&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true},
		must.Get(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
	}
	if issuer == nil {
		issuer = a
	}
	a.Raw = issuer.issue(*a.Certificate, a.key.Public(), serial)
	return a
}

// issue signs a certificate whose serial number has exactly the given bytes.
func (a *authority) issue(template x509.Certificate, key crypto.PublicKey, serial string) []byte {
	template.SerialNumber, template.NotAfter = new(big.Int).SetBytes([]byte(plainSerial)), time.Now().Add(time.Hour)
	der := must.Get(x509.CreateCertificate(rand.Reader, &template, a.Certificate, key, a.key))
	var parts struct {
		Signed, Algorithm asn1.RawValue
		Signature         asn1.BitString
	}
	must.Get(asn1.Unmarshal(bytes.Replace(der, []byte(plainSerial), []byte(serial), 1), &parts))
	digest := sha256.Sum256(parts.Signed.FullBytes)
	signature := must.Get(ecdsa.SignASN1(rand.Reader, a.key, digest[:]))
	parts.Signature = asn1.BitString{Bytes: signature, BitLength: 8 * len(signature)}
	return must.Get(asn1.Marshal(parts))
}

func (b *box) store(index int, data []byte) {
	b.tool("nvdefine", "-C", "p", "-s", fmt.Sprint(len(data)), "-a", "ppwrite|ppread|authread|no_da|platformcreate", fmt.Sprint(index))
	b.tool("nvwrite", "-C", "p", "-i", write(b.t, data), fmt.Sprint(index))
}

// recertify replaces the EK certificate in the TPM, and returns the new one.
func (b *box) recertify(issuer *authority, serial string) []byte {
	der := issuer.issue(x509.Certificate{}, must.Get(verify.ParseCertificate(b.identity().EKCertificate)).PublicKey, serial)
	b.tool("nvundefine", "-C", "p", "0x01c0000a")
	b.store(0x01c0000a, der)
	return der
}

func (b *box) challenge(identity *attest.Identity, root *authority) (*attest.Challenge, error) {
	file := write(b.t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Raw}))
	return attest.NewChallenge(identity, must.Get(attestation.ReadCertificates(file)))
}

func (b *box) enrolUnder(root *authority) {
	challenge := must.Get(b.challenge(b.identity(), root))
	b.enrolment = must.Get(challenge.Enrol(must.Get(attest.Parse[attest.Answer](must.Get(b.Answer(challenge))))))
	if report := b.report(); !report.Passed {
		b.t.Error(attestation.Describe(report))
	}
}

func TestOddSerialNumbersEnrol(t *testing.T) {
	b := newBox(t)
	for _, serial := range []string{paddedSerial, negativeSerial} {
		root := newAuthority("maker", serial, nil)
		der := b.recertify(root, serial)
		if _, err := x509.ParseCertificate(der); err == nil {
			t.Errorf("crypto/x509 takes the serial %x", serial)
		}
		for _, b.EKCert = range []string{write(t, der), ""} {
			b.enrolUnder(root)
		}
		if !bytes.Equal(b.enrolment.EKCertificate, der) {
			t.Error("the enrolment has another certificate")
		}
		edited := b.identity()
		edited.EKCertificate = bytes.Replace(der, []byte(serial), []byte(serial[:3]+"\x45"), 1)
		_, err := b.challenge(edited, root)
		wantError(t, err, "not vouched for")
		_, err = verify.ParseCertificate(append(der, 0))
		wantError(t, err, "x509")
	}
}

func TestIntermediatesInTheTPMAreLinksButNotRoots(t *testing.T) {
	b, root := newBox(t), newAuthority("on-die root", plainSerial, nil)
	rom := newAuthority("ROM", plainSerial, root)
	kernel := newAuthority("kernel", plainSerial, rom)
	ptt := newAuthority("PTT", plainSerial, kernel)
	b.recertify(ptt, plainSerial)
	_, err := b.challenge(b.identity(), root)
	wantError(t, err, "not vouched for")

	b.store(0x01c00100, []byte("a maker's own format"))
	if text := must.Get(b.Identity()); strings.Contains(string(text), "ek_chain") {
		t.Errorf("with no certificate in the index: %s", text)
	}
	b.tool("nvundefine", "-C", "p", "0x01c00100")
	chain := slices.Concat(ptt.Raw, kernel.Raw, rom.Raw, root.Raw, bytes.Repeat([]byte{0xff}, 9))
	b.store(0x01c00100, chain[:700])
	b.store(0x01c00101, chain[700:])
	b.enrolUnder(root)
	if text := must.Get(attest.Marshal(b.enrolment)); strings.Contains(string(text), "ek_chain") {
		t.Errorf("the first release could not read %s", text)
	}
	_, err = b.challenge(b.identity(), newAuthority("on-die root", plainSerial, nil))
	wantError(t, err, "not vouched for")
}
