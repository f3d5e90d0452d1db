package proof

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cutcard/cutcard/shuffle"
)

// The largest files that ParseTrust and ParseHandFile read, in bytes.
const (
	MaxTrustSize    = 256 << 10
	MaxHandFileSize = 1 << 20
)

// ParseTrust reads a trust file (c2sp.org/tlog-policy), at its simplest:
//
//	log <vkey>
//	quorum none
//
// It allows a byte-order mark, CRLF and a missing final newline.
func ParseTrust(text []byte) (*Trust, error) {
	text, err := savedText(text, MaxTrustSize)
	if err != nil {
		return nil, err
	}
	p := policyParser{trust: &Trust{voters: map[string]voter{}}, keys: map[string]bool{}, listed: map[string]bool{}}
	for i, line := range strings.Split(string(text), "\n") {
		if err := p.line(strings.TrimSuffix(line, "\r")); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(p.trust.logs) == 0 {
		return nil, errors.New("it names no log: add a line \"log <vkey>\"")
	}
	if p.trust.quorum == "" {
		return nil, errors.New("it has no quorum: add the line \"quorum none\" to do without witnesses")
	}
	p.trust.verifiers = note.VerifierList(p.verifiers...)
	return p.trust, nil
}

// savedText drops the byte-order mark that some editors write.
func savedText(raw []byte, limit int) ([]byte, error) {
	if len(raw) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d bytes", limit)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

type policyParser struct {
	trust     *Trust
	verifiers []note.Verifier
	keys      map[string]bool // public keys, whatever their name or type
	listed    map[string]bool // names that are already in a group
}

func (p *policyParser) line(line string) error {
	if strings.ContainsFunc(line, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return errors.New("it has a control character; save the file as plain UTF-8 text")
	}
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(words) == 0 || strings.HasPrefix(words[0], "#") {
		return nil
	}
	switch keyword, args := words[0], words[1:]; {
	case keyword == "log" && (len(args) == 1 || len(args) == 2):
		return cmp.Or(checkNotSigsum(args[0]), p.log(args[0]))
	case keyword == "witness" && (len(args) == 2 || len(args) == 3):
		witness := Witness{Name: args[0], Key: args[1], URL: strings.Join(args[2:], "")}
		return cmp.Or(checkNotSigsum(witness.Key), p.witness(witness))
	case keyword == "group" && len(args) >= 3:
		return p.group(args[0], args[1], args[2:])
	case keyword == "quorum" && len(args) == 1:
		return p.quorum(args[0])
	}
	return fmt.Errorf("%.40q is not one of: log VKEY [URL], witness NAME VKEY [URL], "+
		"group NAME COUNT MEMBER..., quorum NAME", line)
}

// checkNotSigsum recognises the one difference of a Sigsum policy, which otherwise looks just like a trust file.
func checkNotSigsum(key string) error {
	if _, err := shuffle.ParseHex(key); err != nil {
		return nil //nolint:nilerr // a vkey is not hex
	}
	return errors.New("the key is bare hex, as in a Sigsum policy; a trust file is a tlog-policy, " +
		"whose keys are vkeys, name+id+base64; ask the log's or witness's operator for its vkey")
}

func (p *policyParser) log(vkey string) error {
	key, err := note.NewVerifier(vkey)
	if err != nil {
		return fmt.Errorf("the log's key is not a whole Ed25519 vkey, origin+id+key: %w", err)
	}
	p.trust.logs = append(p.trust.logs, keyID{key.Name(), key.KeyHash()})
	p.trust.logKeys = append(p.trust.logKeys, vkey)
	return cmp.Or(CheckOrigin(key.Name()), p.addKey(vkey, key))
}

func (p *policyParser) witness(w Witness) error {
	// The library takes a key's id on faith, and a mistyped key with it.
	key, err := cosignature.NewVerifierForCosignatureV1(w.Key)
	if err == nil && !strings.HasPrefix(w.Key, fmt.Sprintf("%s+%08x+", key.Name(), key.KeyHash())) {
		_, err = note.NewVerifier(w.Key) // some witnesses publish a plain Ed25519 vkey
	}
	if err != nil {
		return fmt.Errorf("the key of witness %q is not a whole cosignature vkey, name+id+key: %w", w.Name, err)
	}
	p.trust.witnesses = append(p.trust.witnesses, w)
	return cmp.Or(p.addKey(w.Key, key), p.define(w.Name, voter{key: keyID{key.Name(), key.KeyHash()}}))
}

func (p *policyParser) group(name, count string, members []string) error {
	for _, member := range members {
		if _, defined := p.trust.voters[member]; !defined {
			return fmt.Errorf("%q is not a witness or group of an earlier line", member)
		}
		if p.listed[member] {
			return fmt.Errorf("%q is listed as a member twice", member)
		}
		p.listed[member] = true
	}
	needed, err := strconv.ParseUint(count, 10, 31)
	switch {
	case count == "any":
		needed = 1
	case count == "all":
		needed = uint64(len(members))
	case err != nil || needed < 1 || needed > uint64(len(members)):
		return fmt.Errorf("group %q needs any, all or 1 to %d of its members, not %q", name, len(members), count)
	}
	return p.define(name, voter{needed: int(needed), members: slices.Clone(members)})
}

func (p *policyParser) quorum(name string) error {
	if p.trust.quorum != "" {
		return errors.New("there is a second quorum line; keep one")
	}
	if _, defined := p.trust.voters[name]; !defined && name != noQuorum {
		return fmt.Errorf("%q is not none, or a witness or group of an earlier line", name)
	}
	p.trust.quorum = name
	return nil
}

func (p *policyParser) define(name string, v voter) error {
	if _, defined := p.trust.voters[name]; defined || name == noQuorum {
		return fmt.Errorf("the name %q is taken", name)
	}
	p.trust.voters[name] = v
	return nil
}

func (p *policyParser) addKey(vkey string, key note.Verifier) error {
	typedKey, err := base64.StdEncoding.DecodeString(strings.SplitN(vkey, "+", 3)[2])
	if err != nil {
		return err
	}
	public := string(typedKey[1:])
	if p.keys[public] {
		return fmt.Errorf("the key of %q is listed twice", key.Name())
	}
	p.keys[public] = true
	p.verifiers = append(p.verifiers, key)
	return nil
}
