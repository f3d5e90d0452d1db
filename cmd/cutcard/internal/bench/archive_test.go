package bench_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const handsAMinute = 5_000_000 / (24 * 60) // in the room that docs/operator/archive.md sizes

// timed runs cutcard with --json, and decodes what it prints.
func timed(b *testing.B, a *rig.Appliance, result any, command string, args ...string) (seconds, megabytes float64) {
	cmd := rig.Command(b, "cutcard", append([]string{command, "--json", "--trust", a.TrustFile}, args...)...)
	began := time.Now()
	out := finish(b, cmd)
	seconds = time.Since(began).Seconds()
	rig.Check(b, json.Unmarshal(out, result))
	return seconds, peakMegabytes(cmd)
}

// auditArchive audits from the first record, and keeps a state if it is given one.
func auditArchive(b *testing.B, a *rig.Appliance, archive string, flags ...string) (seconds float64) {
	var report proof.Report
	seconds, peak := timed(b, a, &report, "audit", append(flags, archive)...)
	fmt.Printf("  auditing %d hands from the archive%s: %.1f s in %.0f MB (goal: under 200, and no more than at a tenth)\n",
		report.Total.Played, map[bool]string{true: " with --state"}[len(flags) > 0], seconds, peak)
	return seconds
}

// readArchive prints what it costs to audit and search a whole archive. It archives what is left, and a thousandth more.
func readArchive(b *testing.B, a *rig.Appliance, archive string) {
	archiver := func() { timed(b, a, new(struct{}), "archive", a.Socket, archive) }
	archiver()
	state := a.Path("audit")
	whole := min(auditArchive(b, a, archive), auditArchive(b, a, archive, "--state", state))
	fmt.Printf("  its state takes %.0f MB\n", folderSize(state)/1e6)
	more := play(b, a, "--hands", fmt.Sprint(*prunedHands/1000), "--tables", fmt.Sprint(max(*prunedHands/10_000, 1))).Hands
	archiver()
	seconds, peak := timed(b, a, new(proof.Report), "audit", "--state", state, archive)
	fmt.Printf("  a further %d hands: %.2f s in %.0f MB, or %.1f%% of the faster audit (goal: under 2%%)\n", more, seconds, peak, 100*seconds/whole)

	// The benchmark deals hundreds of times faster than a room, so its minutes are that much longer to read.
	log := must.Get(logsource.Open(b.Context(), archive))
	proven := logsource.NewProven(log.Read, must.Get(log.Head(a.Trust)))
	middle := proven.Bundles() / 2
	var table string
	var from time.Time
	for n := middle; table == ""; n++ {
		for _, entry := range must.Get(proven.Bundle(n)).Entries {
			if deal, ok := must.Get(proof.ParseAnyRecord(entry)).(*proof.Deal); ok && table == "" {
				table, from = deal.Table, deal.Time
			}
		}
	}
	later := must.Get(proven.Bundle(middle + 3*handsAMinute/proof.TileWidth)).Entries[0]
	for name, to := range map[string]time.Time{
		fmt.Sprintf("a room's minute of %d hands", handsAMinute): must.Get(time.Parse(time.RFC3339, string(logsource.Line(later, "time")))),
		"a minute of this benchmark":                             from.Add(time.Minute),
	} {
		found, seconds := find(b, a, "--table", table, "--from", from.Format(time.RFC3339Nano), "--to", to.Format(time.RFC3339Nano), archive)
		fmt.Printf("  finding a table's %d hands in %s: %.2f s (goal: under 1)\n", found, name, seconds)
	}
}

// find returns the median of five runs.
func find(b *testing.B, a *rig.Appliance, args ...string) (hands int, seconds float64) {
	var found export.Found
	times := make([]float64, 5)
	for i := range times {
		if times[i], _ = timed(b, a, &found, "find", args...); len(found.Hands) == 0 {
			b.Fatal("nothing was found by ", args)
		}
	}
	return len(found.Hands), median(times)
}

// BenchmarkGrowthArchive archives hands whose seeds, keys, refs and contexts all differ, as a room's do. Those of
// `cutcard bench` repeat, and would pack too well.
func BenchmarkGrowthArchive(b *testing.B) {
	for _, room := range []struct {
		name, version string
		hands         int64
		steps         func(ref string) []string
	}{
		{"revealed", "/v1", *prunedHands / 50, revealedSteps},
		{"face-down", "/v2", *prunedHands / 100, faceDownSteps(true)},
		// Envelopes are most of a hand's cost, and make no difference to the index.
		{"keyless face-down", "/v2", *prunedHands / 10, faceDownSteps(false)},
	} {
		b.Run(room.name, func(b *testing.B) {
			a, bucket := rig.Dev(b), rig.NewBucket(b)
			defer discard(b, a)
			hands := playRoom(b, a, room.version, room.hands, pooled, room.steps)
			seconds, peak := timed(b, a, new(struct{}), "archive", a.Socket, bucket.URL)
			fmt.Printf("%.0f %s hands were archived at %.0f a second, in %.0f MB\n", hands, room.name, hands/seconds, peak)
			printSizes(b, bucket, hands)
			if room.version == "/v2" {
				_, seconds := find(b, a, "--ref", "room-7.2", bucket.URL)
				fmt.Printf("  finding one by its ref: %.2f s (goal: under 5)\n", seconds)
			}
		})
	}
}

func printSizes(b *testing.B, bucket *rig.Bucket, hands float64) {
	sizes, objects := map[string]float64{}, 0.0
	for object := range bucket.Client.ListObjectsIter(b.Context(), bucket.Name, minio.ListObjectsOptions{Recursive: true}) {
		rig.Check(b, object.Err)
		top, _, _ := strings.Cut(object.Key, "/")
		sizes[top], objects = sizes[top]+float64(object.Size), objects+1
	}
	fmt.Printf("  a hand takes %.0f bytes of tiles and %.0f of index; a million take %.0f objects\n",
		sizes["tile"]/hands, sizes["index"]/hands, objects/hands*1e6)
}

// A seating says under which name and number a table's hand is played.
type seating func(table, hand int64) (name string, number int64)

func pooled(table, hand int64) (string, int64) { return fmt.Sprint("room-", table), hand }

// playRoom takes each step at 128 tables in one request. A step is the members of an op, less its table and hand.
func playRoom(b *testing.B, a *rig.Appliance, version string, hands int64, seat seating, steps func(ref string) []string) float64 {
	const perCall = 128
	callers := min(max(hands/perCall/64, 1), tables/perCall)
	rounds := (hands + callers*perCall - 1) / (callers * perCall)
	var all errgroup.Group
	for caller := range callers {
		conn := must.Get(bench.Dial(a.Socket))
		all.Go(func() error {
			defer conn.Close()
			for hand := int64(1); hand <= rounds; hand++ {
				var calls [7][]string
				for table := caller * perCall; table < (caller+1)*perCall; table++ {
					name, number := seat(table, hand)
					for i, step := range steps(fmt.Sprintf("room-%d.%d", table, hand)) {
						calls[i] = append(calls[i], fmt.Sprintf(`{"table":"%s","hand":%d,%s}`, name, number, step))
					}
				}
				for _, ops := range calls[:len(steps(""))] {
					reply, err := conn.Call("POST", version+"/batch", []byte(`{"ops":[`+strings.Join(ops, ",")+`]}`))
					if err != nil || bytes.Count(reply, []byte(`"receipt":`)) != perCall {
						return fmt.Errorf("%.300s: %w", reply, err)
					}
				}
				_ = os.Truncate(a.Path("access.log"), 0) // as logrotate would
			}
			return nil
		})
	}
	rig.Check(b, all.Wait())
	return float64(callers * perCall * rounds)
}

func random() (seed shuffle.Seed) {
	rand.Read(seed[:])
	return seed
}

func revealedSteps(string) []string {
	var seats []string
	for range 6 {
		seats = append(seats, fmt.Sprintf(`{"seed":"%s"}`, random()))
	}
	return []string{`"op":"commit"`, `"op":"deal","seats":[` + strings.Join(seats, ",") + `]`, `"op":"reveal"`}
}

func faceDownSteps(keyed bool) func(ref string) []string {
	return func(ref string) []string { return faceDownHand(ref, keyed) }
}

func faceDownHand(ref string, keyed bool) []string {
	var tickets, seeds []string
	for range 6 {
		seed, key := random(), ""
		if keyed {
			key = fmt.Sprintf(`,"key":"%s"`, random())
		}
		tickets = append(tickets, fmt.Sprintf(`{"pledge":"%s"%s}`, facedown.Pledge(seed), key))
		seeds = append(seeds, fmt.Sprintf(`{"seed":"%s"}`, seed))
	}
	draw := func(number int, moves string) string {
		return fmt.Sprintf(`"op":"draw","draw":%d,"moves":[%s],"context":"%s"`, number, moves, random())
	}
	return []string{
		fmt.Sprintf(`"op":"commit","ref":%q,"seats":[%s],"context":"%s"`, ref, strings.Join(tickets, ","), random()),
		`"op":"deal","seats":[` + strings.Join(seeds, ",") + `]`,
		draw(1, `{"move":"up","count":3}`), draw(2, `{"move":"up","count":1}`), draw(3, `{"move":"up","count":1}`),
		draw(4, `{"move":"show","position":2,"count":2},{"move":"show","position":8,"count":2}`),
		fmt.Sprintf(`"op":"close","context":"%s"`, random()),
	}
}
