package attest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm/verify"
)

func TestSecureBootIsTheFirmwaresWord(t *testing.T) {
	booted := must.Get(Parse[Evidence](must.Get(os.ReadFile("testdata/vm/evidence.json"))))
	if got := secureBoot(pcr7Events(booted.EventLog), booted.Quote.PCRs); got != "off" {
		t.Errorf("under OVMF without keys it is %s", got)
	}
	// As real firmware logs them.
	on := must.Get(hex.DecodeString("ccfc4bb32888a345bc8aeadaba552b627d99348c767681ab3141f5b01e40a40e"))
	off := must.Get(hex.DecodeString("115aa827dbccfb44d216ad9ecfda56bdea620b860a94bed5b7a27bba1c4d02d8"))
	type events = []verify.Digest
	for i, c := range []struct {
		measured, claimed events
		want              string
	}{
		{events{on, off}, events{on, off}, "on"},
		{events{off, on}, events{off, on}, "off"},
		{events{off}, events{on}, "unknown"},
		{events{on}, nil, "unknown"},
	} {
		var pcr [32]byte
		for _, event := range c.measured {
			pcr = sha256.Sum256(slices.Concat(pcr[:], event))
		}
		if got := secureBoot(c.claimed, verify.PCRs{7: pcr[:]}); got != c.want {
			t.Errorf("case %d is %s", i, got)
		}
	}
}

func TestABuildMustPinAnImage(t *testing.T) {
	for want, change := range map[string]func(*Policy, *Build){
		"<nil>":              func(*Policy, *Build) {},
		"needs a name":       func(_ *Policy, b *Build) { b.Name = "" },
		"not pin PCR 13":     func(_ *Policy, b *Build) { delete(b.PCRs, 13) },
		"measures no image":  func(_ *Policy, b *Build) { b.PCRs[11] = make([]byte, 32) },
		"PCR 12 has 1 bytes": func(_ *Policy, b *Build) { b.PCRs[12] = []byte{1} },
		"binary_sha256":      func(_ *Policy, b *Build) { b.Binary = nil },
		"or configs":         func(p *Policy, _ *Build) { p.Configs = []verify.Digest{nil} },
		"no PCR is named":    func(p *Policy, _ *Build) { p.PCRs = nil },
	} {
		p := must.Get(Parse[Policy](must.Get(os.ReadFile("testdata/vm/policy.json"))))
		p.Builds = []Build{{"image", verify.PCRs{4: p.Binary, 11: p.Binary, 12: p.Binary, 13: p.Binary}, p.Binary}}
		change(p, &p.Builds[0])
		if err := p.Check(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
