package boots

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Judge holds what a security team has approved. Any of its TPMs may have any of its boots.
type Judge struct {
	names      []string // of the enrolments' files
	enrolments []*attest.Enrolment
	policies   []*attest.Policy
	maxGap     time.Duration
}

// NewJudge reads enrolments and policies.
func NewJudge(enrolments, policies []string, maxGap time.Duration) (*Judge, error) {
	j := &Judge{names: enrolments, maxGap: maxGap}
	for _, path := range enrolments {
		enrolment, err := attestation.Read[attest.Enrolment](path)
		if err != nil {
			return nil, err
		}
		j.enrolments = append(j.enrolments, enrolment)
	}
	for _, path := range policies {
		policy, err := attestation.Read[attest.Policy](path)
		if err != nil {
			return nil, err
		}
		if err := policy.Check(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		j.policies = append(j.policies, policy)
	}
	return j, nil
}

// KeepTo drops the policies of a fleet's other logs. That none is left is a wrong call, and no fault of the log's.
func (j *Judge) KeepTo(signedCheckpoint string) error {
	j.policies = slices.DeleteFunc(j.policies, func(p *attest.Policy) bool {
		key, err := note.NewVerifier(p.LogKey)
		if err == nil {
			_, err = note.Open([]byte(signedCheckpoint), note.VerifierList(key))
		}
		return err != nil
	})
	if len(j.policies) == 0 {
		return errors.New("no policy has this log's key as its log_key")
	}
	return nil
}

// quote returns the report that passes a quote, and the enrolment of its TPM, or else the nearest miss.
func (j *Judge) quote(fields []proof.Field) (_ *attest.Report, tpm string, _ error) {
	var nearest []string
	for i, enrolment := range j.enrolments {
		for _, policy := range j.policies {
			report, err := attest.VerifyLogged(fields, enrolment, policy)
			if err != nil || report.Passed {
				return report, j.names[i], err
			}
			var causes []string
			for _, check := range report.Checks {
				if !check.Passed {
					causes = append(causes, check.Name+": "+check.Detail)
				}
			}
			if signed := report.Checks[0].Passed; signed && (nearest == nil || len(causes) < len(nearest)) {
				nearest = causes
			}
		}
	}
	if nearest == nil {
		return nil, "", errors.New("no enrolled TPM signed it")
	}
	return nil, "", errors.New(strings.Join(nearest, "; "))
}

func (j *Judge) approvesConfig(digest string) bool {
	decoded, err := hex.DecodeString(digest)
	approves := func(p *attest.Policy) bool { return p.ApprovesConfig(decoded) }
	return err == nil && slices.ContainsFunc(j.policies, approves)
}

func (j *Judge) approvesUpgrade(fields []proof.Field) bool {
	other := func(f proof.Field) bool { return !strings.HasPrefix(f.Key, "pcr-") }
	measured := slices.DeleteFunc(slices.Clone(fields), other)
	named := func(build attest.Build) bool { return slices.Equal(attestation.PCRFields(build.PCRs), measured) }
	return slices.ContainsFunc(j.policies, func(p *attest.Policy) bool { return slices.ContainsFunc(p.Builds, named) })
}

func (j *Judge) approvesEscrow(key facedown.Key) bool {
	return slices.ContainsFunc(j.policies, func(p *attest.Policy) bool { return slices.Contains(p.Escrow, key) })
}
