package hsm

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha512"
	"errors"
	"fmt"
	"math/big"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/miekg/pkcs11"
)

var knownKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{7}, 32))

// withKnownKey names knownKey in the token, for a log whose secrets come from a signature.
func withKnownKey(t *testing.T) Config {
	cfg := newConfig(t)
	cfg.StoreKeys = "signature"
	importer := provision(t, newConfig(t))
	defer importer.Close()
	tamper(t, importer, func(s *session) error {
		_, err := s.lib.api.CreateObject(s.handle, secretTemplate(pkcs11.CKO_PRIVATE_KEY, cfg.Label, template{
			pkcs11.CKA_KEY_TYPE: ckkECEdwards, pkcs11.CKA_EC_PARAMS: curves[0].der, pkcs11.CKA_VALUE: knownKey.Seed(),
		}))
		check(t, err)
		_, err = s.lib.api.CreateObject(s.handle, template{
			pkcs11.CKA_CLASS: pkcs11.CKO_PUBLIC_KEY, pkcs11.CKA_TOKEN: true, pkcs11.CKA_LABEL: cfg.Label,
			pkcs11.CKA_KEY_TYPE: ckkECEdwards, pkcs11.CKA_EC_PARAMS: curves[0].der,
			pkcs11.CKA_EC_POINT: "\x04\x20" + string(knownKey[32:]),
		}.list())
		return err
	})
	return cfg
}

// randomised is the fault by which knownKey gives two valid signatures of message. The second has the nonce 1, so its
// R is the base point, and its S is 1 + SHA-512(R, public key, message) times the secret scalar.
func randomised(t *testing.T, message string) string {
	number := func(littleEndian []byte) *big.Int {
		slices.Reverse(littleEndian)
		return new(big.Int).SetBytes(littleEndian)
	}
	order, _ := new(big.Int).SetString("1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed", 16)
	base := append([]byte{0x58}, bytes.Repeat([]byte{0x66}, 31)...)
	scalar, challenge := sha512.Sum512(knownKey.Seed()), sha512.Sum512(slices.Concat(base, knownKey[32:], []byte(message)))
	scalar[0], scalar[31] = scalar[0]&248, scalar[31]&127|64
	s := new(big.Int).Mul(number(challenge[:]), number(scalar[:32]))
	second := s.Add(s, big.NewInt(1)).Mod(s, order).FillBytes(make([]byte, 32))
	slices.Reverse(second)
	if second = slices.Concat(base, second); !ed25519.Verify(knownKey.Public().(ed25519.PublicKey), []byte(message), second) {
		t.Fatal("the second signature does not verify")
	}
	return fmt.Sprintf("also=%x:%x", ed25519.Sign(knownKey, []byte(message)), second)
}

func objectsInToken(t *testing.T) int {
	objects, err := filepath.Glob(inRig("tokens/*/*-*.object"))
	check(t, err)
	return len(objects)
}

// The answer is OpenSSL's, from `pkeyutl -sign -rawin` and `kdf HKDF`. Another would lock every such store.
func TestStoreKeysFromASignature(t *testing.T) {
	cfg := withKnownKey(t)
	setFaults(t, "no-hmac", "no-data-objects")
	provision(t, cfg).Close()
	cfg.StoreKeys = "" // The token remembers.
	k, err := Open(cfg)
	check(t, err)
	defer k.Close()
	setFaults(t, "drop", "no-hmac")
	if key, err := k.DeriveKey("seal"); fmt.Sprintf("%x", key) != "aa6b5501bad4bfffa49d443438d65ef6a65ace36777ad07f870147248b878ee5" {
		t.Errorf("derived %x, %v", key, err)
	}
	if attributes, err := k.Attributes(); !attributes.KeysFromSignature {
		t.Errorf("Attributes() = %+v, %v", attributes, err)
	}
	signature, err := k.Sign(nil, []byte("cutcard/v1 store keys\x00"), nil)
	if wantError(t, err, "never signed for a caller"); signature != nil {
		t.Error("the secret signature was released")
	}
	check(t, sign(t, k))

	signatures := count(t, "signature")
	await(t, "the keep-alive", func() bool { return count(t, "signature") > signatures })
	check(t, k.Err())
	setFaults(t, "absent")
	await(t, "an idle key to notice", func() bool { return k.Err() != nil })
}

func TestStoreKeysAreFixedForGood(t *testing.T) {
	for chosen, other := range map[string]string{"hmac": "signature", "signature": "hmac"} {
		cfg := newConfig(t)
		setFaults(t, "no-data-objects")
		cfg.StoreKeys = chosen
		k := provision(t, cfg)
		for _, cfg.StoreKeys = range []string{chosen, other} {
			if _, err := Provision(cfg, "example.com/second"); !errors.Is(err, ErrKeyUsed) {
				t.Errorf("a second log by %s after one by %s: %v", cfg.StoreKeys, chosen, err)
			}
		}
		_, err := Open(cfg)
		wantError(t, err, fmt.Sprintf("init fixed it as %q", chosen))

		k.Close()
		label := (&session{identity: k.opened}).logLabel()
		if cfg.StoreKeys = ""; chosen == "hmac" {
			tool(t, "--keypairgen", "--key-type", "EC:edwards25519", "--label", label)
			_, err = Open(cfg)
			wantError(t, err, "both an HMAC key and a key pair")
		} else {
			tool(t, "--delete-object", "--type", "privkey", "--label", label)
			_, err = Open(cfg)
			wantError(t, err, "has no log in this token")
		}
	}
}

func TestRandomisedSignaturesYieldNoKeys(t *testing.T) {
	cfg := withKnownKey(t)
	setFaults(t, randomised(t, secretMessage))
	if _, err := Provision(cfg, testOrigin); !errors.Is(err, errRandomSignatures) {
		t.Fatal(err)
	}
	setFaults(t)
	k := provision(t, cfg) // The refusal did not spend the key.
	setFaults(t, randomised(t, secretMessage))
	if key, err := k.DeriveKey("seal"); !errors.Is(err, errCorrupt) || key != [32]byte{} {
		t.Errorf("DeriveKey: %v", err)
	}
}

func TestProvisionSaysWhatATokenLacks(t *testing.T) {
	for fault, want := range map[string]string{
		"no-ed25519": "hsm: this token does not offer Ed25519",
		"nethsm":     `set hsm.store_keys = "signature"`,
		"nshield":    `set hsm.store_keys = "signature"`,
	} {
		cfg := newConfig(t)
		setFaults(t, fault)
		_, err := Provision(cfg, testOrigin)
		if wantError(t, err, want); fault != "no-ed25519" {
			cfg.StoreKeys = "signature"
			provision(t, cfg).Close()
		}
	}
}

func TestExtractableKeysNeedLeave(t *testing.T) {
	cfg := newConfig(t)
	cfg.AllowExtractable = true
	got, err := provision(t, cfg).Attributes()
	if err != nil || !got.Sensitive || !got.Extractable || got.NeverExtractable || !got.HMACKeyExtractable {
		t.Errorf("Attributes() = %+v, %v", got, err)
	}
	strict := cfg
	strict.AllowExtractable = false
	_, err = Open(strict)
	wantError(t, err, "set hsm.allow_extractable")

	cfg.Label = "confined"
	tool(t, "--keypairgen", "--key-type", "EC:edwards25519", "--label", cfg.Label)
	k := provision(t, cfg)
	if got, err := k.Attributes(); err != nil || got.Extractable || got.HMACKeyExtractable {
		t.Errorf("beside a key that cannot leave: %+v, %v", got, err)
	}
	cfg.Label = "readable"
	tamper(t, k, func(s *session) error {
		public := template{pkcs11.CKA_TOKEN: true, pkcs11.CKA_LABEL: cfg.Label, pkcs11.CKA_EC_PARAMS: curves[0].der}
		private := secretTemplate(pkcs11.CKO_PRIVATE_KEY, cfg.Label, template{pkcs11.CKA_SENSITIVE: false})
		_, _, err := s.lib.api.GenerateKeyPair(s.handle, mechanisms(ckmECEdwardsKeyPairGen), public.list(), private)
		return err
	})
	_, err = Provision(cfg, testOrigin)
	wantError(t, err, "sensitive: false")
}

func TestASerialNumberChoosesBetweenTwins(t *testing.T) {
	cfg := newConfig(t)
	cfg.Token = "twin"
	_, err := Inspect(cfg)
	wantError(t, err, "choose one by hsm.serial")
	listed := regexp.MustCompile(`"twin" with serial "(\w+)"`).FindAllStringSubmatch(err.Error(), -1)
	if len(listed) != 2 {
		t.Fatal(err)
	}
	for i, token := range []string{"twin", ""} {
		cfg.Token, cfg.Serial = token, fmt.Sprintf("00%s", bytes.ToUpper([]byte(listed[i][1])))
		if got, err := provision(t, cfg).Attributes(); got.Serial != listed[i][1] {
			t.Errorf("chose %+v, %v", got, err)
		}
	}
	cfg.Token = "main"
	_, err = Inspect(cfg)
	wantError(t, err, "no token has the serial number")
}

func TestTrySpendsNothingAndLeavesNothing(t *testing.T) {
	for _, storeKeys := range []string{"hmac", "signature"} {
		cfg := newConfig(t)
		cfg.StoreKeys = storeKeys
		try := func(fault string) (public any, err error) {
			before := objectsInToken(t)
			setFaults(t, fault)
			err = Try(cfg, func(k *Key) {
				setFaults(t, "drop")
				check(t, sign(t, k))
				public = k.Public()
			})
			if setFaults(t); objectsInToken(t) != before {
				t.Errorf("%s, %s: %d objects became %d", storeKeys, fault, before, objectsInToken(t))
			}
			return public, err
		}
		if public, err := try("none"); public == nil || err != nil {
			t.Errorf("%s: %v", storeKeys, err)
		}
		if public, err := try("corrupt"); public != nil || !errors.Is(err, errCorrupt) {
			t.Errorf("%s: %v", storeKeys, err)
		}
		tool(t, "--keypairgen", "--key-type", "EC:edwards25519", "--label", cfg.Label)
		tried, err := try("none")
		k := provision(t, cfg)
		if k.Close(); err != nil || !k.Public().(ed25519.PublicKey).Equal(tried) {
			t.Errorf("tried %x, and not the key to adopt: %v", tried, err)
		}
		if _, err := try("none"); !errors.Is(err, ErrKeyUsed) {
			t.Errorf("with a used key: %v", err)
		}
	}
}

func TestReopenRestartsTheLibrary(t *testing.T) {
	k := provision(t, newConfig(t))
	check(t, k.Reopen())
	setFaults(t, "needs="+inRig("absent"))
	check(t, sign(t, k))
	wantError(t, k.Reopen(), "does not initialize")
	setFaults(t)
	awaitRecovery(t, k)
}
