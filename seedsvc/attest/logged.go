package attest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/tpm/verify"
)

const (
	logDomain  = "cutcard/v1 log quote\x00"
	lineLength = 256 // the most that an event's value holds
)

func logQuoteData(statement []byte) []byte {
	digest := sha256.Sum256(append([]byte(logDomain), statement...))
	return digest[:]
}

// LogQuote has a TPM quote a statement, and returns the fields of the event "quote". The event log may be nil.
func LogQuote(statement Statement, eventLog []byte, tpm func([]byte) (verify.Quote, error)) ([]proof.Field, error) {
	statement.PCR7 = pcr7Events(eventLog)
	// A token may describe itself in any code page.
	text, err := json.Marshal(statement, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, err
	}
	quote, err := tpm(logQuoteData(text))
	if err != nil {
		return nil, err
	}
	fields := slices.Concat(fold("statement", text), fold("attest", quote.Attest), fold("signature", quote.Signature))
	for _, index := range quote.PCRs.Indexes() {
		fields = append(fields, proof.Field{Key: fmt.Sprint("pcr-", index), Value: quote.PCRs[index].String()})
	}
	return fields, nil
}

func fold(key string, data []byte) (fields []proof.Field) {
	for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, data), lineLength) {
		fields = append(fields, proof.Field{Key: key, Value: string(line)})
	}
	return fields
}

func parseLogged(fields []proof.Field) (statement []byte, quote verify.Quote, err error) {
	quote.PCRs = verify.PCRs{}
	folded := map[string]*[]byte{"statement": &statement, "attest": &quote.Attest, "signature": &quote.Signature}
	for _, field := range fields {
		if data, known := folded[field.Key]; known {
			*data, err = base64.StdEncoding.AppendDecode(*data, []byte(field.Value))
		} else if number, isPCR := strings.CutPrefix(field.Key, "pcr-"); isPCR {
			var index int
			var value verify.Digest
			if index, err = strconv.Atoi(number); err == nil {
				err = value.UnmarshalText([]byte(field.Value))
			}
			quote.PCRs[index] = value
		}
		if err != nil {
			return nil, quote, fmt.Errorf("the quote's %s is malformed: %w", field.Key, err)
		}
	}
	return statement, quote, nil
}

// VerifyLogged holds the fields of a "quote" event against an enrolment and a policy. An error means that they could
// not be judged. Only the log shows that a quote is no replay: the caller must check that the event is in the log of
// the policy's key, and that the statement's Checkpoint and Since fit its place there.
func VerifyLogged(fields []proof.Field, enrolment *Enrolment, policy *Policy) (*Report, error) {
	logKey, err := policy.check()
	if err != nil {
		return nil, err
	}
	text, quote, err := parseLogged(fields)
	if err != nil {
		return nil, err
	}
	r := &Report{Passed: true}
	if err := json.Unmarshal(text, &r.Statement); err != nil {
		return nil, because("the quote's statement is malformed", err)
	}
	r.checkQuote(quote, enrolment, logQuoteData(text))
	head, err := openCheckpoint(r.Statement.Checkpoint, logKey)
	r.add(Signed, "checkpoint", head, err)
	boot := r.checkBoot(quote, enrolment, logQuoteData(text), policy)
	r.checkClaims(boot, policy)
	r.Worth = appraise(boot, r.Statement.Token, enrolment, secureBoot(r.Statement.PCR7, quote.PCRs))
	return r, nil
}
