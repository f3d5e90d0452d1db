package boots

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Judge holds what a security team has approved. Any of its TPMs may have any of its boots.
type Judge struct {
	names      []string // of the enrolments' files
	enrolments []*attest.Enrolment
	policies   []*attest.Policy
	maxGap     time.Duration
	approved   []string // each thing that the enrolments and policies approve, in words
}

// NewJudge reads enrolments and policies.
func NewJudge(enrolments, policies []string, maxGap time.Duration) (*Judge, error) {
	j := &Judge{names: enrolments, maxGap: maxGap}
	for _, path := range enrolments {
		enrolment, err := attestation.ReadEnrolment(path)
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

// Begin starts the trail of the log that signed a checkpoint, and drops the policies of a fleet's other logs.
// That none is left is a wrong call, and no fault of the log's.
func (j *Judge) Begin(signedCheckpoint string) (*Trail, error) {
	j.policies = slices.DeleteFunc(j.policies, func(p *attest.Policy) bool {
		key, err := note.NewVerifier(p.LogKey)
		if err == nil {
			_, err = note.Open([]byte(signedCheckpoint), note.VerifierList(key))
		}
		return err != nil
	})
	if len(j.policies) == 0 {
		return nil, errors.New("no policy has this log's key as its log_key")
	}
	for _, enrolment := range j.enrolments {
		j.approved = append(j.approved, fmt.Sprintf("the attestation key %x", sha256.Sum256(enrolment.AK)))
	}
	for _, policy := range j.policies {
		j.approve(policy)
	}
	return &Trail{judge: j, Approved: j.approved, MaxGap: j.maxGap.Seconds()}, nil
}

// The words for what a record can name, to be followed by its value.
const (
	theDaemon    = "the daemon "
	theConfig    = "the config "
	theEscrowKey = "the escrow key "
	theImage     = "the image with"
)

func (j *Judge) approve(p *attest.Policy) {
	add := func(words, value string) {
		if value != "" {
			j.approved = append(j.approved, words+value)
		}
	}
	add("a boot with", measurements(attestation.PCRFields(p.PCRs)))
	add(theDaemon, p.Binary.String())
	for _, build := range p.Builds {
		add(theImage, measurements(attestation.PCRFields(build.PCRs)))
		add(theDaemon, build.Binary.String())
	}
	for _, config := range append(slices.Clip(p.Configs), p.Config) {
		add(theConfig, config.String())
	}
	for _, key := range p.Escrow {
		add(theEscrowKey, key.String())
	}
	if p.AllowExportedKey {
		add("a log key ", "that may have been copied")
	}
}

func measurements(fields []proof.Field) (words string) {
	for _, field := range fields {
		if strings.HasPrefix(field.Key, "pcr-") {
			words += " " + field.Key + " " + field.Value
		}
	}
	return words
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
			if signed := report.Checks[0].Passed; !signed {
				break
			}
			var causes []string
			for _, check := range report.Checks {
				if !check.Passed {
					causes = append(causes, check.Name+": "+check.Detail)
				}
			}
			if nearest == nil || len(causes) < len(nearest) {
				nearest = causes
			}
		}
	}
	if nearest == nil {
		return nil, "", errors.New("no enrolled TPM signed it")
	}
	return nil, "", errors.New(strings.Join(nearest, "; "))
}
