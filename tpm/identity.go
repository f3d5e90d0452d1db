package tpm

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"

	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/tpm/internal/profile"
	"github.com/cutcard/cutcard/tpm/verify"
)

// ErrNoEKCertificate means that the manufacturer stored no usable certificate
// in the TPM. It may offer one for download.
var ErrNoEKCertificate = errors.New("it holds none for an RSA 2048 or P-256 key")

// EKCertificate returns the DER certificate of the TPM's endorsement key.
func (d *Device) EKCertificate() (der []byte, err error) {
	const rsaIndex, p256Index = 0x01c00002, 0x01c0000a
	err = d.use("read its EK certificate", func(t *link) error {
		for _, index := range []tpm2.TPMHandle{rsaIndex, p256Index} {
			stored, err := readNV(t, index)
			if errors.Is(err, tpm2.TPMRCHandle) || errors.Is(err, tpm2.TPMRCNVUninitialized) {
				continue
			} else if err != nil {
				return err
			}
			// Some manufacturers pad the certificate to the size of its index.
			var certificate asn1.RawValue
			_, err = asn1.Unmarshal(stored, &certificate)
			der = certificate.FullBytes
			return err
		}
		return ErrNoEKCertificate
	})
	return der, err
}

// EKChain returns the DER certificates that the manufacturer stored in the TPM to
// link the endorsement key's to its own, as Intel does. Most TPMs have none.
func (d *Device) EKChain() (chain [][]byte, err error) {
	const firstIndex, lastIndex = 0x01c00100, 0x01c001ff
	var stored []byte
	err = d.use("read its EK certificate's chain", func(t *link) error {
		for index := tpm2.TPMHandle(firstIndex); index <= lastIndex; index++ {
			part, err := readNV(t, index)
			if _, refused := errors.AsType[tpm2.TPMRC](err); refused {
				return nil // It is not there, or is not for all to read.
			} else if err != nil {
				return err
			}
			stored = append(stored, part...) // A certificate may go on in the next index.
		}
		return nil
	})
	// What is no certificate is padding, or another maker's own format.
	for {
		var element asn1.RawValue
		rest, malformed := asn1.Unmarshal(bytes.TrimLeft(stored, "\x00\xff"), &element)
		if malformed != nil {
			return chain, err
		}
		if _, malformed := verify.ParseCertificate(element.FullBytes); malformed == nil {
			chain = append(chain, element.FullBytes)
		}
		stored = rest
	}
}

func readNV(t *link, index tpm2.TPMHandle) ([]byte, error) {
	const mostPerCommand = 512
	about, err := tpm2.NVReadPublic{NVIndex: index}.Execute(t)
	if err != nil {
		return nil, err
	}
	public, err := about.NVPublic.Contents()
	if err != nil {
		return nil, err
	}
	named := tpm2.NamedHandle{Handle: index, Name: about.NVName}
	var data []byte
	for at, size := 0, int(public.DataSize); at < size; at += mostPerCommand {
		length := uint16(min(size-at, mostPerCommand))
		reply, err := tpm2.NVRead{AuthHandle: named, NVIndex: named, Offset: uint16(at), Size: length}.Execute(t)
		if err != nil {
			return nil, err
		}
		data = append(data, reply.Data.Buffer...)
	}
	return data, nil
}

// AK returns the attestation key as a TPMT_PUBLIC. One TPM always gives the same.
func (d *Device) AK() (public []byte, err error) {
	err = d.use("derive the attestation key", func(t *link) error {
		ak, err := t.derive(tpm2.TPMRHEndorsement, profile.AK())
		if err == nil {
			public = tpm2.Marshal(ak.public)
		}
		return err
	})
	return public, err
}

// Activate returns the secret in a credential. Only the TPM that holds both
// the certified endorsement key and the attestation key can do so.
func (d *Device) Activate(ekCertificate *x509.Certificate, credential verify.Credential) (secret []byte, err error) {
	template, _, err := profile.EK(ekCertificate.PublicKey)
	if err != nil {
		return nil, err
	}
	err = d.use("activate the credential", func(t *link) error {
		ek, err := t.derive(tpm2.TPMRHEndorsement, template)
		if err != nil {
			return err
		}
		public, err := tpm2.Pub(*ek.public)
		if err != nil {
			return err
		}
		if !public.(interface{ Equal(crypto.PublicKey) bool }).Equal(ekCertificate.PublicKey) {
			return errors.New("the EK certificate is for another TPM's key")
		}
		ak, err := t.derive(tpm2.TPMRHEndorsement, profile.AK())
		if err != nil {
			return err
		}

		session, _, err := tpm2.PolicySession(t, tpm2.TPMAlgSHA256, nonceSize)
		if err != nil {
			return err
		}
		t.loaded = append(t.loaded, session.Handle())
		policy := tpm2.PolicySecret{AuthHandle: tpm2.TPMRHEndorsement, PolicySession: session.Handle()}
		if _, err := policy.Execute(t); err != nil {
			return err
		}
		reply, err := tpm2.ActivateCredential{
			ActivateHandle: ak.NamedHandle,
			KeyHandle:      tpm2.AuthHandle{Handle: ek.Handle, Name: ek.Name, Auth: session},
			CredentialBlob: tpm2.TPM2BIDObject{Buffer: credential.Blob},
			Secret:         tpm2.TPM2BEncryptedSecret{Buffer: credential.Seed},
		}.Execute(t)
		if errors.Is(err, tpm2.TPMRCIntegrity) {
			return fmt.Errorf("it was made for another TPM's attestation key, or is damaged: %w", err)
		} else if err != nil {
			return err
		}
		secret = reply.CertInfo.Buffer
		return nil
	})
	return secret, err
}
