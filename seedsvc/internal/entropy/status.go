package entropy

import (
	"strings"
	"time"
)

// The states of a source.
const (
	StateOK       = "ok"
	StateOff      = "off"      // the TPM is not used
	StateDegraded = "degraded" // an optional TPM is left out until it passes again
	StateFailed   = "failed"   // seeds are refused until Clear
)

// A SourceStatus describes one source, "os" or "tpm".
type SourceStatus struct {
	Name, State string
	Cause       string // why it is degraded or failed, or its read is being tried again
	Failures    uint64
	Latency     time.Duration // of its last draw
	Age         time.Duration // since its last good draw, or since Start
}

// A Change is a source's move to another state. When Clear lifts a halt from
// an earlier run, Source is "all". Each field is 1 to 256 printable ASCII
// characters, and so fits in an event.
type Change struct {
	Source, State, Cause string
}

// maxChanges bounds memory while the log cannot be written and a TPM flaps.
const maxChanges = 1024

// Status describes the OS source and then the TPM.
func (m *Mixer) Status() []SourceStatus {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire()
	os, tpm := m.os.status, m.tpm.status
	os.Age = time.Since(m.os.lastGood)
	if tpm.State != StateOff {
		tpm.Age = time.Since(m.tpm.lastGood)
	}
	return []SourceStatus{os, tpm}
}

// TakeChanges returns the changes since it was last called, oldest first.
func (m *Mixer) TakeChanges() []Change {
	m.mu.Lock()
	defer m.mu.Unlock()
	changes := m.changes
	m.changes = nil
	return changes
}

func (m *Mixer) announce(change Change) {
	if len(m.changes) == maxChanges {
		m.changes = m.changes[1:]
	}
	m.changes = append(m.changes, change)
	if m.config.OnChange != nil {
		m.config.OnChange()
	}
}

// eventValue makes any text fit to be a value in the log.
func eventValue(text string) string {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
	return text[:min(len(text), 256)]
}
