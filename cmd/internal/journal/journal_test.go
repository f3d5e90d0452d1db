package journal

import (
	"bytes"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodIsSummedUpAndHidesNoOtherLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		limited := limit(slog.NewTextHandler(&out, nil))
		logger := slog.New(limited)
		want := func(phrase string, count int) {
			t.Helper()
			limited.mu.Lock()
			defer limited.mu.Unlock()
			if got := strings.Count(out.String(), phrase); got != count {
				t.Fatalf("%q is there %d times, not %d:\n%.2000s", phrase, got, count, &out)
			}
		}
		for n := range 500 {
			logger.Warn("refused", "client", "noisy", "n", n)
		}
		logger.Warn("refused", "client", "quiet")
		want("client=noisy", linesPerKind)
		want("client=quiet", 1)

		<-time.After(period)
		synctest.Wait()
		want("client=noisy n=499 times=490\n", 1)
		logger.Warn("refused", "client", "noisy")
		want("client=noisy", linesPerKind+2)

		for n := range 3 * maxKinds {
			logger.Warn("another", "client", n)
		}
		want("another", maxKinds-1+linesPerKind)
	})
}

func TestAStalledReaderCostsLinesAndNoTime(t *testing.T) {
	reader, writer := io.Pipe()
	q, before := newQueue(writer), Dropped()
	for range 2 * queuedLines {
		_, _ = io.WriteString(q, "line\n")
	}
	lost := int(Dropped() - before)
	kept := make([]byte, (2*queuedLines-lost)*len("line\n"))
	if _, err := io.ReadFull(reader, kept); err != nil || lost < queuedLines-1 || lost > queuedLines {
		t.Fatalf("%d lines were lost: %v", lost, err)
	}
}
