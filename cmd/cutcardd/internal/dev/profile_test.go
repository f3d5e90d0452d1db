package dev_test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/dev"
	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestMain(m *testing.M) { rig.Main(m) }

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
		if err := dev.Run(ctx, dev.Options{Dir: a.Dir, Module: must.Get(softhsm.Module())}); err != nil {
			b.Error(err)
		}
	})
	rig.Eventually(b, func() error {
		_, err := os.Stat(a.Socket)
		return err
	})
	before := rig.CPUTime()
	args := append([]string{"bench", "--json", "--trust", a.TrustFile, a.Socket}, strings.Fields(*profileLoad)...)
	printed := rig.Run(b, "cutcard", args...).Want(b, 0)
	var result struct{ Hands float64 }
	rig.Check(b, json.Unmarshal([]byte(printed), &result))
	b.Log(printed)
	b.ReportMetric(float64((rig.CPUTime()-before).Microseconds())/result.Hands, "daemon-µs/hand")
}
