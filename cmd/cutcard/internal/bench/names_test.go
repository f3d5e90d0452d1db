package bench_test

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

// BenchmarkTableNames prints what it costs to give each hand a table name of its own.
func BenchmarkTableNames(b *testing.B) {
	const hands = 64 * tables
	var counter atomic.Int64
	var pooledBytes, pooledStart float64
	for _, names := range []struct {
		kind string
		seat seating
	}{
		{"4,096 pooled names", pooled},
		{"fresh names that count up", func(int64, int64) (string, int64) { return fmt.Sprintf("hand-%012d", counter.Add(1)), 1 }},
		{"fresh random names", func(int64, int64) (string, int64) { return random().String()[:32], 1 }},
	} {
		a := rig.Dev(b)
		played := playRoom(b, a, "/v1", hands, names.seat, revealedSteps)
		peak := daemonPeak(a)
		a.Stop()
		const block = 512
		written := float64(a.Cmd.ProcessState.SysUsage().(*syscall.Rusage).Oublock) * block / played
		start := startUp(b, a)
		if pooledBytes == 0 {
			pooledBytes, pooledStart = written, start
		}
		fmt.Printf("%.0f hands at %s: %.0f bytes written for each (%.1f×; goal: at most 2×) in %.0f MB, then a start of %.0f ms (%.1f×)\n",
			played, names.kind, written, written/pooledBytes, peak, start, start/pooledStart)
		discard(b, a)
	}
}
