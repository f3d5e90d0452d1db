package e2e

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

var cutDecks = flag.Int("lab.decks", 2000, "how many decks each of the TestCutDecks tests samples")

// statsOf pipes a sample through `cutcard stats`, for as long as that takes.
func statsOf(t *testing.T, write func(io.Writer) error) statsReport {
	t.Helper()
	var out, errs strings.Builder
	stats := rig.Command(t, "cutcard", "stats", "--json", "-")
	stats.Stdout, stats.Stderr = &out, &errs
	sample, err := stats.StdinPipe()
	rig.Check(t, err)
	rig.Check(t, stats.Start())
	err = write(sample)
	sample.Close()
	if exit := stats.Wait(); err != nil || errs.Len() > 0 {
		t.Fatalf("%v, %v: %s", err, exit, &errs)
	}
	report := labReport(t, out.String(), stats.ProcessState.ExitCode())
	t.Logf("%d decks: %s, p = %.3g; stats took %v of CPU time",
		report.Samples[0].Shuffles, report.Verdict, report.AdjustedP, stats.ProcessState.UserTime()+stats.ProcessState.SystemTime())
	return report
}

func TestCutDecksFromTheCollector(t *testing.T) {
	a := rig.Dev(t)
	report := statsOf(t, func(w io.Writer) error {
		collector := rig.Command(t, "cutcardd", "collect", "shuffles", "--cut", "--count", fmt.Sprint(*cutDecks), "--config", a.Config)
		collector.Stdout = w
		return collector.Run()
	})
	if report.Samples[0].Shuffles != *cutDecks || report.AdjustedP < beyondChance {
		t.Errorf("%+v", report)
	}
}

// The house locks every deck in order, so that slot s holds piece s. It also holds five of the six
// seats, whose seeds never change, and the commit's id adds nothing.
func TestCutDecksOfAHouseThatNeverShuffles(t *testing.T) {
	game := facedown.Game{Deck: shuffle.Standard, Count: 1, Layout: facedown.Flop, Hole: 2}
	sample := func(decks int, lastSeat io.Reader) statsReport {
		return statsOf(t, func(w io.Writer) error {
			var fixed, last shuffle.Seed
			out := bufio.NewWriter(w)
			for range decks {
				if _, err := io.ReadFull(lastSeat, last[:]); err != nil {
					return err
				}
				for _, slot := range facedown.NewCut(game, shuffle.Hash{}, []*shuffle.Seed{&fixed, &fixed, &fixed, &fixed, &fixed, &last}) {
					_, _ = out.WriteString(game.Name(slot) + " ") // Flush has the error
				}
				_ = out.WriteByte('\n')
			}
			return out.Flush()
		})
	}
	if report := sample(*cutDecks, rand.NewChaCha8([32]byte{1})); report.Verdict != "pass" || report.Samples[0].Shuffles != *cutDecks {
		t.Errorf("with one honest seat: %+v", report)
	}
	if report := sample(1000, strings.NewReader(strings.Repeat("0", 1000*32))); report.Verdict != "fail" {
		t.Errorf("with none: %+v", report)
	}
}
