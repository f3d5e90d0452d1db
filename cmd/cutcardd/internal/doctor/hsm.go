package doctor

import (
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/term"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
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

// examineHSM returns a way to open the token again, or nil if it did not open.
func (r *Report) examineHSM(cfg *config.Config, found log) (reopen func() error) {
	var token hsm.Inspection
	if !r.run("token", func(c *check) { token = c.token(cfg) }) {
		r.skip("needs the token", "mechanisms", "pin", "key", "signing")
		return nil
	}
	// A log's keys show for themselves that the token has what they need.
	r.run("mechanisms", func(c *check) { c.mechanisms(token, found.unborn && cfg.HSM.StoreKeys != "signature") })
	var login hsm.Config
	var key *hsm.Key
	open := func() (err error) {
		if key, err = hsm.Open(login); found.unborn && errors.Is(err, hsm.ErrNoKey) {
			return nil // The search came after the login.
		}
		return err
	}
	loggedIn := false
	r.run("pin", func(c *check) {
		if !c.pinSource(cfg.HSM) {
			return
		}
		var err error
		if login, err = loginFor(cfg, found); err == nil {
			err = open()
		}
		loggedIn = c.login(err)
	})
	if !loggedIn {
		r.skip("needs a login", "key", "signing")
		return nil
	}
	if key != nil {
		r.examineKey(cfg, key, found)
		key.Close()
	} else if err := hsm.Try(login, func(key *hsm.Key) { r.examineKey(cfg, key, log{}) }); err != nil {
		const advice = "`cutcardd init` would fail too; see docs/reference/hsm.md"
		r.run("key", func(c *check) { c.fail(err.Error(), advice) })
	}
	return func() error {
		err := open()
		if key != nil {
			key.Close()
		}
		return err
	}
}

func loginFor(cfg *config.Config, found log) (hsm.Config, error) {
	if found.unborn { // A refused PIN is recorded in the folder that init would make.
		if err := os.MkdirAll(filepath.Dir(cfg.Store.MarkFile), 0o700); err != nil {
			return hsm.Config{}, err
		}
	}
	return appliance.Login(cfg)
}

func (r *Report) examineKey(cfg *config.Config, key *hsm.Key, found log) {
	r.run("key", func(c *check) {
		vkey, err := note.NewEd25519VerifierKey(cfg.Origin, key.Public().(ed25519.PublicKey))
		if found.unborn {
			c.fail("the key has already had a log, which is not on this box",
				"for a new log, choose a new hsm.label; to take that one over, run `cutcardd join`")
		} else if err == nil && found.vkey != "" && vkey != found.vkey {
			c.fail(fmt.Sprintf("the store is that of %s, but the origin and the key give %s", found.vkey, vkey),
				"set origin and [hsm] to what they were at `cutcardd init`")
		}
		c.key(key.Attributes())
	})
	r.run("signing", func(c *check) { c.signing(key) })
}

// examineConfined opens the token as the daemon must after an outage: inside Landlock.
func (r *Report) examineConfined(cfg *config.Config, reopen func() error) {
	if reopen == nil || !cfg.Sandbox.Landlock {
		r.skip("needs a login, and Landlock", "confined")
		return
	}
	sandbox.Apply(appliance.Policy(cfg)) // The sandbox's check tells what this kernel cannot do.
	r.run("confined", func(c *check) {
		if err := reopen(); err != nil {
			c.fail("the token does not open inside the sandbox: "+err.Error(),
				"list the files, devices and ports that its library needs under [sandbox] (docs/reference/hsm.md)")
		}
		c.otherwise("the token opens inside the daemon's sandbox")
	})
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

func (c *check) mechanisms(token hsm.Inspection, needsHMAC bool) {
	const ownNumber = " if the device has its own number for it (docs/reference/hsm.md), " +
		"or allow it in the device's policy"
	if !token.CanSign {
		c.fail("the token does not offer Ed25519 signing", "set hsm.sign_mechanism"+ownNumber)
	}
	if !token.CanMakeKey {
		c.warn("the token cannot make an Ed25519 key, so init can only adopt one",
			"set hsm.keygen_mechanism and hsm.key_type"+ownNumber)
	}
	if needsHMAC && (!token.CanHMAC || !token.CanMakeHMACKey) {
		c.fail("the token does not offer both CKM_SHA256_HMAC and CKM_GENERIC_SECRET_KEY_GEN",
			`allow them in the device's policy, or set hsm.store_keys = "signature"`)
	}
	c.otherwise("the token offers what this log needs")
}

// pinSource reports whether the PIN can be had.
func (c *check) pinSource(h config.HSM) bool {
	switch {
	case h.PINCredential != "" && os.Getenv("CREDENTIALS_DIRECTORY") == "":
		c.add(Skipped, "the PIN is a systemd credential, which only a unit is given", "run `systemd-run --pipe "+
			"--uid=cutcard -p LoadCredential=NAME:FILE cutcardd doctor`, with the unit's own setting")
		return false
	case h.PINFile == "" && h.PINCredential == "" && h.PINSealed == "":
		c.fail("the config names no source for the PIN, so the daemon cannot start unattended",
			"set hsm.pin_sealed, hsm.pin_credential or hsm.pin_file")
		return term.IsTerminal(int(os.Stdin.Fd()))
	}
	return true
}

func (c *check) login(err error) bool {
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
	return err == nil
}

// key judges who else may have the key. Opening it has already required that it is
// sensitive, and not extractable unless the config allows that.
func (c *check) key(key hsm.Attributes, err error) {
	const fix = "if no copy may exist, start a new log with a new label; " +
		"otherwise attestation needs --allow-exported-key"
	if key.KeysFromSignature {
		c.warn("the store's keys come from a signature, so whoever may sign with this key can open the store",
			"give no other user or program the use of the key")
	}
	switch {
	case err != nil:
		c.fail(err.Error(), "see the device's own log")
	case key.Extractable || key.HMACKeyExtractable:
		c.warn("the keys are extractable, as hsm.allow_extractable allows, so whoever has a wrap key can copy them",
			"guard the wrap key and the backups as you do the token; attestation needs --allow-exported-key")
	case !key.Local:
		c.warn("the key was made outside the token, or the token does not say", fix)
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
