package guide

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// tracked lists the repository's files that match any of git's patterns.
func tracked(t *testing.T, patterns ...string) []string {
	t.Helper()
	args := append([]string{"-C", repository(), "ls-files", "--cached", "--others", "--exclude-standard"}, patterns...)
	names := strings.Fields(string(must.Get(exec.Command("git", args...).Output())))
	if len(names) == 0 {
		t.Fatal("nothing matches ", patterns)
	}
	return names
}

func joined(t *testing.T, patterns ...string) (text string) {
	for _, name := range tracked(t, patterns...) {
		text += read(name)
	}
	return text
}

func isDead(name, anchor string) bool {
	_, err := os.Stat(filepath.Join(repository(), name))
	return err != nil || anchor != "" && !slices.Contains(Anchors(read(name)), anchor)
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsReached(t *testing.T) {
	reached := map[string]bool{"README.md": true, "SECURITY.md": true}
	for _, name := range tracked(t, "*.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`).FindAllStringSubmatch(parse(read(name)).prose, -1) {
			target := name
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(name), link[1])
				reached[target] = true
			}
			if isDead(target, link[2]) {
				t.Errorf("%s: the link %s is dead", name, link[0])
			}
		}
	}
	for _, name := range tracked(t, "*.md") {
		if !reached[name] {
			t.Errorf("no page links to %s", name)
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	mention := regexp.MustCompile(`\b(docs/[\w/-]+\.md)(?:#([\w-]+))?`)
	for _, name := range tracked(t, "*.go", "*.sh", "*.mk", "*.js", "*.ts", "*.md", "deploy/*", "examples/remote/*") {
		for _, page := range mention.FindAllStringSubmatch(read(name), -1) {
			if isDead(page[1], page[2]) {
				t.Errorf("%s names %s, which is not there", name, page[0])
			}
		}
	}
}

// The virtual machines are too slow for CI, so this also keeps them and their pages in step.
func TestSomethingRunsEveryCommandOfTheManual(t *testing.T) {
	quickTests, makefiles := joined(t, "cmd/internal/test/e2e/*_test.go"), joined(t, "Makefile", ".make/*")
	machine, image := joined(t, "deploy/vm/test/*.sh"), joined(t, "cmd/internal/test/image/*_test.go")
	isTargets := func(text string) bool {
		for line := range strings.Lines(text) {
			if words := strings.Fields(line); len(words) < 2 || words[0] != "make" || !strings.Contains(makefiles, "\n"+words[1]+":") {
				return false
			}
		}
		return true
	}

	inMachine := map[string]bool{}
	for _, name := range tracked(t, "*.md") {
		followed := strings.Contains(quickTests, `guide.Follow(t, "`+name+`"`)
		blocks := parse(read(name)).blocks
		for i, b := range blocks {
			run := followed && (b.language == "sh" || b.file != "" || isOutput(blocks, i))
			if b.language == "sh" {
				call := "follow " + filepath.Base(name) + ` "` + b.heading + `"`
				inMachine[call] = true
				run = run || isTargets(b.text) || strings.Contains(machine, call) ||
					name == "docs/operator/image.md" && strings.Contains(image, `("`+b.heading+`"`)
			}
			if !run && !isListing(b) {
				t.Errorf("%s: nothing runs the %s block under %q", name, b.language, b.heading)
			}
		}
	}
	for _, call := range regexp.MustCompile(`(?m)^follow \S+ ".+"$`).FindAllString(machine, -1) {
		if !inMachine[call] {
			t.Errorf("the virtual machine has no commands for: %s", call)
		}
	}
}

// isListing reports whether a block is a format, a diagram or part of a config.
func isListing(b block) bool {
	return b.file == "" && slices.Contains([]string{"", "mermaid", "toml", "ini", "json"}, b.language) &&
		!regexp.MustCompile(`(?m)^(\$|make|cutcardd?) `).MatchString(b.text)
}

func TestPromisedOutputIsMatchedByWholeLinesInOrder(t *testing.T) {
	for printed, want := range map[string]bool{
		"VALID: played\nand\ndone (2)\n": true,
		"INVALID: played\ndone (2)\n":    false,
		"done (2)\nVALID: played\n":      false,
		"VALID: played\ndone (2) not\n":  false,
	} {
		if matches("VALID…\ndone (2)\n", printed) != want {
			t.Errorf("%q: want %v", printed, want)
		}
	}
}

func TestEveryLinkedModuleHasItsLicenceListed(t *testing.T) {
	for cgo, programs := range map[string][]string{"1": {"./cmd/cutcardd"}, "0": {"./cmd/cutcard", "./cmd/cutcard-publish"}} {
		list := exec.Command("go", append([]string{"list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}"}, programs...)...)
		list.Dir, list.Env = repository(), append(os.Environ(), "CGO_ENABLED="+cgo)
		for _, module := range slices.Compact(strings.Fields(string(must.Get(list.Output())))) {
			if !strings.Contains(read("docs/reference/licences.md"), "`"+strings.TrimPrefix(module, "github.com/")+"`") {
				t.Errorf("docs/reference/licences.md lacks %s", module)
			}
		}
	}
}
