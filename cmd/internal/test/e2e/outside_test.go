package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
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

func fenced(t *testing.T, page, language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?s)\n```"+language+"\n(.*?)```").FindAllStringSubmatch(repoText(t, page), -1) {
		blocks = append(blocks, block[1])
	}
	return blocks
}

func bashIn(t *testing.T, dir, script string) rig.Result {
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir = dir
	return rig.Finish(t, cmd)
}

func TestTheWorkedExample(t *testing.T) {
	t.Parallel()
	printed := strings.Join(fenced(t, "docs/protocol.md", "text"), "")
	if out := bashIn(t, t.TempDir(), strings.Join(fenced(t, "docs/protocol.md", "sh"), "")).Want(t, 0); out != printed {
		t.Errorf("it prints:\n%s", out)
	}
	var cards []any
	for _, card := range regexp.MustCompile(`next card is (..)`).FindAllStringSubmatch(printed, -1) {
		cards = append(cards, card[1])
	}
	rig.Run(t, "cutcard", "shuffle", "--server-seed", regexp.MustCompile(`server=(\w+)`).FindStringSubmatch(repoText(t, "docs/protocol.md"))[1],
		"--origin", "poker.example/log1", "--table", "t-0", "--seat", "lucky 7", "--seat", "").Want(t, 0, fmt.Sprintf("seat 0   %s %s\n  seat 1   %s %s\n", cards...))
}

func TestTheIntegrationGuideFromAnOutsideModule(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	here := strings.NewReplacer("/tmp/cutcard", a.Dir, "bin/cutcard ", rig.Program(t, "cutcard")+" ")
	bashIn(t, a.Dir, here.Replace(fenced(t, "docs/engineer/integration.md", "sh")[0])).Want(t, 0, "VALID")

	module := &box{Appliance: rig.At(t, t.TempDir()), t: t}
	module.write("main.go", here.Replace(fenced(t, "docs/engineer/integration.md", "go")[0]))
	module.write("go.sum", repoText(t, "go.sum"))
	module.write("go.mod", "module game\n\ngo 1.26.0\n\nrequire github.com/cutcard/cutcard v0.0.0\n\nreplace github.com/cutcard/cutcard => "+repoPath("."))
	if out := goIn(t, module.Dir, nil, "run", "-mod=mod", "."); !strings.HasSuffix(out, "]\nvalid\n") {
		t.Errorf("it prints %q", out)
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range append(must.Get(filepath.Glob(repoPath("docs/*/*.md"))), repoPath("README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(string(must.Get(os.ReadFile(page))), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || link[2] != "" && !slices.Contains(headingAnchors(string(must.Get(os.ReadFile(target)))), link[2]) {
				t.Errorf("%s: the link %s is broken", filepath.Base(page), link[0])
			}
		}
	}
}
