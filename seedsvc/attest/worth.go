package attest

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	tcg "github.com/google/go-attestation/attest"

	"github.com/cutcard/cutcard/tpm/verify"
)

const maxPCR7Events = 64 // so that a quote fits in a record

// Worth says what a pass shows. It means nothing in a report that did not pass.
type Worth struct {
	// Image names the build that the TPM measured. Without one, root on the box could have made up every claim.
	Image      string   `json:"image,omitempty"`
	SecureBoot string   `json:"secure_boot"` // on, off or unknown
	Warnings   []string `json:"warnings"`
}

func appraise(boot Build, token Token, enrolment *Enrolment, secureBoot string) Worth {
	w := Worth{Image: boot.Name, SecureBoot: secureBoot}
	warn := func(applies bool, warning string) {
		if applies {
			w.Warnings = append(w.Warnings, warning)
		}
	}
	empty := boot.PCRs.Unmeasured()
	if boot.Name != "" { // 12 and 13 are rightly zero when nothing was passed to an image.
		empty = slices.DeleteFunc(empty, func(i int) bool { return i == 12 || i == 13 })
	}
	warn(len(empty) > 0, fmt.Sprintf("PCR %v is empty: nothing was measured into it, so it pins nothing", empty))
	warn(boot.PCRs[0] == nil, "the policy does not pin the firmware (PCR 0), on which every measurement rests")
	warn(bytes.Contains(enrolment.EKCertificate, []byte("swtpm")),
		"the TPM is software (swtpm): whoever runs it can make any quote")
	warn(strings.Contains(strings.ToLower(token.Manufacturer+token.Model), "softhsm"),
		"the token is software (SoftHSM): its keys are files, which the PIN opens anywhere")
	warn(len(token.Library) == 0, "the daemon does not name its token, which may be software")
	return w
}

// pcr7Events returns the digests that an event log says were measured into PCR 7, if it can be read.
func pcr7Events(eventLog []byte) (digests []verify.Digest) {
	parsed, err := tcg.ParseEventLog(eventLog)
	if err != nil {
		return nil
	}
	const noAction = 3 // EV_NO_ACTION, which extends nothing
	for _, event := range parsed.Events(tcg.HashSHA256) {
		if event.Index == 7 && event.Type != noAction {
			digests = append(digests, event.Digest)
		}
	}
	if len(digests) > maxPCR7Events {
		return nil
	}
	return digests
}

// secureBoot believes only the first event of PCR 7, which is the firmware's. Whatever booted can add later ones.
func secureBoot(events []verify.Digest, pcrs verify.PCRs) string {
	var replayed [sha256.Size]byte
	for _, event := range events {
		replayed = sha256.Sum256(slices.Concat(replayed[:], event))
	}
	switch {
	case len(events) == 0 || !bytes.Equal(replayed[:], pcrs[7]):
		return "unknown"
	case bytes.Equal(events[0], secureBootEvent(1)):
		return "on"
	case bytes.Equal(events[0], secureBootEvent(0)), bytes.Equal(events[0], secureBootEvent()): // or it has none
		return "off"
	}
	return "unknown"
}

// secureBootEvent is the digest of the UEFI_VARIABLE_DATA that measures the variable SecureBoot.
func secureBootEvent(value ...byte) []byte {
	const globalVariableGUID = "\x61\xdf\xe4\x8b\xca\x93\xd2\x11\xaa\x0d\x00\xe0\x98\x03\x2b\x8c"
	const name = "SecureBoot"
	event := binary.LittleEndian.AppendUint64([]byte(globalVariableGUID), uint64(len(name)))
	event = binary.LittleEndian.AppendUint64(event, uint64(len(value)))
	for _, letter := range name {
		event = binary.LittleEndian.AppendUint16(event, uint16(letter))
	}
	digest := sha256.Sum256(append(event, value...))
	return digest[:]
}
