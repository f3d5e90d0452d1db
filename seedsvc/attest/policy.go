package attest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/tpm/verify"
)

// A Policy is what a security team expects of one box.
type Policy struct {
	LogKey string        `json:"log_key"`
	PCRs   verify.PCRs   `json:"pcrs"`                    // of every boot, except where its build has another value
	Binary verify.Digest `json:"binary_sha256,omitempty"` // a daemon that is approved on its own word
	Config verify.Digest `json:"config_sha256,omitempty"`

	Builds  []Build         `json:"builds,omitempty"`  // approved as well as Binary, or in its place
	Configs []verify.Digest `json:"configs,omitempty"` // likewise for Config
	Escrow  []facedown.Key  `json:"escrow,omitempty"`  // the box may use any of these, and no other

	// Each of these relaxes a check, so that one left out is the strict choice.
	AllowNoEventLog  bool `json:"allow_no_event_log"`
	AllowExportedKey bool `json:"allow_exported_key"` // one that was imported, or can be backed up
}

// A Build is an image whose measurements were worked out from its source.
type Build struct {
	Name   string        `json:"name"`
	PCRs   verify.PCRs   `json:"pcrs"` // at least 4, 11, 12 and 13
	Binary verify.Digest `json:"binary_sha256"`
}

// Record returns the policy that describes a box which is known to be good,
// fixing the PCRs with these indexes. It believes the evidence: pass the
// result to Verify before keeping it.
func Record(evidence *Evidence, indexes []int) (*Policy, error) {
	statement, err := evidence.statement()
	if err != nil {
		return nil, err
	}
	policy := &Policy{
		LogKey: statement.LogKey, PCRs: verify.PCRs{}, Binary: statement.Binary, Config: statement.Config,
		Escrow: statement.Escrow, AllowNoEventLog: len(evidence.EventLog) == 0,
	}
	for _, index := range indexes {
		value, ok := evidence.Quote.PCRs[index]
		if !ok {
			return nil, fmt.Errorf("the evidence has no PCR %d", index)
		}
		policy.PCRs[index] = value
	}
	_, err = policy.check()
	return policy, err
}

func (p *Policy) check() (note.Verifier, error) {
	logKey, err := note.NewVerifier(p.LogKey)
	if err != nil {
		return nil, fmt.Errorf("the policy's log_key is not the key from a trust file's log line: %w", err)
	}
	if err := p.PCRs.Check(); err != nil {
		return nil, fmt.Errorf("the policy's pcrs: %w", err)
	}
	for _, build := range p.Builds {
		if err := build.check(); err != nil {
			return nil, fmt.Errorf("the policy's build %.64q: %w", build.Name, err)
		}
	}
	digests := p.configs()
	for _, boot := range p.boots() {
		digests = append(digests, boot.Binary)
	}
	if len(p.configs()) == 0 || len(p.boots()) == 0 ||
		slices.ContainsFunc(digests, func(d verify.Digest) bool { return len(d) != sha256.Size }) {
		return nil, errors.New("the policy needs a binary_sha256 or builds, and a config_sha256 or configs, " +
			"with 64 hex digits in each digest")
	}
	return logKey, nil
}

// Check reports whether the policy is whole enough to judge a box by.
func (p *Policy) Check() error {
	_, err := p.check()
	return err
}

func (p *Policy) configs() []verify.Digest {
	if len(p.Config) == 0 {
		return slices.Clone(p.Configs)
	}
	return append([]verify.Digest{p.Config}, p.Configs...)
}

// boots returns each approved boot, with all the PCRs that it must have. The one of p.Binary has no name.
func (p *Policy) boots() (boots []Build) {
	for _, build := range p.Builds {
		pcrs := maps.Clone(p.PCRs)
		maps.Copy(pcrs, build.PCRs)
		boots = append(boots, Build{build.Name, pcrs, build.Binary})
	}
	if len(p.Binary) > 0 {
		boots = append(boots, Build{PCRs: p.PCRs, Binary: p.Binary})
	}
	return boots
}

// nearestBoot returns the approved boot that a box has, or else the one that best explains a refusal.
func (p *Policy) nearestBoot(pcrs verify.PCRs, binary verify.Digest) Build {
	distance := func(boot Build) int {
		differences := len(boot.PCRs.Differing(pcrs))
		if !slices.Equal(boot.Binary, binary) {
			differences++
		}
		return differences
	}
	return slices.MinFunc(p.boots(), func(a, b Build) int { return distance(a) - distance(b) })
}

func (b Build) check() error {
	if b.Name == "" {
		return errors.New("it needs a name")
	}
	// Any kernel can forge PCR 11, so a build also pins what booted it (4) and what was passed to it (12, 13).
	for _, index := range []int{4, 11, 12, 13} {
		if _, pinned := b.PCRs[index]; !pinned {
			return fmt.Errorf("it does not pin PCR %d", index)
		}
	}
	if empty := b.PCRs.Unmeasured(); slices.Contains(empty, 4) || slices.Contains(empty, 11) {
		return errors.New("its PCR 4 or 11 is zero, so it measures no image")
	}
	return b.PCRs.Check()
}
