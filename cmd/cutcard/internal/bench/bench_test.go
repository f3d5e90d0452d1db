package bench_test

import (
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func TestMain(m *testing.M) { rig.Main(m) }

func run(t testing.TB, a *rig.Appliance, flags ...string) rig.Result {
	return rig.Run(t, "cutcard", append([]string{"bench", "--trust", a.TrustFile, a.Socket}, flags...)...)
}

func play(t testing.TB, a *rig.Appliance, flags ...string) (result bench.Result) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(run(t, a, append(flags, "--json")...).Want(t, 0, "stay in the log")), &result))
	return result
}

func TestItPlaysWhatItReports(t *testing.T) {
	a := rig.Dev(t)
	a.Do(client.Commit(&client.Hand{Table: "bench-1", Number: 1}, rig.Holdem)) // as a killed run leaves it
	played := int64(0)
	for flags, want := range map[string][2]int{
		"--tables 5 --per-call 2 --hands 18":           {20, 12},
		"--tables 3 --per-call 0 --hands 6":            {6, 18},
		"--tables 2 --per-call 1 --hands 2 --rate 500": {2, 2},
		"--tables 4 --rate 80 --duration 100ms":        {8, 2},
	} {
		got := play(t, a, strings.Fields(flags)...)
		if played += got.Hands; int(got.Hands) != want[0] || got.Calls != want[1] || got.Verified < 2 || got.Verified > want[0] ||
			strings.Contains(flags, "--rate 80") && got.HandsPerSecond > 80 {
			t.Errorf("%s: %+v", flags, got)
		}
	}
	played += play(t, a, "--tables", "2", "--duration", "20ms").Hands
	if total := a.Audit(a.Socket).Total; total != (proof.Counts{Played: played, Unused: 1}) {
		t.Errorf("it reported %d hands, and the log has %+v", played, total)
	}

	a.Admin("pause").Want(t, 0)
	run(t, a, "--tables", "2").Want(t, 2, "has paused the appliance")
	for flags, cause := range map[string]string{
		"--tables 0": "--tables must", "--per-call 342": "1,024 steps", "--tables 5000 --per-call 1": "connections", "--rate NaN": "--rate must",
		"--rate 10": "fewer --tables", "--duration 0s": "above zero", "--prefix /": "must be 1 to 64", "--hands 1 --duration 1s": "none of the others",
	} {
		run(t, a, strings.Fields(flags)...).Want(t, 2, cause)
	}
}

func TestItPlaysFaceDownToo(t *testing.T) {
	a := rig.Dev(t)
	a.DoFaceDown(rig.NewFaceDown("bench-down-1", 1, 2).Steps()[:3]...) // as a killed run leaves it
	for flags, want := range map[string][3]int{
		"--face-down --tables 5 --per-call 2 --hands 15": {15, 63, 5},
		"--face-down --tables 2 --per-call 0 --hands 2":  {2, 14, 2},
	} {
		if got := play(t, a, strings.Fields(flags)...); [3]int{int(got.Hands), got.Calls, got.Verified} != want {
			t.Errorf("%s: %+v", flags, got)
		}
	}
	if total := a.Audit(a.Socket).Total; total != (proof.Counts{Played: 17, Voided: 1}) {
		t.Errorf("the log has %+v", total)
	}
}

func TestSpread(t *testing.T) {
	var times []time.Duration
	for ms := range time.Duration(200) {
		times = append(times, (200-ms)*time.Millisecond)
	}
	if got := bench.SpreadOf(times); got != (bench.Spread{P50: 100, P90: 180, P99: 198, Max: 200}) {
		t.Errorf("%+v", got)
	}
}
