package doctor

import (
	"crypto"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/hsm"
	"github.com/cutcard/cutcard/tpm"
)

const (
	// trialMessage holds a NUL, which no checkpoint does, and is not how evidence
	// begins. So its signature can pass for neither.
	trialMessage = "cutcard/v1 doctor\x00"

	maxTrials     = 50
	trialTime     = 2 * time.Second
	slowSignature = 50 * time.Millisecond
)

func (r *Report) examineHSM(cfg *config.Config, hasLog bool) {
	var token hsm.Inspection
	if !r.run("token", func(c *check) { token = c.token(cfg) }) {
		r.skip("needs the token", "mechanisms", "pin", "key", "signing")
		return
	}
	r.run("mechanisms", func(c *check) { c.mechanisms(token) })
	if !hasLog {
		r.skip("needs the log", "pin", "key", "signing")
		return
	}
	var key *hsm.Key
	if r.run("pin", func(c *check) { key = c.login(cfg) }); key == nil {
		r.skip("needs a login", "key", "signing")
		return
	}
	defer key.Close()
	r.run("key", func(c *check) { c.key(key.Attributes()) })
	r.run("signing", func(c *check) { c.signing(key) })
}

func (c *check) token(cfg *config.Config) (token hsm.Inspection) {
	device, err := appliance.Device(cfg)
	if err == nil {
		token, err = hsm.Inspect(device)
	}
	if err != nil {
		c.fail(err.Error(),
			"check hsm.module and hsm.token, that the device is connected, and that this user may open it")
		return token
	}
	if strings.HasPrefix(token.Model, "SoftHSM") {
		c.warn("this is SoftHSM, whose keys are files", "use a hardware token for real money")
	}
	switch {
	case !token.PINSet:
		c.fail("the token has no user PIN", "set one with the vendor's tool")
	case token.PINLocked:
		c.fail("the PIN is locked", "have the token's security officer reset it")
	case token.PINFinalTry:
		c.fail("one more wrong PIN locks the token, so none is tried",
			"log in once with the vendor's tool, which resets the count")
	case token.PINExpired:
		c.fail("the PIN has expired", "change it with the vendor's tool")
	case token.PINCountLow:
		c.warn("a wrong PIN was given since the last login", "find out who gave it")
	}
	c.otherwise("%s %s, serial %s, firmware %s", token.Manufacturer, token.Model, token.Serial, token.Firmware)
	return token
}

func (c *check) mechanisms(token hsm.Inspection) {
	const ownNumber = " if the device has its own number for it (docs/hsm.md), or allow it in the device's policy"
	if !token.CanSign {
		c.fail("the token does not offer Ed25519 signing", "set hsm.sign_mechanism"+ownNumber)
	}
	if !token.CanMakeKey {
		c.warn("the token cannot make an Ed25519 key, so init can only adopt one",
			"set hsm.keygen_mechanism and hsm.key_type"+ownNumber)
	}
	if !token.CanHMAC || !token.CanMakeHMACKey {
		c.fail("the token does not offer both CKM_SHA256_HMAC and CKM_GENERIC_SECRET_KEY_GEN",
			"allow them in the device's policy, or update its firmware")
	}
	c.otherwise("Ed25519 and HMAC-SHA256, and keys for both")
}

func (c *check) login(cfg *config.Config) *hsm.Key {
	switch h := cfg.HSM; {
	case h.PINCredential != "" && os.Getenv("CREDENTIALS_DIRECTORY") == "":
		c.add(Skipped, "the PIN is a systemd credential, which only a unit is given", "run `systemd-run --pipe "+
			"--uid=cutcard -p LoadCredential=NAME:FILE cutcardd doctor`, with the unit's own setting")
		return nil
	case h.PINFile == "" && h.PINCredential == "" && h.PINSealed == "":
		c.fail("the config names no source for the PIN, so the daemon cannot start unattended",
			"set hsm.pin_sealed, hsm.pin_credential or hsm.pin_file")
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			return nil
		}
	}
	key, err := appliance.OpenKey(cfg, nil)
	switch {
	case err == nil:
		c.otherwise("the token takes it")
	case errors.Is(err, tpm.ErrSealedElsewhere):
		c.fail(err.Error(), "if you meant to change the boot, run `cutcardd seal` again")
	case appliance.NeedsOperator(err):
		c.fail(err.Error(), "correct the PIN; the refused one is not tried again until `cutcardd clear pin`")
	case errors.Is(err, hsm.ErrNoKey):
		c.fail(err.Error(), "set hsm.token and hsm.label to what they were at `cutcardd init`")
	default:
		c.fail(err.Error(),
			"check the PIN's source and the key's label under [hsm]; `cutcardd seal` writes a sealed PIN")
	}
	return key
}

// key judges the key's past. Opening it has already required that it is
// sensitive and not extractable now.
func (c *check) key(key hsm.Attributes, err error) {
	const fix = "if no copy may exist, start a new log with a new label; " +
		"otherwise attestation needs --allow-exported-key"
	switch {
	case err != nil:
		c.fail(err.Error(), "see the device's own log")
	case !key.Local:
		c.warn("the key was made outside the token", fix)
	case !key.AlwaysSensitive || !key.NeverExtractable:
		c.warn("the key could once leave the token", fix)
	}
	c.otherwise("made in the token, always sensitive, never extractable")
}

func (c *check) signing(key crypto.Signer) {
	var times []time.Duration
	for began := time.Now(); len(times) == 0 || len(times) < maxTrials && time.Since(began) < trialTime; {
		start := time.Now()
		if _, err := key.Sign(nil, []byte(trialMessage), crypto.Hash(0)); err != nil {
			c.fail(err.Error(),
				"check hsm.sign_mechanism and hsm.timeout; a device that signs wrongly must not be used")
			return
		}
		times = append(times, time.Since(start).Round(10*time.Microsecond))
	}
	slices.Sort(times)
	median := times[len(times)/2]
	measured := fmt.Sprintf("median %v, slowest %v, of %d verified signatures", median, times[len(times)-1], len(times))
	if median > slowSignature {
		c.warn(measured, "each step waits for up to two signatures; if that is too long, use a faster or nearer device")
	}
	c.otherwise("%s", measured)
}
