package appliance

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/journal"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/tpm"
)

// Status implements admin.Box.
func (a *appliance) Status() admin.Status {
	cfg, warnings := a.settings.Load(), slices.Clip(a.warnings)
	if lost := journal.Dropped(); lost > 0 {
		warnings = append(warnings, fmt.Sprintf("standard error did not take %d lines; check its reader", lost))
	}
	return admin.Status{
		Origin: cfg.Origin, Version: cli.Version, TPMMode: cfg.TPM.Mode, Status: a.service.Status(),
		BinarySHA256: fmt.Sprintf("%x", a.binary), ConfigSHA256: fmt.Sprintf("%x", cfg.Digest),
		Escrow: cfg.escrow, Hardening: a.hardening, Warnings: warnings,
	}
}

// Evidence implements admin.Box.
func (a *appliance) Evidence(nonce []byte) ([]byte, error) {
	cfg, status := a.settings.Load(), a.service.Status()
	claims, err := a.claims(status.VKey, status.Checkpoint)
	if err != nil {
		return nil, err
	}
	claims.Entropy = attest.Entropy{Mode: cfg.TPM.Mode, Halted: status.EntropyHalted, Sources: map[string]string{}}
	for _, source := range status.Entropy {
		claims.Entropy.Sources[source.Name] = source.State
	}
	box := Box(cfg.Config, a.tpm)
	box.Signer = a.key
	return box.Evidence(nonce, claims)
}

// quote is seedsvc.Quotes.Make.
func (a *appliance) quote(reason, vkey string, since int64, checkpoint string) ([]proof.Field, error) {
	claims, err := a.claims(vkey, checkpoint)
	if err != nil {
		return nil, err
	}
	return Box(a.settings.Load().Config, a.tpm).LogQuote(attest.Statement{Claims: claims, Reason: reason, Since: since})
}

func (a *appliance) claims(vkey, checkpoint string) (attest.Claims, error) {
	key, err := a.key.Attributes()
	cfg := a.settings.Load()
	return attest.Claims{
		LogKey: vkey, Checkpoint: checkpoint, Version: cli.Version,
		Binary: a.binary[:], Config: cfg.Digest[:], Escrow: cfg.escrow,
		Key: attest.KeyAttributes{
			Local: key.Local, Sensitive: key.Sensitive, AlwaysSensitive: key.AlwaysSensitive,
			Extractable: key.Extractable, NeverExtractable: key.NeverExtractable,
			HMACKeyExtractable: key.HMACKeyExtractable, KeysFromSignature: key.KeysFromSignature,
		},
		Token: attest.Token{
			Manufacturer: key.Manufacturer, Model: key.Model, Serial: key.Serial, Firmware: key.Firmware,
			Library: a.library[:],
		},
	}, err
}

// Box is the attesting side, without the log's key.
func Box(cfg *config.Config, device *tpm.Device) attestation.Box {
	return attestation.Box{TPM: device, EventLog: cfg.TPM.EventLog, EKCert: cfg.TPM.EKCertificate}
}

func fileDigest(path string) (digest [32]byte, err error) {
	file, err := os.Open(path)
	if err != nil {
		return digest, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [32]byte(hash.Sum(nil)), err
}
