package bench_test

import (
	"context"
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/dev"
	"github.com/cutcard/cutcard/cmd/internal/rig"
	"github.com/cutcard/cutcard/cmd/internal/softhsm"
)

var profileLoad = flag.String("load", "", "the flags of `cutcard bench` for BenchmarkProfile")

// BenchmarkProfile runs the daemon inside this process, for go test -cpuprofile.
// The shipped daemon has no profiler, which would show its memory.
func BenchmarkProfile(b *testing.B) {
	a := rig.At(b, rig.Dir(b))
	rig.Program(b, "cutcard")
	ctx, stop := context.WithCancel(b.Context())
	var daemon sync.WaitGroup
	defer daemon.Wait()
	defer stop()
	daemon.Go(func() {
		if err := dev.Run(ctx, dev.Options{Dir: a.Dir, Module: must(softhsm.Module())}); err != nil {
			b.Error(err)
		}
	})
	rig.Eventually(b, func() error {
		_, err := os.Stat(a.Socket)
		return err
	})
	before := cpuTime()
	result := play(b, a, strings.Fields(*profileLoad)...)
	result.Print(os.Stdout)
	b.ReportMetric(float64((cpuTime()-before).Microseconds())/float64(result.Hands), "daemon-µs/hand")
}
