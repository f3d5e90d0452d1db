// Package bench plays whole hands on a game socket, and times them.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	stepsPerHand = 3
	maxPerCall   = 1024 / stepsPerHand
	maxTables    = 8192 // whose steps one client may have under way
	maxCallers   = 4096
)

// A Load says what to play. Every hand is hold'em with six seeded seats.
type Load struct {
	Prefix   string // before each table's name, bench-N
	FaceDown bool
	Tables   int
	PerCall  int     // tables that share a request; 0 gives each step a request of its own
	Rate     float64 // hands a second; 0 for as many as the appliance takes

	// It ends after so many hands, or if that is 0, after so long.
	Hands    int64
	Duration time.Duration
}

// Check reports whether the load can be played.
func (l Load) Check() error {
	switch {
	case l.Tables < 1 || l.Tables > maxTables:
		return fmt.Errorf("--tables must be 1 to %d", maxTables)
	case l.PerCall < 0 || l.PerCall > maxPerCall:
		return fmt.Errorf("--per-call must be 0 to %d, as a batch holds 1,024 steps", maxPerCall)
	case l.Tables > maxCallers*max(l.PerCall, 1):
		return fmt.Errorf("that takes more than %d connections; raise --per-call", maxCallers)
	case l.Rate != 0 && !(l.Rate >= 1 && l.Rate <= 1e7):
		return errors.New("--rate must be 1 to 10,000,000, or 0 for no limit")
	case l.Hands < 0 || l.Duration <= 0:
		return errors.New("--hands and --duration must be above zero")
	case l.Rate > 0 && l.Hands == 0 && float64(l.Tables) > l.Rate*l.Duration.Seconds():
		return fmt.Errorf("at that rate a hand at each of %d tables takes longer than --duration; give fewer --tables",
			l.Tables)
	}
	return proof.CheckTable(l.tableName(l.Tables - 1))
}

// tableName keeps the two kinds of hand apart, as a table has one kind for life.
func (l Load) tableName(i int) string {
	if l.FaceDown {
		return fmt.Sprintf("%sbench-down-%d", l.Prefix, i)
	}
	return fmt.Sprintf("%sbench-%d", l.Prefix, i)
}

// A Result is what a run measured.
type Result struct {
	Hands          int64   `json:"hands"`
	Calls          int     `json:"calls"`
	Seconds        float64 `json:"seconds"`
	HandsPerSecond float64 `json:"hands_per_second"`
	CallsPerSecond float64 `json:"calls_per_second"`
	Latency        Spread  `json:"latency_ms"` // of a call; at a set rate, from when it was due
	Verified       int     `json:"verified"`   // hands in the sample
}

// A Spread describes some times, in milliseconds.
type Spread struct {
	P50 float64 `json:"p50"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`
}

// SpreadOf sorts times, of which there is at least one.
func SpreadOf(times []time.Duration) Spread {
	slices.Sort(times)
	at := func(percent int) float64 { return times[(len(times)*percent+99)/100-1].Seconds() * 1000 }
	return Spread{at(50), at(90), at(99), at(100)}
}

// Print writes the result for a person.
func (r Result) Print(w io.Writer) {
	fmt.Fprintf(w, "Played %d hands in %.1f s, and verified %d of them.\n", r.Hands, r.Seconds, r.Verified)
	fmt.Fprintf(w, "  throughput  %.0f hands/s in %.1f calls/s\n", r.HandsPerSecond, r.CallsPerSecond)
	fmt.Fprintf(w, "  latency     p50 %.2f ms, p90 %.2f ms, p99 %.2f ms, max %.2f ms\n",
		r.Latency.P50, r.Latency.P90, r.Latency.P99, r.Latency.Max)
}

// Run plays the load. When ctx ends it finishes the hands in play, and reports.
func Run(ctx context.Context, socket string, trust *proof.Trust, load Load) (Result, error) {
	checked := client.New(socket, trust)
	defer checked.Close()
	tables := make([]table, load.Tables)
	var err error
	for i := range tables {
		if tables[i], err = resume(ctx, checked, load.tableName(i), load.FaceDown); err != nil {
			return Result{}, err
		}
	}
	var callers []*caller
	for some := range slices.Chunk(tables, max(load.PerCall, 1)) {
		conn, err := Dial(socket)
		if err != nil {
			return Result{}, err
		}
		defer conn.Close()
		callers = append(callers, &caller{conn: conn, tables: some})
	}

	group, playing := errgroup.WithContext(ctx)
	pace := &pace{Load: load, began: time.Now(), interrupt: playing}
	for i, c := range callers {
		c.pace, c.place = pace, i*max(load.PerCall, 1)
		group.Go(c.play)
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	r := Result{Seconds: time.Since(pace.began).Seconds()}
	var times []time.Duration
	for _, c := range callers {
		times, r.Hands = append(times, c.times...), r.Hands+int64(c.rounds*len(c.tables))
	}
	if load.Rate > 0 && ctx.Err() == nil { // the last calls stand for their share of the time too
		r.Seconds = max(r.Seconds, float64(r.Hands)/load.Rate)
	}
	r.Calls, r.Latency = len(times), SpreadOf(times)
	r.HandsPerSecond, r.CallsPerSecond = float64(r.Hands)/r.Seconds, float64(r.Calls)/r.Seconds
	if ctx = context.WithoutCancel(ctx); load.FaceDown {
		r.Verified, err = verifyFaceDownSample(ctx, checked, trust, callers)
	} else {
		r.Verified, err = verifySample(ctx, checked, callers)
	}
	return r, err
}

// Origin names the log behind a socket, by a checkpoint that trust accepts.
func Origin(socket string, trust *proof.Trust) (string, error) {
	conn, err := Dial(socket)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	signed, err := conn.Call("GET", "/log/checkpoint", nil)
	if err != nil {
		return "", err
	}
	checkpoint, _, err := trust.OpenCheckpoint(string(signed))
	return checkpoint.Origin, err
}
