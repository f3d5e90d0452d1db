package entropy

import (
	"strings"
	"testing"
	"time"
)

func TestAFailedReadIsTriedAgainUntilMaxAgeAndBadBytesAreNot(t *testing.T) {
	eachFault(t, func(t *testing.T, f fault, cause string) {
		if cause == "no answer" || cause == "repeated block" || cause == "adaptive proportion" {
			return // these take more than one read to show
		}
		tpm := newDevice(2)
		m := start(t, Config{TPM: tpm, Mode: Required})
		good := string(m.tpmBytes)
		tpm.spoil(f)
		pass(DefaultRefresh)
		if !strings.Contains(cause, "read") {
			wantHalt(t, m, cause)
			return
		}
		pass(DefaultMaxAge - DefaultRefresh - 2*retryPause)
		mustSeed(t, m)
		if s := m.Status()[1]; s.State != StateOK || s.Failures < 40 || !strings.Contains(s.Cause, cause) || string(m.tpmBytes) != good {
			t.Fatalf("the status is %+v, or part of a read is in use", s)
		}
		tpm.mend()
		pass(retryPause)
		if s := m.Status()[1]; s.Age != 0 || s.Cause != "" {
			t.Fatalf("the status is %+v", s)
		}
		wantChanges(t, m)

		tpm.spoil(f)
		pass(DefaultMaxAge - time.Millisecond)
		mustSeed(t, m)
		pass(time.Millisecond)
		wantHalt(t, m, "no fresh bytes for 5m0s: "+cause)
	})
}
