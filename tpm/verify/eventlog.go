package verify

import (
	"crypto"
	"errors"
	"fmt"
	"slices"

	"github.com/google/go-attestation/attest"
)

// Replay requires that a TCG boot event log leads to each of pcrs, and returns
// how many events did so. That vouches for the events' digests and order, not
// for their descriptions.
func Replay(log []byte, pcrs PCRs) (int, error) {
	if err := pcrs.Check(); err != nil {
		return 0, err
	}
	parsed, err := attest.ParseEventLog(log)
	if err != nil {
		return 0, fmt.Errorf("the event log is malformed: %w", err)
	}
	var total int
	var failed []int
	for _, index := range pcrs.Indexes() {
		events, err := parsed.Verify([]attest.PCR{{Index: index, Digest: pcrs[index], DigestAlg: crypto.SHA256}})
		// The library passes any PCR that the log leaves out.
		if err != nil || len(events) == 0 && !slices.Contains(pcrs.Unmeasured(), index) {
			failed = append(failed, index)
		}
		total += len(events)
	}
	if len(failed) > 0 {
		return 0, fmt.Errorf("the event log does not replay to PCR %v", failed)
	}
	if total == 0 {
		return 0, errors.New("the event log holds no measurement")
	}
	return total, nil
}
