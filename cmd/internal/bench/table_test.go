package bench_test

import (
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/rig"
	"github.com/cutcard/cutcard/cmd/internal/softhsm/faulty"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
)

// BenchmarkTable prints the first table of docs/performance.md.
func BenchmarkTable(b *testing.B) {
	a := rig.Dev(b)
	a.Stop()
	signature, signatures := softHSM(b, a)
	write := syncedWrite(b)
	a.Start()
	load := func(flags string) bench.Result { return play(b, a, strings.Fields(flags)...) }
	lone := load("--tables 1 --per-call 0 --duration 5s").Latency.P50
	steps := load("--tables 64 --per-call 0").CallsPerSecond
	steady := load("--tables 256 --per-call 1 --rate 2000").Latency.P99
	a.Stop()

	a = rig.Dev(b)
	batched := load("")
	audited, _ := audit(b, a)
	a.Stop()

	library := must(faulty.Build(rig.Dir(b)))
	a = rig.Dev(b, "--module", library.Path)
	rig.Check(b, library.Set("delay=120"))
	delayed := load("").HandsPerSecond
	a.Stop()

	database := must(pgtest.Start())
	a = rig.Dev(b, "--postgres", database.URL())
	shared := load("").HandsPerSecond
	a.Stop()
	rig.Check(b, database.Close())

	rows := "| case | Cutcard | baseline | ratio | goal |\n|---|---|---|---|---|\n"
	row := func(name, format string, ours, baseline float64, of, goal string) {
		rows += fmt.Sprintf("| %s | "+format+" | "+format+", %s | %.1f× | %s |\n", name, ours, baseline, of, ours/baseline, goal)
	}
	row("one table, one call at a time, median", "%.2f ms", lone, signature+2*write,
		fmt.Sprintf("a signature (%.2f) and two synced writes (%.2f each)", signature, write), "at most 2×")
	row("4,096 tables, batched, hands", "%.0f/s", batched.HandsPerSecond, signatures, "SoftHSM signatures", "4×")
	row("the same, each signature delayed 120 ms", "%.1f/s", delayed, 1/0.120, "such signatures", "500×")
	row("the same on SoftHSM, records", "%.0f/s", 3*batched.HandsPerSecond, tessera(b), "Tessera", "2×")
	row("64 callers, one step a call, calls", "%.0f/s", steps, vault(b, 64), "Vault Transit", "1.5×")
	row("a steady 2,000 hands/s, p99", "%.2f ms", steady, lone, "the lone median", "at most 20×")
	row("`cutcard audit`, hands", "%.0f/s", audited, batched.HandsPerSecond, "the batched rate", "5×")
	row("4,096 tables on PostgreSQL, hands", "%.0f/s", shared, batched.HandsPerSecond, "the batched rate", "0.5×")
	fmt.Print("\n", rows, "\n")
}

// audit runs `cutcard audit` on the socket, and returns its rate and peak memory.
func audit(b *testing.B, a *rig.Appliance) (handsPerSecond, megabytes float64) {
	hands := a.Audit(a.Socket).Total.Played
	cmd := rig.Command(b, "cutcard", "audit", "--trust", a.TrustFile, a.Socket)
	began := time.Now()
	rig.Finish(b, cmd).Want(b, 0)
	return float64(hands) / time.Since(began).Seconds(), peakMegabytes(cmd)
}

func peakMegabytes(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}
