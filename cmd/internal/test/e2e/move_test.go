package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/miekg/pkcs11"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A custodian backs keys up and restores them, as with a vendor's tool. Each token is given the wrap key.
type custodian struct {
	*box
	module  string
	wrapKey []byte
}

type keyCopy struct {
	attributes []*pkcs11.Attribute
	wrapped    []byte // nil for a public key
}

var keyWrap = []*pkcs11.Mechanism{pkcs11.NewMechanism(pkcs11.CKM_AES_KEY_WRAP, nil)}

func (c custodian) in(serial string, work func(*pkcs11.Ctx, pkcs11.SessionHandle, pkcs11.ObjectHandle)) {
	api := pkcs11.New(c.module)
	rig.Check(c.t, api.Initialize())
	defer api.Destroy()
	defer func() { rig.Check(c.t, api.Finalize()) }()
	for _, slot := range must.Get(api.GetSlotList(true)) {
		if must.Get(api.GetTokenInfo(slot)).SerialNumber != serial {
			continue
		}
		session := must.Get(api.OpenSession(slot, pkcs11.CKF_SERIAL_SESSION|pkcs11.CKF_RW_SESSION))
		rig.Check(c.t, api.Login(session, pkcs11.CKU_USER, boxPIN))
		work(api, session, must.Get(api.CreateObject(session, []*pkcs11.Attribute{
			pkcs11.NewAttribute(pkcs11.CKA_CLASS, pkcs11.CKO_SECRET_KEY), pkcs11.NewAttribute(pkcs11.CKA_KEY_TYPE, pkcs11.CKK_AES),
			pkcs11.NewAttribute(pkcs11.CKA_WRAP, true), pkcs11.NewAttribute(pkcs11.CKA_UNWRAP, true),
			pkcs11.NewAttribute(pkcs11.CKA_VALUE, c.wrapKey),
		})))
	}
}

func (c custodian) backUp(serial string) (copies []keyCopy) {
	c.in(serial, func(api *pkcs11.Ctx, session pkcs11.SessionHandle, wrapKey pkcs11.ObjectHandle) {
		secret := []uint{pkcs11.CKA_SENSITIVE, pkcs11.CKA_EXTRACTABLE, pkcs11.CKA_SIGN}
		for class, kinds := range map[uint][]uint{
			pkcs11.CKO_PRIVATE_KEY: secret, pkcs11.CKO_SECRET_KEY: secret,
			pkcs11.CKO_PUBLIC_KEY: {pkcs11.CKA_EC_PARAMS, pkcs11.CKA_EC_POINT},
		} {
			named := []*pkcs11.Attribute{pkcs11.NewAttribute(pkcs11.CKA_CLASS, class), pkcs11.NewAttribute(pkcs11.CKA_TOKEN, true)}
			rig.Check(c.t, api.FindObjectsInit(session, named))
			keys, _, err := api.FindObjects(session, 10)
			rig.Check(c.t, err)
			rig.Check(c.t, api.FindObjectsFinal(session))
			for _, key := range keys {
				copied := keyCopy{attributes: named}
				for _, kind := range append(kinds, pkcs11.CKA_KEY_TYPE, pkcs11.CKA_LABEL) {
					value := must.Get(api.GetAttributeValue(session, key, []*pkcs11.Attribute{{Type: kind}}))
					copied.attributes = append(copied.attributes, value...)
				}
				if class != pkcs11.CKO_PUBLIC_KEY {
					copied.wrapped = must.Get(api.WrapKey(session, keyWrap, wrapKey, key))
				}
				copies = append(copies, copied)
			}
		}
	})
	return copies
}

func (c custodian) restore(serial string, copies []keyCopy) {
	c.in(serial, func(api *pkcs11.Ctx, session pkcs11.SessionHandle, wrapKey pkcs11.ObjectHandle) {
		for _, key := range copies {
			if key.wrapped == nil {
				must.Get(api.CreateObject(session, key.attributes))
			} else {
				must.Get(api.UnwrapKey(session, keyWrap, wrapKey, key.wrapped, key.attributes))
			}
		}
	})
}

// It is not parallel, since this process loads SoftHSM, which finds its tokens through the environment.
func TestALogOutlivesItsToken(t *testing.T) {
	for storeKeys, inEvidence := range map[string]string{"hmac": "hmac_key_extractable", "signature": "store_keys_from_signature"} {
		b := emptyBox(t)
		t.Setenv("SOFTHSM2_CONF", b.Path("softhsm/softhsm2.conf"))
		library := b.withFaultyHSM()
		rig.Check(t, library.Set("wrap-ed25519"))
		firstFolder := must.Get(filepath.Glob(b.Path("softhsm/tokens/*")))[0]
		serials := func() (found []string) {
			for _, match := range regexp.MustCompile(`Serial number: +(\w+)`).FindAllStringSubmatch(b.tool("softhsm2-util", "--show-slots").Want(t, 0), -1) {
				found = append(found, match[1])
			}
			return found
		}
		first := serials()[0]
		b.tool("softhsm2-util", "--init-token", "--free", "--label", "test", "--pin", boxPIN, "--so-pin", "officer").Want(t, 0)
		second := strings.Replace(strings.Join(serials(), ""), first, "", 1)
		b.Admin("init").Want(t, 1, "2 tokens are labelled", first, second, "hsm.serial")

		b.EditConfig(`token = "test"`, fmt.Sprintf("serial = %q\nallow_extractable = true\nstore_keys = %q", first, storeKeys))
		b.EditConfig("[listen]", "[tpm]\ndevice = \"tpm/tpm.sock\"\n\n[listen]")
		(&measuredBox{Appliance: b.Appliance, t: t}).powerTPM()
		b.write("trust", b.Admin("init").Want(t, 0))
		keeper := custodian{b, library.Path, []byte(rand.Text() + "32 all")}
		backup := keeper.backUp(first)
		b.serve()
		finish := leaveOpen(t, b.Appliance)
		b.Admin("attest", "evidence", "--nonce", strings.Repeat("ab", 16)).Want(t, 0, `\"extractable\":true`, inEvidence+`\":true`)

		b.Kill()
		rig.Check(t, os.RemoveAll(firstFolder))
		b.Admin("serve").Want(t, 1, "no token has the serial number")
		keeper.restore(second, backup)
		b.EditConfig(first, second)
		b.EditConfig("allow_extractable = true", "allow_extractable = false")
		b.Admin("serve").Want(t, 1, "set hsm.allow_extractable")
		b.EditConfig("allow_extractable = false", "allow_extractable = true")
		diagnose(t, b.Appliance, "ok store", "ok pin", "warn key: the keys are extractable")
		b.serve()
		finish()

		b.EditConfig("\"data\"\nmark_file = \"mark\"", "\"data2\"\nmark_file = \"mark2\"")
		b.Admin("init").Want(t, 1, "already had a log")
	}
}
