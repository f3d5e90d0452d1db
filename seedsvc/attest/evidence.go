// Package attest lets a security team check a Cutcard appliance from afar,
// with files alone. It does no I/O and needs no TPM.
//
// Once for each box, an [Identity] from the box leads to a [Challenge], and
// the box's [Answer] to an [Enrolment]. After that the box meets each nonce
// with [Evidence], which [Verify] holds against a [Policy].
//
// Evidence carries a [Statement] as JSON text, bound by two signatures:
//
//	the TPM quotes  SHA-256("cutcard/v1 attestation\x00" ‖ statement)
//	the HSM signs   "cutcard/v1 attestation\x00" ‖ SHA-256(statement) ‖ SHA-256(TPMS_ATTEST)
//
// The HSM's key also signs checkpoints. A signed note holds no NUL and an
// origin no space, so neither signature can pass as the other.
//
// A box can also put quotes into its log, with [LogQuote]. Nobody gives those a
// nonce, and the log's own signature takes the place of the HSM's:
//
//	the TPM quotes  SHA-256("cutcard/v1 log quote\x00" ‖ statement)
package attest

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/tpm/verify"
)

const domain = "cutcard/v1 attestation\x00"

// Evidence is a box's reply to one nonce.
type Evidence struct {
	Statement    string       `json:"statement"`
	Quote        verify.Quote `json:"quote"`
	HSMSignature []byte       `json:"hsm_signature"`
	EventLog     []byte       `json:"event_log,omitempty"`
}

// QuoteData returns what the TPM quotes along with its PCRs.
func (e *Evidence) QuoteData() []byte {
	digest := sha256.Sum256([]byte(domain + e.Statement))
	return digest[:]
}

// HSMMessage returns what the log's Ed25519 key signs.
func (e *Evidence) HSMMessage() []byte {
	statement, quote := sha256.Sum256([]byte(e.Statement)), sha256.Sum256(e.Quote.Attest)
	return slices.Concat([]byte(domain), statement[:], quote[:])
}

// A Statement is what both signatures cover. Later versions may add members.
type Statement struct {
	Nonce verify.Digest `json:"nonce,omitempty"`
	Claims
	EventLog verify.Digest `json:"event_log_sha256,omitempty"`

	// Only a quote in the log has these.
	Reason string          `json:"reason,omitempty"`      // start, interval, reload, stop or retire
	Since  int64           `json:"since,omitzero"`        // this process has sequenced every record from here on
	PCR7   []verify.Digest `json:"pcr7_events,omitempty"` // from the event log, which is too large for a record
}

// Claims are what the daemon says of itself. The TPM did not measure them.
type Claims struct {
	LogKey     string        `json:"log_key"`    // a signed-note verifier key
	Checkpoint string        `json:"checkpoint"` // the latest released one, with its signature
	Version    string        `json:"version"`
	Binary     verify.Digest `json:"binary_sha256"`
	Config     verify.Digest `json:"config_sha256"`
	Key        KeyAttributes `json:"key"`
	Entropy    Entropy       `json:"entropy,omitzero"` // a log has events for that, so its quotes leave it out

	Escrow []facedown.Key `json:"escrow,omitempty"` // the keys that new face-down hands name
	Token  Token          `json:"token,omitzero"`
}

// A Token is the HSM as its library describes it.
type Token struct {
	Manufacturer string        `json:"manufacturer"`
	Model        string        `json:"model"`
	Serial       string        `json:"serial"`
	Firmware     string        `json:"firmware"`
	Library      verify.Digest `json:"library_sha256"`
}

// KeyAttributes are the PKCS#11 attributes of the log's private key. One that
// the token does not report is false.
type KeyAttributes struct {
	Local            bool `json:"local"`
	Sensitive        bool `json:"sensitive"`
	AlwaysSensitive  bool `json:"always_sensitive"`
	Extractable      bool `json:"extractable"`
	NeverExtractable bool `json:"never_extractable"`

	// Of the key from which the store's keys come: an HMAC key, or else the log's key itself.
	HMACKeyExtractable bool `json:"hmac_key_extractable,omitzero"`
	KeysFromSignature  bool `json:"store_keys_from_signature,omitzero"`
}

// Entropy is the state of the seeds' sources.
type Entropy struct {
	Mode    string            `json:"mode"`             // the TPM's part: off, optional or required
	Halted  string            `json:"halted,omitempty"` // why new seeds are refused
	Sources map[string]string `json:"sources"`          // each source's state, by name
}

// CheckNonce requires 16 to 64 bytes. They should be random, and used once.
func CheckNonce(nonce []byte) error {
	if len(nonce) < 16 || len(nonce) > 64 {
		return fmt.Errorf("a nonce is 16 to 64 bytes, not %d; 'cutcard attest nonce' makes one", len(nonce))
	}
	return nil
}
