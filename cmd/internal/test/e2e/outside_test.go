package e2e

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/seedsvc/client"
)

// goIn runs the go command, with the flags of `make build` so as to share its cache.
func goIn(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(os.Environ(), []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false"}, env)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func TestAnotherTileClientProvesTheLog(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	var steps []client.Step
	for n := range uint64(90) { // a full tile and a partial one
		steps = append(steps, stepsOf(&client.Hand{Table: "t", Number: n + 1})...)
	}
	b.Do(steps...)
	last := b.Play("t", 91)
	if out := goIn(t, "testdata/torchwood", nil, "run", ".", b.Socket, b.Trust.Logs()[0]); !strings.HasSuffix(out, last.File.Reveal.Record+"proved 275\n") {
		t.Errorf("it ends with %s", out[len(out)-400:])
	}
}

// The compiler keeps each program out of the others' internal folders. This is what it cannot know.
func TestWhatEachProgramLinks(t *testing.T) {
	t.Parallel()
	const ours = "github.com/cutcard/cutcard/"
	const forTests = `/(rig|testtoken|faulty)$|^testing$|rapid|testify`
	const secretSide = ours + `(seedsvc|hsm)$|seedsvc/internal/(sequencer|state|store|entropy)|pkcs11|sqlite|pgx`
	for program, forbidden := range map[string]string{
		"cmd/cutcardd":        forTests + `|ethereum|/pprof$`,
		"cmd/cutcard":         forTests + "|" + secretSide + `|ethereum`,
		"cmd/cutcard-publish": forTests + "|" + secretSide + "|" + ours + "(tpm|seedsvc)",
		"seedsvc/client":      secretSide,
		"seedsvc/player":      secretSide,
		"seedsvc/attest":      secretSide + "|" + ours + "tpm$",
		"shuffle/proof":       ours + `(seedsvc|hsm|tpm)|^net/http$`,
		"shuffle/evidence":    ours + `(seedsvc|hsm|tpm)|^net/http$|hpke`,
		"shuffle":             `^\w+\.\w+/`,
		"hsm":                 ours + `[^h]`,
		"tpm":                 ours + `[^t]`,
	} {
		for _, linked := range strings.Fields(goIn(t, ".", []string{"CGO_ENABLED=1"}, "list", "-f", `{{join .Deps " "}}`, ours+program)) {
			if regexp.MustCompile(forbidden).MatchString(linked) {
				t.Errorf("%s links %s", program, linked)
			}
		}
	}
}
