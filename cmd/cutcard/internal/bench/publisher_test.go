package bench_test

import (
	"flag"
	"fmt"
	"os"
	"sort"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var followFor = flag.Duration("follow", 35*time.Second, "how long BenchmarkTablePublisher follows each load")

// BenchmarkTablePublisher measures the daemon's full load, and then has a publisher follow half of it and all of it.
// The publisher writes to the daemon's disk, and has no witness.
func BenchmarkTablePublisher(b *testing.B) {
	a := rig.Dev(b)
	alone := play(b, a, "--duration", "5s").HandsPerSecond
	a.Stop()
	rig.Check(b, os.RemoveAll(a.Dir))
	half, full := follow(b, alone/2), follow(b, 0)

	fmt.Print("\n| case | Cutcard | baseline | ratio (range) | goal |\n|---|---|---|---|---|\n")
	fmt.Printf("| the publisher, for %v at half the full load: greatest lag | %.2f s at %.0f hands/s | "+
		"%.0f/s, the daemon alone | | at most 2 s |\n", *followFor, half.lag.Seconds(), half.rate, alone)
	fmt.Printf("| the same at full load: the log covered | %.0f%%, at most %.2f s behind, at %.0f hands/s | "+
		"%.0f/s, the daemon alone | | none |\n", 100*full.covered, full.lag.Seconds(), full.rate, alone)
	fmt.Printf("| the same: the daemon's peak memory | %.0f MB | | | under 200 MB |\n\n", max(half.peak, full.peak))
	fmt.Printf("The publisher took %.0f µs of CPU for a hand at half load, and %.0f at full load.\n", half.cpu, full.cpu)
}

type followed struct {
	rate, covered float64
	lag           time.Duration
	peak          float64 // the daemon's, in MB
	cpu           float64 // the publisher's, in µs a hand
}

// A look is the size of the daemon's checkpoint and of the public one.
type look struct {
	at               time.Time
	dealt, published float64
}

// follow deals on a new appliance, as fast as it can if rate is 0, until the publisher has all of it.
func follow(b *testing.B, rate float64) followed {
	a := rig.Dev(b)
	config := "socket = 'game.sock'\ntrust = 'trust'\nstate_dir = 'state'\nhold_reveals = 'none'\n"
	rig.Check(b, os.WriteFile(a.Path("publish.toml"), []byte(config), 0o600))
	publisher := rig.Start(b, rig.Command(b, "cutcard-publish", "--config", a.Path("publish.toml")))
	public := a.Path("state/public/checkpoint")
	rig.Eventually(b, func() error { _, err := os.Stat(public); return err })

	flags := fmt.Sprintf("--json --rate %.0f --duration %v", rate, *followFor)
	load := rig.Command(b, "cutcard", append(strings.Fields("bench "+flags), "--trust", a.TrustFile, a.Socket)...)
	out := make(chan []byte, 1)
	go func() { out <- finish(b, load) }()
	var looks []look
	for done, deadline := false, time.Now().Add(*followFor+rig.Patience); !done; time.Sleep(20 * time.Millisecond) {
		over := len(out) > 0
		published := must.Get(proof.ParseCheckpoint(string(must.Get(os.ReadFile(public))))).Size
		l := look{at: time.Now(), published: float64(published), dealt: logSize(a)}
		looks, done = append(looks, l), over && l.published == l.dealt
		if l.at.After(deadline) {
			b.Fatal("the publisher has not caught up")
		}
	}

	var result bench.Result
	rig.Check(b, json.Unmarshal(<-out, &result))
	f := followed{rate: result.HandsPerSecond, lag: greatestLag(looks), peak: daemonPeak(a)}
	end := looks[firstBeyond(looks, looks[len(looks)-1].dealt-1)]
	f.covered = end.published / end.dealt
	publisher.Signal(syscall.SIGTERM)
	used := publisher.Cmd.ProcessState.UserTime() + publisher.Cmd.ProcessState.SystemTime()
	f.cpu = float64(used.Microseconds()) / float64(result.Hands)
	a.Stop()
	rig.Check(b, os.RemoveAll(a.Dir))
	return f
}

// greatestLag is the longest that a record waited to be public. It errs on the long side: from the last look that
// found the record not yet dealt, to the first that found it public.
func greatestLag(looks []look) (lag time.Duration) {
	for i, l := range looks[:len(looks)-1] {
		if dealt := firstBeyond(looks, l.published); dealt <= i+1 {
			lag = max(lag, looks[i+1].at.Sub(looks[max(dealt-1, 0)].at))
		}
	}
	return lag
}

func firstBeyond(looks []look, size float64) int {
	return sort.Search(len(looks), func(i int) bool { return looks[i].dealt > size })
}
