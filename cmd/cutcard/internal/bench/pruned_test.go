package bench_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var prunedHands = flag.Int64("hands", 10_000_000, "how many hands BenchmarkGrowthPruned deals; it keeps a twentieth")

// A smaller run has fewer tables, so that each has as many hands, and their rows weigh as little.
func stepFlags() []string {
	return []string{"--hands", fmt.Sprint(*prunedHands / 40), "--tables", fmt.Sprint(max(tables**prunedHands/10_000_000, 1))}
}

// BenchmarkGrowthPruned deals in 40 steps. During each, the archiver copies the one before to a bucket and prunes,
// and a publisher follows into buckets of its own.
func BenchmarkGrowthPruned(b *testing.B) {
	a, archive := rig.Dev(b), rig.NewBucket(b).URL
	keep, hands := *prunedHands/20, int64(0)
	deal := func() float64 {
		result := dealStep(b, a)
		hands += result.Hands
		return result.HandsPerSecond
	}
	archiver := func() {
		finish(b, rig.Command(b, "cutcard", "archive", "--trust", a.TrustFile, "--prune", a.Path("admin.sock"),
			"--keep-records", fmt.Sprint(3*keep), a.Socket, archive))
	}
	// The store reaches its largest here: what is kept, and two steps more.
	for range 4 {
		deal()
	}
	publisher := startPublisher(b, a)
	awaitPublisher(b, a, publisher)
	archiver()
	archived := func() float64 { return float64(prunable(a).Pruned) / 3 }
	disks := func() (box, published float64) {
		box, published = folderSize(a.Path("data/cutcard.db")), folderSize(a.Path("state"))
		fmt.Printf("at %d hands: %.1f MB on the box, %.1f MB at the publisher\n", hands, box/1e6, published/1e6)
		return box, published
	}
	archivedBefore := archived()
	boxBefore, publishedBefore := disks()
	auditArchive(b, a, archive)

	var rates []float64
	var spent time.Duration
	for before := hands; hands < *prunedHands; {
		began := time.Now()
		var both sync.WaitGroup
		both.Go(archiver)
		rates = append(rates, deal())
		both.Wait()
		awaitPublisher(b, a, publisher)
		spent += time.Since(began)
		disks()
		fmt.Printf("  %.0f archived; dealt at %.0f/s; dealt, published and archived at %.0f/s so far\n",
			archived(), rates[len(rates)-1], float64(hands-before)/spent.Seconds())
	}
	archiver()
	more := archived() - archivedBefore
	box, published := disks()
	fmt.Printf("for each of %.0f more that were archived:\n", more)
	fmt.Printf("  the box's disk grew by %.2f bytes (goal: under 10)\n", (box-boxBefore)/more)
	fmt.Printf("  the publisher's grew by %.1f bytes (goal: under 50)\n", (published-publishedBefore)/more)
	fmt.Printf("  the daemon's peak memory was %.0f MB\n", daemonPeak(a))
	fmt.Printf("  dealing ran at %.0f hands/s while the archiver, publisher and S3 server shared its cores\n", median(rates))

	publisher.Signal(syscall.SIGTERM)
	compareWithNew(b, a)
	readArchive(b, a, archive)
}

// compareWithNew deals on an old appliance and a new one in turn, since a shared machine's speed drifts.
func compareWithNew(b *testing.B, old *rig.Appliance) {
	young := rig.Dev(b)
	defer discard(b, young)
	var rates, ratios []float64
	for range 3 {
		rate := dealStep(b, old).HandsPerSecond
		rates, ratios = append(rates, rate), append(ratios, rate/dealStep(b, young).HandsPerSecond)
	}
	fmt.Printf("  and then at %.0f hands/s alone: %.0f%% of a new appliance's rate (%.0f%% to %.0f%%; goal: 80%%)\n",
		median(rates), 100*median(ratios), 100*slices.Min(ratios), 100*slices.Max(ratios))
}

// BenchmarkGrowthCostOfPruning leaves out the archiver's own work. Each step is dealt either alone or while as many
// hands are pruned, in turn, since a shared machine's speed drifts.
func BenchmarkGrowthCostOfPruning(b *testing.B) {
	database := must.Get(pgtest.Start())
	defer func() { rig.Check(b, database.Close()) }()
	for store, flags := range map[string][]string{"SQLite": nil, "PostgreSQL": {"--postgres", database.URL()}} {
		a := rig.Dev(b, flags...)
		log := must.Get(logsource.Open(b.Context(), a.Socket))
		pruneTo := func(size int64) {
			before := size - size%proof.TileWidth
			root := must.Get(tlog.TreeHash(before, logsource.NewTree(log.Read, size)))
			callAdmin(a, "prune", map[string]any{"from": prunable(a).Pruned, "before": before, "root": root})
		}
		dealStep(b, a) // so that every step that is timed finds space to use again
		dealStep(b, a)
		var ratios, slowest, seconds []float64
		for range 5 {
			pruneTo(int64(logSize(a)))
			alone := dealStep(b, a)
			size := int64(logSize(a))
			var both sync.WaitGroup
			both.Go(func() {
				began := time.Now()
				pruneTo(size)
				seconds = append(seconds, time.Since(began).Seconds())
			})
			beside := dealStep(b, a)
			both.Wait()
			ratios = append(ratios, beside.HandsPerSecond/alone.HandsPerSecond)
			slowest = append(slowest, beside.Latency.Max/alone.Latency.Max)
		}
		fmt.Printf("on %s, pruning a hand for each one dealt leaves dealing %.0f%% of its rate (%.0f%% to %.0f%%; goal: 80%%), "+
			"makes the slowest call %.1f times as long, and takes %.1f s for %d hands\n",
			store, 100*median(ratios), 100*slices.Min(ratios), 100*slices.Max(ratios), median(slowest), median(seconds), *prunedHands/40)
		discard(b, a)
	}
}

func dealStep(b *testing.B, a *rig.Appliance) (result bench.Result) {
	args := append([]string{"bench", "--json", "--trust", a.TrustFile, a.Socket}, stepFlags()...)
	rig.Check(b, json.Unmarshal(finish(b, rig.Command(b, "cutcard", args...)), &result))
	rig.Check(b, os.Truncate(a.Path("access.log"), 0)) // as logrotate would
	return result
}

// finish has no time limit, and any goroutine may call it.
func finish(b *testing.B, cmd *exec.Cmd) []byte {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Errorf("%s: %v: %s", cmd.Args[1], err, &stderr)
	}
	return out
}

func startPublisher(b *testing.B, a *rig.Appliance) *rig.Process {
	config := fmt.Sprintf("socket = \"game.sock\"\ntrust = \"trust\"\nstate_dir = \"state\"\nlisten = \"127.0.0.1:0\"\n"+
		"hold_reveals = \"none\"\npublic_bucket = %q\nprivate_bucket = %q\n", rig.NewBucket(b).URL, rig.NewBucket(b).URL)
	rig.Check(b, os.WriteFile(a.Path("publish.toml"), []byte(config), 0o600))
	publisher := rig.Start(b, rig.Command(b, "cutcard-publish", "--config", a.Path("publish.toml")))
	rig.Eventually(b, func() error {
		if !strings.Contains(prunable(a).HeldBy, "publisher") {
			return fmt.Errorf("the daemon has not heard from the publisher: %s", publisher.Output())
		}
		return nil
	})
	return publisher
}

func awaitPublisher(b *testing.B, a *rig.Appliance, publisher *rig.Process) {
	for ; prunable(a).HeldBy != "" && !b.Failed(); time.Sleep(50 * time.Millisecond) {
		if publisher.Exited() {
			b.Fatal(publisher.Output())
		}
	}
	if b.Failed() {
		b.FailNow()
	}
}

type pruning struct {
	Pruned int64  `json:"pruned"`
	HeldBy string `json:"held_by"`
}

func prunable(a *rig.Appliance) pruning { return callAdmin(a, "prunable", struct{}{}) }

func callAdmin(a *rig.Appliance, call string, request any) (answer pruning) {
	transport := logsource.SocketTransport(a.Path("admin.sock"))
	defer transport.CloseIdleConnections()
	reply, err := (&http.Client{Transport: transport}).Post("http://cutcard/v1/"+call, "", bytes.NewReader(must.Get(json.Marshal(request))))
	must.Do(err)
	defer reply.Body.Close()
	if text := must.Get(io.ReadAll(reply.Body)); json.Unmarshal(text, &answer) != nil {
		panic(string(text))
	}
	return answer
}

// folderSize also takes a file.
func folderSize(path string) (total float64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil { // a running program may just have removed it
				total += float64(info.Size())
			}
		}
		return nil
	})
	return total
}
