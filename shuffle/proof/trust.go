package proof

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/mod/sumdb/note"
)

const noQuorum = "none"

// ErrUnknownLog marks a checkpoint whose origin is not in the trust file.
var ErrUnknownLog = errors.New("is not in the trust file")

// Trust is the logs and witnesses that a verifier believes in. It comes from
// ParseTrust, and is safe for concurrent use.
type Trust struct {
	logs      []keyID
	logKeys   []string
	witnesses []Witness
	voters    map[string]voter
	quorum    string
	verifiers note.Verifiers

	// The receipts of one batch share a checkpoint: verify its signatures once.
	recent [64]atomic.Pointer[openedCheckpoint]
}

var recentSeed = maphash.MakeSeed()

// A Witness is a witness line of a trust file.
type Witness struct {
	Name string // its name within the file
	Key  string // its vkey
	URL  string // may be empty
}

type keyID struct {
	name string
	hash uint32
}

// A voter is a witness, which has a key, or a group, which has members.
type voter struct {
	key     keyID
	needed  int
	members []string
}

type openedCheckpoint struct {
	signed     string
	checkpoint Checkpoint
	witnessed  bool
}

// Logs returns the vkeys of the trusted logs.
func (t *Trust) Logs() []string { return slices.Clone(t.logKeys) }

// Witnesses returns the witnesses that the trust file lists.
func (t *Trust) Witnesses() []Witness { return slices.Clone(t.witnesses) }

// OpenCheckpoint checks that a trusted log signed the checkpoint, and reports
// whether its cosignatures meet the quorum. Live play needs only the first.
func (t *Trust) OpenCheckpoint(signed string) (c Checkpoint, witnessed bool, err error) {
	slot := &t.recent[maphash.String(recentSeed, signed)%uint64(len(t.recent))]
	if known := slot.Load(); known != nil && known.signed == signed {
		return known.checkpoint, known.witnessed, nil
	}
	if c, err = parseCheckpoint(signed); err != nil {
		if !t.signs(signed) {
			err = explainCheckpoint(signed, err)
		}
		return Checkpoint{}, false, err
	}
	ours := func(log keyID) bool { return log.name == c.Origin }
	if !slices.ContainsFunc(t.logs, ours) {
		return Checkpoint{}, false, fmt.Errorf("the log %q %w", c.Origin, ErrUnknownLog)
	}
	opened, err := note.Open([]byte(signed), t.verifiers)
	if err != nil {
		return Checkpoint{}, false, fmt.Errorf(
			"the checkpoint is not properly signed by the trusted key of %s: %w", c.Origin, err)
	}
	signers := make([]keyID, len(opened.Sigs))
	for i, signature := range opened.Sigs {
		signers[i] = keyID{signature.Name, signature.Hash}
	}
	// Another trusted log, or a witness, cannot sign for this origin.
	if !slices.ContainsFunc(t.logs, func(log keyID) bool { return ours(log) && slices.Contains(signers, log) }) {
		return Checkpoint{}, false, fmt.Errorf("the checkpoint is not signed by the trusted key of %s", c.Origin)
	}
	witnessed = t.quorum == noQuorum || t.votes(t.quorum, signers)
	slot.Store(&openedCheckpoint{strings.Clone(signed), c, witnessed})
	return c, witnessed, nil
}

// logSignedMalformed reports whether a trusted log signed text that is no checkpoint. The signature lines do not
// count, since anyone can add one.
func (t *Trust) logSignedMalformed(signed string) bool {
	opened, err := note.Open([]byte(signed), t.verifiers)
	if err != nil {
		return false
	}
	_, err = parseCheckpointText(strings.TrimSuffix(opened.Text, "\n"))
	return err != nil && slices.ContainsFunc(opened.Sigs, func(s note.Signature) bool {
		return slices.Contains(t.logs, keyID{s.Name, s.Hash})
	})
}

func (t *Trust) votes(name string, signers []keyID) bool {
	v := t.voters[name]
	if v.members == nil {
		return slices.Contains(signers, v.key)
	}
	count := 0
	for _, member := range v.members {
		if t.votes(member, signers) {
			count++
		}
	}
	return count >= v.needed
}
