package swtpm

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"errors"
	"os"
	"time"

	"github.com/google/go-tpm/tpm2"
	"github.com/google/go-tpm/tpm2/transport"
)

const p256CertificateIndex tpm2.TPMHandle = 0x01c0000a

// certify plays the manufacturer, once. It stands in for swtpm_setup, which
// spends seconds on RSA keys. The root's file is written last and marks the end.
func (t *TPM) certify(device transport.TPM) error {
	// An answer also shows that swtpm has loaded its state.
	stored, err := tpm2.NVReadPublic{NVIndex: p256CertificateIndex}.Execute(device)
	if err == nil {
		if _, err := os.Stat(t.Root); err == nil {
			return nil
		}
		index := tpm2.NamedHandle{Handle: p256CertificateIndex, Name: stored.NVName}
		_, err = tpm2.NVUndefineSpace{AuthHandle: tpm2.TPMRHPlatform, NVIndex: index}.Execute(device)
	}
	if err != nil && !errors.Is(err, tpm2.TPMRCHandle) {
		return err
	}
	ek, err := endorsementKey(device)
	if err != nil {
		return err
	}
	root, certificate, err := issue(ek)
	if err != nil {
		return err
	}
	if err := store(device, certificate); err != nil {
		return err
	}
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root})
	if err := os.WriteFile(t.Root+".new", text, 0o644); err != nil {
		return err
	}
	return os.Rename(t.Root+".new", t.Root)
}

func endorsementKey(device transport.TPM) (crypto.PublicKey, error) {
	create := tpm2.CreatePrimary{PrimaryHandle: tpm2.TPMRHEndorsement, InPublic: tpm2.New2B(tpm2.ECCEKTemplate)}
	ek, err := create.Execute(device)
	if err != nil {
		return nil, err
	}
	if _, err := (tpm2.FlushContext{FlushHandle: ek.ObjectHandle}).Execute(device); err != nil {
		return nil, err
	}
	public, err := ek.OutPublic.Contents()
	if err != nil {
		return nil, err
	}
	return tpm2.Pub(*public)
}

// issue makes a root for this one certificate, and forgets the root's key.
func issue(ek crypto.PublicKey) (root, certificate []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	from, until := time.Unix(0, 0), time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)
	issuer := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Cutcard software TPM, for development only"},
		NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if root, err = x509.CreateCertificate(rand.Reader, issuer, issuer, key.Public(), key); err != nil {
		return nil, nil, err
	}
	certificate, err = x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:   pkix.Name{CommonName: "swtpm"},
		NotBefore: from, NotAfter: until,
		KeyUsage:           x509.KeyUsageKeyAgreement,
		UnknownExtKeyUsage: []asn1.ObjectIdentifier{{2, 23, 133, 8, 1}},
	}, issuer, ek, key)
	return root, certificate, err
}

func store(device transport.TPM, certificate []byte) error {
	public := tpm2.TPMSNVPublic{
		NVIndex: p256CertificateIndex,
		NameAlg: tpm2.TPMAlgSHA256,
		Attributes: tpm2.TPMANV{PPWrite: true, PPRead: true, OwnerRead: true, AuthRead: true, NoDA: true,
			PlatformCreate: true},
		DataSize: uint16(len(certificate)),
	}
	name, err := tpm2.NVName(&public)
	if err != nil {
		return err
	}
	define := tpm2.NVDefineSpace{AuthHandle: tpm2.TPMRHPlatform, PublicInfo: tpm2.New2B(public)}
	if _, err := define.Execute(device); err != nil {
		return err
	}
	_, err = tpm2.NVWrite{
		AuthHandle: tpm2.TPMRHPlatform,
		NVIndex:    tpm2.NamedHandle{Handle: p256CertificateIndex, Name: *name},
		Data:       tpm2.TPM2BMaxNVBuffer{Buffer: certificate},
	}.Execute(device)
	return err
}
