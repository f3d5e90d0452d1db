// Package guide follows a page of the manual as its reader would. It goes through the page's blocks in order, in one
// shell that stops at the first failure:
//
//   - An sh block is run.
//   - A text block straight after one has lines that it must print, in which … stands for anything.
//   - A block that names a file, as in "go main.go", is saved.
package guide

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A Reader has what a page takes for granted.
type Reader struct {
	Dir     string            // where the shell starts; by default, a clone in which make has been run
	Before  string            // commands that run first, such as a stand-in for systemctl
	ByHand  map[string]string // commands for the steps that a section gives in words, by its heading
	Replace []string          // pairs of old and new text, for the paths and ports of a real machine
}

// The clone is shared with other tests, so make builds nothing here.
const standIns = `make() { for target; do grep -q "^$target:" Makefile .make/*.mk || return; done; }
`

const (
	endOfBlock = "--- end of a block ---"
	patience   = 10 * time.Minute // a guide may compile a program
)

// Follow follows a page, named from the repository's root, with Cutcard's programs on the PATH. It returns all that
// the page's commands printed, and ends whatever they left running.
func Follow(t *testing.T, name string, reader Reader) string {
	t.Helper()
	blocks, clone := parse(read(name)).blocks, builtClone(t)
	printed, err := run(t, clone, reader.Dir, reader.script(t, blocks))
	outputs := strings.Split(printed, endOfBlock)
	if err != nil {
		failed := blocks[min(len(outputs), len(blocks))-1]
		t.Fatalf("%s fails under %q: %v\n%s\n%s", name, failed.heading, err, failed.text, strings.Join(outputs, "\n"))
	}
	for i, b := range blocks {
		if isOutput(blocks, i) && !matches(b.text, outputs[i-1]) {
			t.Errorf("%s says under %q that it prints:\n%s\nIt prints:\n%s", name, b.heading, b.text, outputs[i-1])
		}
	}
	return strings.Join(outputs, "")
}

func isOutput(blocks []block, i int) bool {
	return i > 0 && blocks[i-1].language == "sh" && blocks[i].language == "text" && blocks[i].file == ""
}

func matches(promised, printed string) bool {
	var lines []string
	for line := range strings.Lines(promised) {
		lines = append(lines, "^"+strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), "…", ".*")+"$")
	}
	return regexp.MustCompile("(?m)" + strings.Join(lines, "(?s:.+)")).MatchString(printed)
}

func (r Reader) script(t *testing.T, blocks []block) string {
	script, heading, here := standIns+r.Before+"\n", "", strings.NewReplacer(r.Replace...)
	stepsTaken := 0
	for _, b := range blocks {
		if step, found := r.ByHand[b.heading]; found && b.heading != heading {
			script += step + "\n"
			stepsTaken++
		}
		heading = b.heading
		if b.file != "" {
			script += fmt.Sprintf("cat >%s <<'END OF FILE'\n%sEND OF FILE\n", b.file, here.Replace(b.text))
		} else if b.language == "sh" {
			script += here.Replace(b.text)
		}
		script += fmt.Sprintf("printf %%s '%s'\n", endOfBlock)
	}
	if stepsTaken != len(r.ByHand) {
		t.Fatal("a heading in ByHand has no block on the page")
	}
	return script
}

// builtClone returns a folder that stands for the repository, with the test's own programs in bin.
func builtClone(t *testing.T) string {
	clone := rig.Dir(t)
	for _, entry := range must.Get(os.ReadDir(repository())) {
		if entry.Name() != "bin" {
			rig.Check(t, os.Symlink(filepath.Join(repository(), entry.Name()), filepath.Join(clone, entry.Name())))
		}
	}
	rig.Program(t, "cutcardd")
	rig.Program(t, "cutcard-publish")
	rig.Check(t, os.Symlink(filepath.Dir(rig.Program(t, "cutcard")), filepath.Join(clone, "bin")))
	return clone
}

func run(t *testing.T, clone, dir, script string) (string, error) {
	// A pipe would stay open for as long as a server in the background.
	output := must.Get(os.Create(filepath.Join(t.TempDir(), "output")))
	defer output.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()

	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = cmp.Or(dir, clone), output, output
	cmd.Env = append(cmd.Environ(), "PATH="+clone+"/bin:"+os.Getenv("PATH"), "TMPDIR="+rig.Dir(t),
		"GORACE=halt_on_error=1 atexit_sleep_ms=0")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	rig.Check(t, cmd.Start())
	defer syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) //nolint:errcheck // nothing may be left
	err := cmd.Wait()
	return string(must.Get(os.ReadFile(output.Name()))), err
}
