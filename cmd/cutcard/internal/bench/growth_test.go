package bench_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const tables = 4096

// BenchmarkGrowth prints the growth figures of docs/performance.md.
func BenchmarkGrowth(b *testing.B) {
	a := rig.Dev(b)
	hands := int64(0)
	deal := func(n int64) float64 {
		result := play(b, a, "--hands", fmt.Sprint(n))
		hands += result.Hands
		return result.HandsPerSecond
	}
	var rate float64
	for _, size := range []int64{200_000, 2_000_000} {
		for hands < size {
			deal(min(size-hands, 400_000))
		}
		fmt.Printf("at %d hands:\n", hands)
		peak := daemonPeak(a)
		fmt.Printf("  start-up %.0f ms\n", startUp(b, a))
		fmt.Printf("  disk %.0f bytes a hand\n", float64(must.Get(os.Stat(a.Path("data/cutcard.db"))).Size())/float64(hands))
		fmt.Printf("  fetching an old hand, %s\n", describe(fetchOld(b, a, hands/tables)))
		audited, memory := audit(b, a, a.Socket)
		fmt.Printf("  audit %.0f hands/s in %.0f MB\n", audited, memory)
		rate = deal(200_000)
		fmt.Printf("  the next 200,000 at %.0f hands/s, with the daemon's peak at %.0f MB\n", rate, max(peak, daemonPeak(a)))
	}
	backups := 0
	costToDealing(b, a, "an audit", rate, func() *exec.Cmd { return rig.Command(b, "cutcard", "audit", "--trust", a.TrustFile, a.Socket) })
	costToDealing(b, a, "a backup", rate, func() *exec.Cmd {
		backups++
		return rig.Command(b, "cutcardd", "backup", "--config", a.Config, a.Path(fmt.Sprint("backup", backups)))
	})
}

// startUp restarts the daemon alone, without its software TPM, and returns the median in ms.
func startUp(b *testing.B, a *rig.Appliance) float64 {
	var times []time.Duration
	for range 9 {
		a.Stop()
		began := time.Now()
		a.Process = rig.Start(b, rig.Command(b, "cutcardd", "serve", "--config", a.Config))
		for !strings.Contains(a.Output(), "INFO dealing") && !a.Exited() {
			time.Sleep(time.Millisecond)
		}
		times = append(times, time.Since(began))
	}
	return bench.SpreadOf(times).P50
}

func describe(s bench.Spread) string { return fmt.Sprintf("p50 %.2f ms, p99 %.2f ms", s.P50, s.P99) }

func fetchOld(b *testing.B, a *rig.Appliance, rounds int64) bench.Spread {
	conn := must.Get(bench.Dial(a.Socket))
	defer conn.Close()
	random := rand.New(rand.NewPCG(1, 0))
	times := make([]time.Duration, 2000)
	for i := range times {
		began := time.Now()
		_, err := conn.Call("GET", fmt.Sprintf("/v1/tables/bench-%d/hands/%d", random.IntN(tables), 1+random.Int64N(rounds)), nil)
		times[i] = time.Since(began)
		rig.Check(b, err)
	}
	return bench.SpreadOf(times)
}

// costToDealing runs a job alone, and then again under full load.
func costToDealing(b *testing.B, a *rig.Appliance, name string, rate float64, job func() *exec.Cmd) {
	before, alone := daemonCPU(a), job()
	rig.Finish(b, alone).Want(b, 0)
	cpu := daemonCPU(a) - before + (alone.ProcessState.UserTime() + alone.ProcessState.SystemTime()).Seconds()

	load := rig.Start(b, rig.Command(b, "cutcard", "bench", "--trust", a.TrustFile, a.Socket, "--duration", "1h"))
	time.Sleep(2 * time.Second) // for it to get going
	began, size := time.Now(), logSize(a)
	rig.Finish(b, job()).Want(b, 0)
	lost := time.Since(began).Seconds() - (logSize(a)-size)/3/rate
	if load.Signal(syscall.SIGINT) != 0 {
		b.Fatal(load.Output())
	}
	fmt.Printf("%s takes the CPU of %.1f s of the whole machine, and costs %.1f s of dealing\n", name, cpu/float64(runtime.NumCPU()), lost)
}

func logSize(a *rig.Appliance) float64 {
	_, checkpoint := a.HTTP("GET", "/log/checkpoint", "")
	return must.Get(strconv.ParseFloat(strings.Split(checkpoint, "\n")[1], 64))
}

func proc(a *rig.Appliance, file string) string {
	return string(must.Get(os.ReadFile(fmt.Sprintf("/proc/%d/%s", a.Cmd.Process.Pid, file))))
}

func daemonPeak(a *rig.Appliance) (megabytes float64) {
	return must.Get(strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s+(\d+) kB`).FindStringSubmatch(proc(a, "status"))[1], 64)) * 1024 / 1e6
}

func daemonCPU(a *rig.Appliance) (seconds float64) {
	for _, ticks := range strings.Fields(proc(a, "stat"))[13:15] {
		seconds += must.Get(strconv.ParseFloat(ticks, 64)) / 100
	}
	return seconds
}
