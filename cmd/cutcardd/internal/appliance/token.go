package appliance

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/pin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/hsm"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/tpm"
)

// Init creates a new log, and returns its trust file. predecessor may name the
// file of another log's last checkpoint.
func Init(cfg *config.Config, predecessor string) (trust string, err error) {
	if _, err := resolve(cfg); err != nil {
		return "", err
	}
	if predecessor != "" {
		if predecessor, err = textfile.Checkpoint(predecessor); err != nil {
			return "", err
		}
	}
	// An interrupted prompt must leave nothing behind, so the PIN comes first.
	secret, err := ReadPIN(cfg)
	if err != nil {
		return "", err
	}
	var key *hsm.Key
	vkey, err := seedsvc.Create(cfg.Origin, cfg.Storage(), predecessor, func() (seedsvc.Token, error) {
		login, err := loginWith(cfg, secret)
		if err == nil {
			key, err = hsm.Provision(login, cfg.Origin)
		}
		if err == nil && login.StoreKeys == "signature" {
			err = key.Reopen() // It fails if the token signs otherwise in another session.
		}
		return key, err
	})
	if key != nil {
		key.Close()
	}
	return TrustFile(vkey), err
}

// TrustFile returns the simplest trust file for a log.
func TrustFile(vkey string) string { return "log " + vkey + "\nquorum none\n" }

// OpenKey logs in to the token, unless it has refused this PIN before. onStuck
// may be nil.
func OpenKey(cfg *config.Config, onStuck func(error)) (*hsm.Key, error) {
	login, err := Login(cfg)
	if err != nil {
		return nil, err
	}
	login.OnStuck = onStuck
	return hsm.Open(login)
}

// Login describes the token, with a PIN that it has not refused before.
func Login(cfg *config.Config) (hsm.Config, error) {
	secret, err := ReadPIN(cfg)
	if err != nil {
		return hsm.Config{}, err
	}
	return loginWith(cfg, secret)
}

// Device describes the token, without its PIN.
func Device(cfg *config.Config) (hsm.Config, error) {
	h := cfg.HSM
	device := hsm.Config{
		Module: h.Module, Token: h.Token, Label: h.Label, Timeout: h.Timeout.Duration,
		SignMechanism: h.SignMechanism, KeyGenMechanism: h.KeyGenMechanism, KeyType: h.KeyType, Curve: h.Curve,
		Serial: h.Serial, AllowExtractable: h.AllowExtractable, StoreKeys: h.StoreKeys,
	}
	if h.SoftHSMDir == "" {
		return device, nil
	}
	return device, softhsm.Use(h.SoftHSMDir)
}

// PINGuard is the record of refused PINs. It lives beside the mark, since it too
// must outlast a restored data folder.
func PINGuard(cfg *config.Config) pin.Guard {
	return pin.Guard{Path: filepath.Join(filepath.Dir(cfg.Store.MarkFile), "refused-pins")}
}

// NeedsOperator reports whether starting again would only fail again.
func NeedsOperator(err error) bool {
	return errors.Is(err, hsm.ErrPINRefused) || errors.Is(err, pin.ErrRefusedBefore) ||
		errors.Is(err, tpm.ErrSealedElsewhere) || errors.Is(err, errConfined)
}

func loginWith(cfg *config.Config, secret string) (hsm.Config, error) {
	guard := PINGuard(cfg)
	if _, err := os.Stat(filepath.Dir(guard.Path)); err != nil {
		return hsm.Config{}, fmt.Errorf("the mark's folder is missing; a new log needs `cutcardd init`, "+
			"and a new box `cutcardd join`: %w", err)
	}
	if err := guard.Check(secret); err != nil {
		return hsm.Config{}, err
	}
	login, err := Device(cfg)
	login.PIN = secret
	login.OnPINRefused = func() {
		if err := guard.Record(secret); err != nil {
			slog.Error("cannot record that the PIN was refused; do not start again with it", "cause", err)
		}
	}
	return login, err
}

// ReadPIN gets the PIN from where the config says, or else from the terminal.
func ReadPIN(cfg *config.Config) (string, error) {
	sandbox.Protect()
	switch h := cfg.HSM; {
	case h.PINFile != "":
		return pin.FromFile(h.PINFile)
	case h.PINCredential != "":
		return pin.FromCredential(h.PINCredential)
	case h.PINSealed != "":
		sealed, err := textfile.Read(h.PINSealed, 64<<10)
		if err != nil {
			return "", fmt.Errorf("cannot read the sealed PIN: %w", err)
		}
		secret, err := tpm.New(cfg.TPM.Device).Unseal(sealed)
		if err != nil {
			return "", fmt.Errorf("the PIN in %s stays sealed: %w", h.PINSealed, err)
		}
		return string(secret), nil
	}
	return pin.Prompt()
}

// OpenSampler draws seeds as the configured appliance would, touching no log.
func OpenSampler(cfg *config.Config) *seedsvc.Sampler {
	return seedsvc.NewSampler(entropy(cfg, tpm.New(cfg.TPM.Device)))
}

func entropy(cfg *config.Config, device *tpm.Device) seedsvc.Entropy {
	if cfg.TPM.Mode == "off" {
		return seedsvc.Entropy{}
	}
	return seedsvc.Entropy{
		TPM: device, TPMRequired: cfg.TPM.Mode == "required",
		Refresh: cfg.TPM.Refresh.Duration, MaxAge: cfg.TPM.MaxAge.Duration,
	}
}
