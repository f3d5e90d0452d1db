package tpm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/go-tpm/tpm2"

	"github.com/cutcard/cutcard/tpm/internal/profile"
	"github.com/cutcard/cutcard/tpm/verify"
)

const (
	sealedFormat = "cutcard/v1 sealed"
	maxSecret    = 128 // what every TPM can seal
	nonceSize    = 16
)

// ErrSealedElsewhere means that the TPM works but will not release a secret:
// a PCR has changed, or the TPM is not the one that sealed it.
var ErrSealedElsewhere = errors.New("it was sealed to another state of the machine")

// A sealedFile holds nothing secret, except to the TPM that made it.
type sealedFile struct {
	Format string `json:"format"`
	// Parent names the key that salts the session, so that a device on the bus
	// cannot offer its own.
	Parent verify.Digest `json:"parent"`
	// The TPM enforces these values. They are here to name the one that changed.
	PCRs    verify.PCRs `json:"pcrs"`
	Public  []byte      `json:"public"`
	Private []byte      `json:"private"`
}

// Seal returns a JSON file from which this TPM releases secret, while the PCRs
// with these indexes have their present values. The secret is encrypted on the bus.
func (d *Device) Seal(secret []byte, indexes []int) ([]byte, error) {
	indexes = slices.Compact(slices.Sorted(slices.Values(indexes)))
	if err := profile.CheckIndexes(indexes); err != nil {
		return nil, err
	}
	var pcrs verify.PCRs
	err := d.use("seal the secret", func(t *link) (err error) {
		pcrs, err = readPCRs(t, indexes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.SealTo(secret, pcrs)
}

// SealTo is like Seal, for a boot that may be yet to come.
func (d *Device) SealTo(secret []byte, pcrs verify.PCRs) ([]byte, error) {
	if len(secret) == 0 || len(secret) > maxSecret {
		return nil, fmt.Errorf("a TPM seals 1 to %d bytes", maxSecret)
	}
	if err := pcrs.Check(); err != nil {
		return nil, err
	}
	file := sealedFile{Format: sealedFormat, PCRs: pcrs}
	err := d.use("seal the secret", func(t *link) error {
		parent, err := t.derive(tpm2.TPMRHOwner, tpm2.ECCSRKTemplate)
		if err != nil {
			return err
		}
		template, err := sealedTemplate(file.PCRs)
		if err != nil {
			return err
		}
		session, _, err := tpm2.HMACSession(t, tpm2.TPMAlgSHA256, nonceSize,
			tpm2.Salted(parent.Handle, *parent.public), tpm2.AESEncryption(128, tpm2.EncryptIn))
		if err != nil {
			return err
		}
		t.loaded = append(t.loaded, session.Handle())
		created, err := tpm2.Create{
			ParentHandle: tpm2.AuthHandle{Handle: parent.Handle, Name: parent.Name, Auth: session},
			InPublic:     tpm2.New2B(template),
			InSensitive: tpm2.TPM2BSensitiveCreate{Sensitive: &tpm2.TPMSSensitiveCreate{
				Data: tpm2.NewTPMUSensitiveCreate(&tpm2.TPM2BSensitiveData{Buffer: secret}),
			}},
		}.Execute(t)
		if err != nil {
			return err
		}
		file.Parent = parent.Name.Buffer
		file.Public, file.Private = created.OutPublic.Bytes(), created.OutPrivate.Buffer
		return nil
	})
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(file, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// sealedTemplate describes an object that no password opens, only the PCRs.
// NoDA keeps power cuts from counting towards the TPM's lockout.
func sealedTemplate(pcrs verify.PCRs) (tpm2.TPMTPublic, error) {
	policy, err := tpm2.NewPolicyCalculator(tpm2.TPMAlgSHA256)
	if err != nil {
		return tpm2.TPMTPublic{}, err
	}
	err = pcrPolicy(pcrs).Update(policy)
	return tpm2.TPMTPublic{
		Type:             tpm2.TPMAlgKeyedHash,
		NameAlg:          tpm2.TPMAlgSHA256,
		ObjectAttributes: tpm2.TPMAObject{FixedTPM: true, FixedParent: true, AdminWithPolicy: true, NoDA: true},
		AuthPolicy:       tpm2.TPM2BDigest{Buffer: policy.Hash().Digest},
	}, err
}

func pcrPolicy(pcrs verify.PCRs) tpm2.PolicyPCR {
	digest := tpm2.TPM2BDigest{Buffer: profile.Composite(pcrs)}
	return tpm2.PolicyPCR{Pcrs: profile.Select(pcrs.Indexes()), PcrDigest: digest}
}

// Unseal returns the secret in a file from Seal.
func (d *Device) Unseal(sealed []byte) (secret []byte, err error) {
	file, err := parseSealed(sealed)
	if err != nil {
		return nil, err
	}
	err = d.use("unseal the secret", func(t *link) error {
		parent, err := t.derive(tpm2.TPMRHOwner, tpm2.ECCSRKTemplate)
		if err != nil {
			return err
		}
		if !bytes.Equal(parent.Name.Buffer, file.Parent) {
			return fmt.Errorf("%w: this is another TPM, or it has been cleared; seal it again", ErrSealedElsewhere)
		}
		object, err := tpm2.Load{
			ParentHandle: parent.NamedHandle,
			InPublic:     tpm2.BytesAs2B[tpm2.TPMTPublic](file.Public),
			InPrivate:    tpm2.TPM2BPrivate{Buffer: file.Private},
		}.Execute(t)
		if err != nil {
			return fmt.Errorf("the sealed file does not load, and may be damaged: %w", err)
		}
		t.loaded = append(t.loaded, object.ObjectHandle)

		session, _, err := tpm2.PolicySession(t, tpm2.TPMAlgSHA256, nonceSize,
			tpm2.Salted(parent.Handle, *parent.public), tpm2.AESEncryption(128, tpm2.EncryptOut))
		if err != nil {
			return err
		}
		t.loaded = append(t.loaded, session.Handle())
		policy := pcrPolicy(file.PCRs)
		policy.PolicySession = session.Handle()
		if _, err := policy.Execute(t); err != nil {
			return explainRefusal(t, file.PCRs, err)
		}
		item := tpm2.AuthHandle{Handle: object.ObjectHandle, Name: object.Name, Auth: session}
		reply, err := tpm2.Unseal{ItemHandle: item}.Execute(t)
		if errors.Is(err, tpm2.TPMRCPolicyFail) {
			return fmt.Errorf("%w: the file's PCR values have been edited", ErrSealedElsewhere)
		} else if err != nil {
			return err
		}
		secret = reply.OutData.Buffer
		return nil
	})
	return secret, err
}

// SealedPCRs returns the PCR values that a file from Seal depends on.
func SealedPCRs(sealed []byte) (verify.PCRs, error) {
	file, err := parseSealed(sealed)
	return file.PCRs, err
}

func parseSealed(sealed []byte) (file sealedFile, err error) {
	// The decoder's own error would quote the file, which by mistake may be a plain PIN.
	if json.Unmarshal(sealed, &file, json.RejectUnknownMembers(true)) != nil || file.Format != sealedFormat ||
		file.PCRs.Check() != nil {
		return sealedFile{}, fmt.Errorf("the sealed file is damaged, or is not of the format %q", sealedFormat)
	}
	return file, nil
}

func explainRefusal(t *link, want verify.PCRs, refusal error) error {
	have, err := readPCRs(t, want.Indexes())
	if err != nil {
		return err
	}
	if changed := want.Differing(have); len(changed) > 0 {
		return fmt.Errorf("%w: PCR %v changed; boot as before, or seal it again if the change was meant",
			ErrSealedElsewhere, changed)
	}
	return refusal
}
