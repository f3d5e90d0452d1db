package attest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/tpm/verify"
)

// A Basis says whose word a check rests on.
type Basis string

// The bases, from strongest to weakest.
const (
	Signed   Basis = "signed"   // by the enrolled TPM or the log's key
	Measured Basis = "measured" // by the firmware and boot loader, into the TPM
	Claimed  Basis = "claimed"  // by the daemon, and only as good as the measured system
)

// A Check is one line of a report.
type Check struct {
	Name   string `json:"name"`
	Basis  Basis  `json:"basis"`
	Passed bool   `json:"passed"`
	Detail string `json:"detail"` // may quote the evidence, which is untrusted text
}

// A Report lists every check. Unless Passed is true, no check in it can be
// relied on, since each builds on those before it.
type Report struct {
	Passed    bool      `json:"passed"`
	Checks    []Check   `json:"checks"`
	Statement Statement `json:"statement"`
	Worth     Worth     `json:"worth"`
}

// Verify holds evidence against a box's enrolment and policy, and the nonce
// that was sent for it. An error means that it could not be judged.
func Verify(evidence *Evidence, enrolment *Enrolment, policy *Policy, nonce []byte) (*Report, error) {
	if err := CheckNonce(nonce); err != nil {
		return nil, err
	}
	logKey, err := policy.check()
	if err != nil {
		return nil, err
	}
	statement, err := evidence.statement()
	if err != nil {
		return nil, err
	}
	r := &Report{Passed: true, Statement: statement}
	r.checkQuote(evidence.Quote, enrolment, evidence.QuoteData())
	r.add(Signed, "nonce", "the evidence answers this nonce",
		because("the evidence is old, or was made for someone else", same(statement.Nonce, nonce)))
	err = checkSigner(evidence, statement.LogKey, policy.LogKey, logKey)
	r.add(Signed, "hsm-signature", "signed by "+policy.LogKey, err)
	head, err := openCheckpoint(statement.Checkpoint, logKey)
	r.add(Signed, "checkpoint", head, err)

	boot := r.checkBoot(evidence.Quote, enrolment, evidence.QuoteData(), policy)
	replayed, err := replay(evidence, statement.EventLog, policy)
	r.add(Measured, "event-log", replayed, err)

	r.checkClaims(boot, policy)
	sources, err := checkEntropy(statement.Entropy)
	r.add(Claimed, "entropy", sources, err)
	r.Worth = appraise(boot, statement.Token, enrolment, secureBoot(pcr7Events(evidence.EventLog), evidence.Quote.PCRs))
	return r, nil
}

func (r *Report) checkQuote(quote verify.Quote, enrolment *Enrolment, data []byte) {
	r.add(Signed, "tpm-signature", "the enrolled attestation key signed the quote", quote.CheckSignature(enrolment.AK))
	r.add(Signed, "statement", "the quote covers this statement",
		because("the statement has been edited, or belongs to another quote", quote.CheckData(data)))
}

// checkBoot returns the boot of the policy's that it held the PCRs against.
func (r *Report) checkBoot(quote verify.Quote, enrolment *Enrolment, data []byte, policy *Policy) Build {
	err := quote.CheckPCRs()
	if r.Passed { // or else Verify would repeat a cause
		err = quote.Verify(enrolment.AK, data)
	}
	r.add(Measured, "pcr-values", "all 24 are as the TPM quoted them", err)
	boot := policy.nearestBoot(quote.PCRs, r.Statement.Binary)
	for _, index := range boot.PCRs.Indexes() {
		detail := boot.PCRs[index].String()
		if slices.Contains(boot.PCRs.Unmeasured(), index) {
			detail = "zero: nothing was measured into it"
		}
		r.add(Measured, fmt.Sprint("pcr-", index), detail, same(quote.PCRs[index], boot.PCRs[index]))
	}
	return boot
}

func (r *Report) checkClaims(boot Build, policy *Policy) {
	claims := r.Statement.Claims
	r.add(Claimed, "binary", boot.Binary.String(), same(claims.Binary, boot.Binary))
	var err error
	listed := func(config verify.Digest) bool { return bytes.Equal(config, claims.Config) }
	if !slices.ContainsFunc(policy.configs(), listed) {
		err = same(claims.Config, policy.configs()[0])
		if more := len(policy.configs()) - 1; more > 0 {
			err = fmt.Errorf("%w or one of %d more", err, more)
		}
	}
	r.add(Claimed, "config", claims.Config.String(), err)
	for _, key := range claims.Escrow {
		if err = nil; !slices.Contains(policy.Escrow, key) {
			err = fmt.Errorf("the policy does not list the escrow key %s", key)
		}
		r.add(Claimed, "escrow", key.String(), err)
	}
	custody, err := checkKey(claims.Key, policy)
	r.add(Claimed, "key-attributes", custody, err)
}

func (r *Report) add(basis Basis, name, detail string, err error) {
	if err != nil {
		r.Passed, detail = false, err.Error()
	}
	r.Checks = append(r.Checks, Check{Name: name, Basis: basis, Passed: err == nil, Detail: detail})
}

func (e *Evidence) statement() (statement Statement, err error) {
	err = json.Unmarshal([]byte(e.Statement), &statement)
	return statement, because("the evidence's statement is malformed", err)
}

func because(cause string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", cause, err)
}

func same(have, want verify.Digest) error {
	switch {
	case len(have) == 0:
		return fmt.Errorf("missing; expected %s", want)
	case !bytes.Equal(have, want):
		return fmt.Errorf("found %.64x, expected %s", []byte(have), want)
	}
	return nil
}

func checkSigner(evidence *Evidence, stated, expected string, logKey note.Verifier) error {
	if stated != expected {
		return fmt.Errorf("the box uses another HSM key: found %.200q, expected %q", stated, expected)
	}
	if !logKey.Verify(evidence.HSMMessage(), evidence.HSMSignature) {
		return errors.New("the log's key did not sign this statement and quote: another HSM key did, " +
			"or they have been edited")
	}
	return nil
}

func openCheckpoint(checkpoint string, logKey note.Verifier) (string, error) {
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(logKey))
	if err != nil {
		return "", because("the checkpoint is not signed by the log's key", err)
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != logKey.Name() {
		return "", errors.New("what the log's key signed is not a checkpoint of its log")
	}
	return fmt.Sprintf("size %s, root %s", lines[1], lines[2]), nil
}

// replay covers the firmware's PCRs, 0 to 7, and the boot loader's 8 and 9 if
// the policy lists them. The rest are also extended after the log has ended.
func replay(evidence *Evidence, signedDigest verify.Digest, policy *Policy) (string, error) {
	if len(evidence.EventLog) == 0 && len(signedDigest) == 0 {
		if !policy.AllowNoEventLog {
			return "", errors.New("the box sent no event log; set its tpm.event_log, " +
				"or allow_no_event_log in the policy")
		}
		return "none was sent, which the policy allows", nil
	}
	if digest := sha256.Sum256(evidence.EventLog); !bytes.Equal(digest[:], signedDigest) {
		return "", errors.New("the event log was edited, added or removed after the statement was signed")
	}
	pcrs := verify.PCRs{}
	for index := range 10 {
		if _, listed := policy.PCRs[index]; listed || index < 8 {
			pcrs[index] = evidence.Quote.PCRs[index]
		}
	}
	events, err := verify.Replay(evidence.EventLog, pcrs)
	return fmt.Sprintf("%d events replay to PCR %v", events, pcrs.Indexes()), err
}

func checkKey(key KeyAttributes, policy *Policy) (string, error) {
	var copies []string
	for cause, holds := range map[string]bool{
		"it is extractable under a wrap key":           key.Extractable,
		"its HMAC key is extractable under a wrap key": key.HMACKeyExtractable,
		"it was not made in this token":                !key.Local,
		"it could once leave the token": !key.AlwaysSensitive ||
			!key.NeverExtractable && !key.Extractable,
	} {
		if holds {
			copies = append(copies, cause)
		}
	}
	slices.Sort(copies)
	causes, storeKeys := strings.Join(copies, ", and "), ""
	if key.KeysFromSignature {
		storeKeys = "; the store's keys come from a signature"
	}
	switch {
	case !key.Sensitive:
		return "", errors.New("the log's key is not sensitive: the token will show it in the clear")
	case causes == "":
		return "made in the token, always sensitive, never extractable" + storeKeys, nil
	case policy.AllowExportedKey:
		return "a copy may exist, which the policy allows: " + causes + storeKeys, nil
	}
	return "", fmt.Errorf("a copy of the log's key may exist outside the token: %s; if that is meant, "+
		"set allow_exported_key in the policy", causes)
}

func checkEntropy(entropy Entropy) (string, error) {
	if entropy.Halted != "" {
		return "", fmt.Errorf("new seeds are refused: %.256q", entropy.Halted)
	}
	if entropy.Sources["os"] != "ok" || entropy.Mode == "required" && entropy.Sources["tpm"] != "ok" {
		return "", fmt.Errorf("a source that seeds need is not ok: %.32q", entropy.Sources)
	}
	states := []string{"TPM mixing " + entropy.Mode}
	for _, name := range slices.Sorted(maps.Keys(entropy.Sources)) {
		states = append(states, name+" "+entropy.Sources[name])
	}
	return strings.Join(states, ", "), nil
}
