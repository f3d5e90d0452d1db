package entropy

import (
	"errors"
	"fmt"
	"time"
)

// retryPause follows a failed read of the TPM, unless Refresh is shorter.
const retryPause = 5 * time.Second

// refresh renews the TPM's bytes, and readmits an optional TPM, until Close.
func (m *Mixer) refresh() {
	for pause := m.config.Refresh; ; {
		select {
		case <-time.After(pause):
		case <-m.ctx.Done():
			return
		}
		pause = m.config.Refresh
		switch status := m.Status()[1]; status.State {
		case StateDegraded:
			_ = m.admit(m.tpm) // kept in its status
		case StateOK:
			if !m.renew(m.config.MaxAge - status.Age) {
				pause = min(pause, retryPause)
			}
		default: // a failed TPM waits for Clear
		}
	}
}

// renew reads the TPM once. One that is slow, or whose read fails, is no fault for as
// long as its last bytes are young. Bytes that fail a test are a fault at once.
func (m *Mixer) renew(patience time.Duration) (ok bool) {
	began := time.Now()
	output, err := m.tpm.draw(m.ctx, blockSize, patience)
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, unread := errors.AsType[readError](err); !unread {
		m.record(m.tpm, began, output, err)
		return err == nil
	}
	m.tpm.status.Failures++
	m.tpm.status.Cause = eventValue(err.Error())
	m.expire()
	return false
}

// expire enforces MaxAge at the point of use, however late the refresher is.
func (m *Mixer) expire() {
	if m.tpmBytes == nil || time.Since(m.tpm.lastGood) < m.config.MaxAge {
		return
	}
	cause := fmt.Sprintf("no fresh bytes for %v", m.config.MaxAge)
	if last := m.tpm.status.Cause; last != "" {
		cause += ": " + last
	}
	m.fail(m.tpm, cause)
}
