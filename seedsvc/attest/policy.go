package attest

import (
	"crypto/sha256"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/tpm/verify"
)

// A Policy is what a security team expects of one box.
type Policy struct {
	LogKey string        `json:"log_key"`
	PCRs   verify.PCRs   `json:"pcrs"`
	Binary verify.Digest `json:"binary_sha256"`
	Config verify.Digest `json:"config_sha256"`

	// Each of these relaxes a check, so that one left out is the strict choice.
	AllowNoEventLog  bool `json:"allow_no_event_log"`
	AllowExportedKey bool `json:"allow_exported_key"` // one that was imported, or can be backed up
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
		AllowNoEventLog: len(evidence.EventLog) == 0,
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
	if len(p.Binary) != sha256.Size || len(p.Config) != sha256.Size {
		return nil, errors.New("the policy needs a binary_sha256 and a config_sha256 of 64 hex digits each")
	}
	return logKey, nil
}
