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
}

// BenchmarkTable prints the first table of docs/performance.md. A shared machine's
// speed drifts, so each round measures each row next to its baseline.
func BenchmarkTable(b *testing.B) {
	var all [][]row
	for n := range *rounds {
		all = append(all, slices.Concat(singleSteps(b), batches(b)))
		fmt.Printf("round %d of %d is done\n", n+1, *rounds)
	}
	fmt.Print("\n| case | Cutcard | baseline | ratio (range) | goal |\n|---|---|---|---|---|\n")
	for i, r := range all[0] {
		var ours, theirs, ratios []float64
		for _, round := range all {
			ours, theirs, ratios = append(ours, round[i].ours), append(theirs, round[i].theirs), append(ratios, round[i].ours/round[i].theirs)
		}
		fmt.Printf("| %s | "+r.format+" | "+r.format+", %s | %.1f× (%.1f to %.1f) | %s |\n",
			r.name, median(ours), median(theirs), r.baseline, median(ratios), slices.Min(ratios), slices.Max(ratios), r.goal)
	}
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func load(b *testing.B, a *rig.Appliance, flags string) bench.Result {
	return play(b, a, strings.Fields("--duration 5s "+flags)...)
}

func discard(b *testing.B, a *rig.Appliance) {
	a.Stop()
	rig.Check(b, os.RemoveAll(a.Dir))
}

func singleSteps(b *testing.B) []row {
	a := rig.Dev(b)
	defer discard(b, a)
	floor := 2 * syncedWrite(b)
	signature, _ := softHSM(b, a)
	lone := load(b, a, "--tables 1 --per-call 0").Latency.P50
	return []row{
		{"one table, one call at a time: median", "%.2f ms", "a SoftHSM signature and two synced writes", "at most 2×", lone, signature + floor},
		{"a steady 2,000 hands/s: p99", "%.2f ms", "that lone median", "at most 20×", load(b, a, "--tables 256 --per-call 1 --rate 2000").Latency.P99, lone},
		{"64 callers, one step a call: calls", "%.0f/s", "Vault Transit", "1.5×", load(b, a, "--tables 64 --per-call 0").CallsPerSecond, vault(b, 64)},
	}
}

func batches(b *testing.B) []row {
	peer, a := tessera(b), rig.Dev(b)
	defer discard(b, a)
	_, signatures := softHSM(b, a)
	batched := load(b, a, "").HandsPerSecond
	faceDown := faceDownRate(b)
	bySocket, _ := audit(b, a, a.Socket)
	a.Admin("backup", a.Path("backup")).Want(b, 0)
	rig.Run(b, "cutcardd", "export", a.Path("backup"), a.Path("tiles")).Want(b, 0)
	byFolder, _ := audit(b, a, a.Path("tiles"))

	database := must.Get(pgtest.Start())
	defer func() { rig.Check(b, database.Close()) }()
	onPostgres := rig.Dev(b, "--postgres", database.URL())
	shared := load(b, onPostgres, "").HandsPerSecond
	discard(b, onPostgres)

	library := must.Get(faulty.Build(rig.Dir(b)))
	slow := rig.Dev(b, "--module", library.Path)
	defer discard(b, slow)
	rig.Check(b, library.Set("delay=120"))
	delayed := load(b, slow, "").HandsPerSecond
	rig.Check(b, library.Set())

	return []row{
		{"4,096 tables, batched: hands", "%.0f/s", "SoftHSM signatures", "4×", batched, signatures},
		{"the same: records", "%.0f/s", "Tessera", "2×", 3 * batched, peer},
		{"the same, each signature delayed 120 ms: hands", "%.1f/s", "such signatures", "500×", delayed, 1 / 0.120},
		{"the same on PostgreSQL: hands", "%.0f/s", "on SQLite", "0.5×", shared, batched},
		{"4,096 face-down tables, batched: hands", "%.0f/s", "the batched rate", "none", faceDown, batched},
		{"`cutcard audit` of a folder: hands", "%.0f/s", "the batched rate", "5×", byFolder, batched},
		{"`cutcard audit` through the socket: hands", "%.0f/s", "the batched rate", "5×", bySocket, batched},
	}
}

func faceDownRate(b *testing.B) float64 {
	a := rig.Dev(b)
	defer discard(b, a)
	return load(b, a, "--face-down").HandsPerSecond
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
