package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
)

// Real entropy cannot be seeded, and fails the battery one time in a hundred.
// So these tests take either verdict, and refuse only a p-value that chance cannot give.
const beyondChance = 1e-9

func labReport(t *testing.T, text string, code int) (report statsReport) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(text), &report))
	if want, ok := map[string]int{"pass": 0, "fail": 1, "too-small": 2}[report.Verdict]; !ok || code != want {
		t.Fatalf("the verdict %q came with exit code %d", report.Verdict, code)
	}
	return report
}

func TestLabSubmission(t *testing.T) {
	a := rig.Dev(t)
	_, before := a.HTTP("GET", "/log/checkpoint", "")
	dir := a.Path("out")
	result := rig.Run(t, "cutcard", "submission", "--config", a.Config, "--deck", "short", "--decks", "2", "--count", "1000", "--bytes", "1000", dir)
	text, err := os.ReadFile(filepath.Join(dir, "report.json"))
	if err != nil {
		t.Fatalf("%v: %s", err, result.Stderr)
	}
	report := labReport(t, string(text), result.Code)
	if got := report.Samples[0]; got.Shuffles != 1000 || got.Decks != 2 || got.Deck != "short" || report.AdjustedP < beyondChance {
		t.Errorf("%+v", report)
	}

	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	rig.Check(t, err)
	for _, path := range []string{rig.Program(t, "cutcard"), rig.Program(t, "cutcardd"), filepath.Join(dir, "seeds.bin"), filepath.Join(dir, "shuffles.txt")} {
		if sum := rig.Finish(t, exec.Command("sha256sum", path)).Want(t, 0)[:64]; !strings.Contains(string(page), sum) {
			t.Errorf("the page lacks the checksum of %s", path)
		}
	}
	check := exec.Command("sha256sum", "-c", "SHA256SUMS")
	check.Dir = dir
	rig.Finish(t, check).Want(t, 0)
	if _, after := a.HTTP("GET", "/log/checkpoint", ""); after != before || !strings.Contains(string(page), "os ok, tpm ok") {
		t.Errorf("the log went from %q to %q, with the notes %q", before, after, report.Notes)
	}
	rig.Run(t, "cutcard", "submission", "--config", a.Config, dir).Want(t, 2, "is not empty")
}

func TestLabCollectors(t *testing.T) {
	a := rig.Dev(t)
	endless := rig.Finish(t, exec.Command("bash", "-o", "pipefail", "-c", `"$0" collect raw --config "$1" | head -c 1000`, rig.Program(t, "cutcardd"), a.Config))
	if out := endless.Want(t, 0); len(out) != 1000 {
		t.Errorf("got %d bytes", len(out))
	}
	a.Admin("collect", "shuffles", "--decks", "9").Want(t, 1, "must be 1 to 8")

	csv := a.Admin("collect", "shuffles", "--csv", "--count", "500").Want(t, 0)
	if commas := strings.Count(csv, ","); commas != 500*51 {
		t.Errorf("got %d commas", commas)
	}
	stats := func(sample string) rig.Result {
		cmd := rig.Command(t, "cutcard", "stats", "-")
		cmd.Stdin = strings.NewReader(sample)
		return rig.Finish(t, cmd)
	}
	stats(csv).Want(t, 2, "too small")
	stats(csv+csv).Want(t, 1, "duplicates", "FAIL at 99%")

	same := a.Path("same.csv")
	rig.Check(t, os.WriteFile(same, []byte(csv+csv), 0o600))
	rig.Run(t, "cutcard", "stats", "--html", same, same).Want(t, 2, "would overwrite")
	rig.Finish(t, exec.Command("bash", "-c", `"$0" stats --html "$1" - <"$1"`, rig.Program(t, "cutcard"), same)).Want(t, 2, "standard input")
	if kept, err := os.ReadFile(same); err != nil || string(kept) != csv+csv {
		t.Errorf("the sample was changed: %v", err)
	}

	// The software TPM stops with the daemon.
	a.Stop()
	a.Admin("collect", "raw", "--bytes", "32").Want(t, 0, "tpm degraded", "development appliance")
	a.EditConfig(`mode = "optional"`, `mode = "required"`)
	if out := a.Admin("collect", "raw", "--bytes", "32").Want(t, 1, "the tpm entropy source failed"); out != "" {
		t.Errorf("%d bytes came without the TPM", len(out))
	}
}

func TestLabCatchesAHouseThatVoidsAces(t *testing.T) {
	a := rig.Dev(t)
	const tables, rounds = 50, 8
	voided := 0
	for n := range uint64(rounds) {
		var hands []*client.Hand
		var deals, closes []client.Step
		for table := range tables {
			hand := &client.Hand{Table: fmt.Sprint("t", table), Number: n + 1}
			hands, deals = append(hands, hand), append(deals, client.Commit(hand, rig.Holdem), client.Deal(hand, "lucky 7", ""))
		}
		a.Do(deals...)
		for _, hand := range hands {
			step := client.Reveal(hand)
			if strings.Contains(fmt.Sprintf("%v", hand.Seats[1]), "A") {
				step = client.Void(hand, "crash")
				voided++
			}
			closes = append(closes, step)
		}
		a.Do(closes...)
	}
	result := rig.Run(t, "cutcard", "stats", "--json", "--trust", a.TrustFile, a.Socket)
	report := labReport(t, result.Stdout, result.Code)
	if row := report.Log.Voids[0]; report.AdjustedP > beyondChance || row.Place != "seat 1" || row.Trait != "holds an ace" || row.VoidedWith != int64(voided) {
		t.Errorf("%v %+v", report.AdjustedP, row)
	}

	export := []string{"export", "--trust", a.TrustFile, "--table", "t7", a.Socket}
	if csv := rig.Run(t, "cutcard", export...).Want(t, 0, "development"); strings.Count(csv, "\nt7,") != rounds {
		t.Errorf("got %s", csv)
	}
	rig.Run(t, "cutcard", append(export, "--dir", a.Path("hands"))...).Want(t, 0)
	rig.Run(t, "cutcard", "verify", "--trust", a.TrustFile, "--seed", "lucky 7", a.Path("hands/8.json")).Want(t, 0)
	rig.Run(t, "cutcard", append(export, "--from", "25/12/2026")...).Want(t, 2, "is not a time")
}
