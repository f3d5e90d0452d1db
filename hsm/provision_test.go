package hsm

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/pkcs11"
)

func TestProvisionThenOpen(t *testing.T) {
	cfg := newConfig(t)
	if _, err := Open(cfg); !errors.Is(err, ErrNoKey) {
		t.Fatalf("Open before Provision: %v", err)
	}
	first := provision(t, cfg)
	seeds, err := first.DeriveKey("seeds")
	check(t, err)
	first.Close()
	wantError(t, sign(t, first), "closed")
	if _, err := Provision(cfg, testOrigin); !errors.Is(err, ErrKeyUsed) {
		t.Errorf("a second Provision: %v", err)
	}

	k, err := Open(cfg)
	check(t, err)
	defer k.Close()
	check(t, sign(t, k))
	if !k.Public().(ed25519.PublicKey).Equal(first.Public()) {
		t.Error("Open found another public key")
	}
	again, err1 := k.DeriveKey("seeds")
	head, err2 := k.DeriveKey("head")
	foreign, err3 := provision(t, newConfig(t)).DeriveKey("seeds")
	check(t, errors.Join(err1, err2, err3))
	if again != seeds || head == seeds || foreign == seeds {
		t.Error("a derived key must depend on the log and the purpose, and on nothing else")
	}
	for _, opts := range []crypto.SignerOpts{crypto.SHA512, &ed25519.Options{Context: "x"}} {
		_, err = k.Sign(nil, make([]byte, 64), opts)
		wantError(t, err, "only plain Ed25519")
	}
}

func TestPKCS11ToolConfirmsTheAttributes(t *testing.T) {
	cfg := newConfig(t)
	k := provision(t, cfg)
	listing := tool(t, "--list-objects")
	objects := regexp.MustCompile(`(?m)^\S.*\n(?: .*\n)+`).FindAllString(listing, -1)
	const protected = "sensitive, always sensitive, never extractable, local"
	for _, want := range []struct{ kind, label, text string }{
		{"Private Key Object; EC_EDWARDS", cfg.Label, `Usage: +sign\n +Access: +` + protected + `\n`},
		{"Public Key Object; EC_EDWARDS", cfg.Label, fmt.Sprintf("%x", k.Public())},
		{"Secret Key Object", (&session{identity: k.opened}).logLabel(), `Usage: +(sign|none)\n +Access: +` + protected + `\n`},
	} {
		var listed string
		for _, object := range objects {
			if strings.HasPrefix(object, want.kind) && strings.Contains(object, want.label) {
				listed += object
			}
		}
		if !regexp.MustCompile(want.text).MatchString(listed) {
			t.Errorf("%s: want %q in:\n%s", want.kind, want.text, listing)
		}
	}
	got, err := k.Attributes()
	check(t, err)
	want := Attributes{Sensitive: true, AlwaysSensitive: true, NeverExtractable: true, Local: true, Device: got.Device}
	if got != want || got.Model != "SoftHSM v2" || len(got.Serial) != 16 {
		t.Errorf("Attributes() = %+v", got)
	}
}

func TestUsedKeyIsRefusedUnderAnyLabel(t *testing.T) {
	for fault, mention := range map[string]string{"none": testOrigin, "no-data-objects": "has the HMAC key"} {
		t.Run(fault, func(t *testing.T) {
			cfg := newConfig(t)
			setFaults(t, fault)
			k := provision(t, cfg)
			cfg.Label += " renamed"
			tamper(t, k, func(s *session) error {
				label := template{pkcs11.CKA_LABEL: cfg.Label}.list()
				if s.lib.api.SetAttributeValue(s.handle, s.macKey, label) == nil {
					t.Error("the HMAC key can be relabelled")
				}
				public, err := s.find(pkcs11.CKO_PUBLIC_KEY, s.cfg.Label)
				return errors.Join(err, s.lib.api.SetAttributeValue(s.handle, public, label),
					s.lib.api.SetAttributeValue(s.handle, s.signingKey, label))
			})
			_, err := Provision(cfg, "example.com/second")
			wantError(t, err, mention)
			if !errors.Is(err, ErrKeyUsed) {
				t.Errorf("%v is not ErrKeyUsed", err)
			}
		})
	}
}

func TestUsedKeyIsRefusedWithoutItsHMACKey(t *testing.T) {
	cfg := newConfig(t)
	tamper(t, provision(t, cfg), func(s *session) error { return s.lib.api.DestroyObject(s.handle, s.macKey) })
	if _, err := Provision(cfg, testOrigin); !errors.Is(err, ErrKeyUsed) {
		t.Errorf("Provision: %v", err)
	}
	if _, err := Open(cfg); !errors.Is(err, ErrNoKey) {
		t.Errorf("Open: %v", err)
	}
}

func TestAdoptsAKeyMadeByAnotherTool(t *testing.T) {
	cfg := newConfig(t)
	made := tool(t, "--keypairgen", "--key-type", "EC:edwards25519", "--label", cfg.Label)
	if _, err := Open(cfg); !errors.Is(err, ErrNoKey) {
		t.Errorf("Open of a key with no log: %v", err)
	}
	if k := provision(t, cfg); !strings.Contains(made, fmt.Sprintf("%x", k.Public())) {
		t.Errorf("adopted %x, want the key of:\n%s", k.Public(), made)
	}
}

func TestUnfitKeysAreNotAdopted(t *testing.T) {
	type pair struct {
		public, private string // added to the labels
		attributes      template
	}
	for want, pairs := range map[string][]pair{
		"extractable: true":         {{attributes: template{pkcs11.CKA_EXTRACTABLE: true}}},
		"sensitive: false":          {{attributes: template{pkcs11.CKA_SENSITIVE: false}}},
		"more than one private key": {{}, {public: "2"}},
		"more than one public key":  {{}, {private: "2"}},
		"no public key is labelled": {{public: "2"}},
		"but no private key is":     {{private: "2"}},
		"does not verify":           {{public: "2"}, {private: "3"}},
	} {
		t.Run(want, func(t *testing.T) {
			cfg := newConfig(t)
			tamper(t, provision(t, newConfig(t)), func(s *session) error {
				for _, p := range pairs {
					public := template{pkcs11.CKA_TOKEN: true, pkcs11.CKA_LABEL: cfg.Label + p.public, pkcs11.CKA_EC_PARAMS: curves[0].der}
					private := secretTemplate(pkcs11.CKO_PRIVATE_KEY, cfg.Label+p.private, p.attributes)
					if _, _, err := s.lib.api.GenerateKeyPair(s.handle, mechanisms(ckmECEdwardsKeyPairGen), public.list(), private); err != nil {
						return err
					}
				}
				return nil
			})
			setFaults(t, "one-by-one")
			_, err := Provision(cfg, testOrigin)
			wantError(t, err, want)
		})
	}
}

func TestKeyOfAnotherKindIsNotAdopted(t *testing.T) {
	cfg := newConfig(t)
	tool(t, "--keypairgen", "--key-type", "EC:prime256v1", "--label", cfg.Label)
	_, err := Provision(cfg, testOrigin)
	wantError(t, err, "as an Ed25519 public key")
}

func TestDeviceQuirks(t *testing.T) {
	for _, device := range []struct {
		fault        string
		right, wrong Config
	}{
		{fault: "yubihsm", right: Config{Curve: "edwards25519"}, wrong: Config{Curve: "oid"}},
		{fault: "nethsm", right: Config{Curve: "oid", StoreKeys: "signature"}, wrong: Config{Curve: "edwards25519"}},
		{fault: "nshield", right: Config{Curve: "curve25519", StoreKeys: "signature"}, wrong: Config{Curve: "oid"}},
		{fault: "luna", right: Config{SignMechanism: 0x80000C03, KeyGenMechanism: 0x80000C01, KeyType: 0x80000012}, wrong: Config{Curve: "oid"}},
		{fault: "yubihsm"}, {fault: "nethsm", right: Config{StoreKeys: "signature"}}, {fault: "nshield", right: Config{StoreKeys: "signature"}},
		{fault: "raw-point"}, {fault: "bit-string-point"}, {fault: "nul-labels"}, {fault: "logged-in"},
	} {
		t.Run(device.fault, func(t *testing.T) {
			base := newConfig(t)
			with := func(c Config) Config {
				c.Module, c.Token, c.Label, c.PIN, c.Timeout = base.Module, base.Token, base.Label, base.PIN, base.Timeout
				return c
			}
			setFaults(t, device.fault)
			if device.wrong.Curve != "" {
				_, err := Provision(with(device.wrong), testOrigin)
				wantError(t, err, "this device's settings")
			}
			provision(t, with(device.right)).Close()
			k, err := Open(with(device.right))
			check(t, err)
			defer k.Close()
			check(t, sign(t, k))
		})
	}
}

func TestBadConfigs(t *testing.T) {
	for want, spoil := range map[string]func(*Config){
		"no module is set":         func(c *Config) { c.Module = "" },
		"no token is set":          func(c *Config) { c.Token = "" },
		"no label is set":          func(c *Config) { c.Label = "" },
		"the PIN is empty":         func(c *Config) { c.PIN = "" },
		"unknown curve":            func(c *Config) { c.Curve = "ed25519" },
		"unknown store_keys":       func(c *Config) { c.StoreKeys = "hkdf" },
		"no token has the serial":  func(c *Config) { c.Serial = "0" },
		"is negative":              func(c *Config) { c.Timeout = -1 },
		"No such file":             func(c *Config) { c.Module = inRig("missing.so") },
		"cannot load":              func(c *Config) { c.Module = inRig("softhsm2.conf") },
		"has no C_GetFunctionList": func(c *Config) { c.Module = "libm.so.6" },
		`"main"`:                   func(c *Config) { c.Token = "mian" },
		"2 tokens are labelled":    func(c *Config) { c.Token = "twin" },
	} {
		cfg, logins := newConfig(t), count(t, "login")
		spoil(&cfg)
		_, err := Provision(cfg, testOrigin)
		wantError(t, err, want)
		if count(t, "login") != logins {
			t.Errorf("%s: the PIN was used", want)
		}
	}
}

func TestInspectDoesNotLogIn(t *testing.T) {
	cfg := newConfig(t)
	k := provision(t, cfg)
	logins := count(t, "login")
	setFaults(t, "luna", "final-try")
	got, err := Inspect(Config{Module: cfg.Module, Token: cfg.Token, SignMechanism: 0x80000C03, Timeout: cfg.Timeout})
	check(t, err)
	want := Inspection{Device: got.Device, CanSign: true, CanHMAC: true, CanMakeHMACKey: true, PINSet: true, PINFinalTry: true}
	if got != want || got.Manufacturer != "SoftHSM project" {
		t.Errorf("Inspect() = %+v", got)
	}
	setFaults(t)
	check(t, sign(t, k))
	if count(t, "login") != logins {
		t.Error("Inspect logged in, or cost an open key its session")
	}
}

// A changed label would orphan every existing log and free its key for another.
func TestLogLabelIsStable(t *testing.T) {
	if got, want := new(session).logLabel(), "cutcard-log-v1-66687aadf862bd776c8fc18b"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParsePoint(f *testing.F) {
	lookalike := strings.Repeat("\x04\x20", 16)
	for _, header := range []string{"", "\x04\x20", "\x03\x21\x00", "\x04", "\x04\x21", "\x03\x21\x01"} {
		f.Add([]byte(header + lookalike))
	}
	f.Fuzz(func(t *testing.T, point []byte) {
		header := string(point[:max(0, len(point)-32)])
		valid := len(point) >= 32 && (header == "" || header == "\x04\x20" || header == "\x03\x21\x00")
		if key, err := parsePoint(point); valid != (err == nil) || valid && !bytes.HasSuffix(point, key[:]) {
			t.Errorf("parsePoint(%x) = %x, %v", point, key, err)
		}
	})
}
