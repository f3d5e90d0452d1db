package bench_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var rounds = flag.Int("rounds", 5, "how often BenchmarkTable measures each row")

type row struct {
	name, format, baseline, goal string
	ours, theirs                 float64
	megabytes                    float64 // the daemon's peak
}

// BenchmarkTable prints the first table of docs/performance.md. A shared machine's
// speed drifts, so each round measures each row next to its baseline.
func BenchmarkTable(b *testing.B) {
	var all [][]row
	for n := range *rounds {
		all = append(all, slices.Concat(singleSteps(b), faceDownBatches(b), batches(b), slowHSM(b)))
		fmt.Printf("round %d of %d is done\n", n+1, *rounds)
	}
	fmt.Print("\n| case | Cutcard | baseline | ratio (range) | goal | the daemon's peak |\n|---|---|---|---|---|---|\n")
	for i, r := range all[0] {
		var ours, theirs, ratios []float64
		for _, round := range all {
			ours, theirs, ratios = append(ours, round[i].ours), append(theirs, round[i].theirs), append(ratios, round[i].ours/round[i].theirs)
			r.megabytes = max(r.megabytes, round[i].megabytes)
		}
		fmt.Printf("| %s | "+r.format+" | "+r.format+", %s | %.2f× (%.2f to %.2f) | %s | %.0f MB |\n",
			r.name, median(ours), median(theirs), r.baseline, median(ratios), slices.Min(ratios), slices.Max(ratios), r.goal, r.megabytes)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func load(b *testing.B, a *rig.Appliance, flags string) bench.Result {
	return play(b, a, strings.Fields("--duration 5s "+flags)...)
}

// loadAfresh plays on an appliance of its own, and gives the daemon's peak memory too.
func loadAfresh(b *testing.B, flags string, devFlags ...string) (bench.Result, float64) {
	a := rig.Dev(b, devFlags...)
	defer discard(b, a)
	return load(b, a, flags), daemonPeak(a)
}

func discard(b *testing.B, a *rig.Appliance) {
	a.Stop()
	rig.Check(b, os.RemoveAll(a.Dir))
	syscall.Sync() // or the next row would pay for this one's files
}

func singleSteps(b *testing.B) []row {
	a := rig.Dev(b)
	floor := 2 * syncedWrite(b)
	signature := softHSM(b, a)
	lone, lonePeak := load(b, a, "--tables 1 --per-call 0").Latency.P50, daemonPeak(a)
	discard(b, a)
	steady, steadyPeak := loadAfresh(b, "--tables 256 --per-call 1 --rate 2000")
	down, downPeak := loadAfresh(b, "--face-down --tables 256 --per-call 0 --rate 500")
	many, manyPeak := loadAfresh(b, "--tables 64 --per-call 0")
	return []row{
		{"a lone step: median", "%.2f ms", "a SoftHSM signature and two synced writes", "at most 1.6×", lone, signature + floor, lonePeak},
		{"a steady 2,000 revealed hands/s: p99", "%.2f ms", "that lone median", "at most 10×", steady.Latency.P99, lone, steadyPeak},
		{"a steady 500 face-down hands/s: p99 of a step", "%.2f ms", "that lone median", "at most 10×", down.Latency.P99, lone, downPeak},
		{"64 callers, one step a call: calls", "%.0f/s", "Vault Transit", "2×", many.CallsPerSecond, vault(b, 64), manyPeak},
	}
}

func faceDownBatches(b *testing.B) []row {
	result, peak := loadAfresh(b, "--face-down")
	return []row{{"face-down hands, batched", "%.0f/s", "six `crypto/hpke.Seal` a hand on every core", "0.8×", result.HandsPerSecond, seals(b) / 6, peak}}
}

func batches(b *testing.B) []row {
	peer, a := tessera(b), rig.Dev(b)
	defer discard(b, a)
	syscall.Sync()
	batched, peak := load(b, a, "").HandsPerSecond, daemonPeak(a)
	bySocket, _ := audit(b, a, a.Socket)
	auditPeak := daemonPeak(a)
	a.Admin("backup", a.Path("backup")).Want(b, 0)
	rig.Run(b, "cutcardd", "export", a.Path("backup"), a.Path("tiles")).Want(b, 0)
	byFolder, _ := audit(b, a, a.Path("tiles"))

	database := must.Get(pgtest.Start())
	defer func() { rig.Check(b, database.Close()) }()
	shared, sharedPeak := loadAfresh(b, "", "--postgres", database.URL())
	return []row{
		{"revealed hands, batched: records", "%.0f/s", "Tessera", "2×", 3 * batched, peer, peak},
		{"the same on PostgreSQL: hands", "%.0f/s", "on SQLite", "0.5×", shared.HandsPerSecond, batched, sharedPeak},
		{"`cutcard audit` of a folder: hands", "%.0f/s", "the batched rate", "none", byFolder, batched, auditPeak},
		{"`cutcard audit` through the socket: hands", "%.0f/s", "the batched rate", "none", bySocket, batched, auditPeak},
	}
}

func slowHSM(b *testing.B) []row {
	library := must.Get(faulty.Build(rig.Dir(b)))
	delayed := func(flags string) (handsPerSecond, peak float64) {
		a := rig.Dev(b, "--module", library.Path)
		defer discard(b, a)
		rig.Check(b, library.Set("delay=120"))
		defer func() { rig.Check(b, library.Set()) }()
		return load(b, a, flags).HandsPerSecond, daemonPeak(a)
	}
	const stepsFaceDown = 7
	down, downPeak := delayed("--face-down")
	revealed, peak := delayed("")
	return []row{
		{"face-down, each signature delayed 120 ms: steps", "%.1f/s", "one such signature a step", "800×", stepsFaceDown * down, 1 / 0.120, downPeak},
		{"revealed, each signature delayed 120 ms: hands", "%.1f/s", "one such signature a hand", "500×", revealed, 1 / 0.120, peak},
	}
}

// audit runs `cutcard audit`, and returns its rate and peak memory.
func audit(b *testing.B, a *rig.Appliance, log string) (handsPerSecond, megabytes float64) {
	hands := a.Audit(log).Total.Played
	cmd := rig.Command(b, "cutcard", "audit", "--trust", a.TrustFile, log)
	began := time.Now()
	rig.Finish(b, cmd).Want(b, 0)
	return float64(hands) / time.Since(began).Seconds(), peakMegabytes(cmd)
}

func peakMegabytes(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}
