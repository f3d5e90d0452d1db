// Package doctor checks a box before it goes live, and says how to fix what it
// finds. It leaves the log alone, so the daemon may be running.
package doctor

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
	"github.com/cutcard/cutcard/cmd/internal/cli"
)

// A Level says how much a finding matters.
type Level string

// The levels. Only Fail makes a box unfit.
const (
	OK      Level = "ok"
	Skipped Level = "skip"
	Warn    Level = "warn"
	Fail    Level = "fail"
)

// A Finding is one result of a check. A warning or failure has a Fix.
type Finding struct {
	Check  string `json:"check"`
	Level  Level  `json:"level"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitzero"`
}

// A Report holds at least one finding for each check that ran.
type Report struct {
	Passed   bool      `json:"passed"`
	Findings []Finding `json:"findings"`
}

// Examine runs every check. It logs in to the token as the daemon would, so a
// wrong PIN costs one try, once. It ends by confining the process, for good.
func Examine(cfg *config.Config) Report {
	var r Report
	// Root could do what the daemon cannot, and would leave files that it cannot open.
	if r.run("user", func(c *check) { c.user(os.Geteuid(), cmp.Or(cfg.Store.DataDir, cfg.Store.MarkFile)) }) {
		r.run("config", func(c *check) { c.config(cfg) })
		r.run("permissions", func(c *check) { c.permissions(cfg) })
		r.run("escrow", func(c *check) { c.escrow(cfg.Escrow) })
		r.examineCertificates(cfg.Clients)
		reopen := r.examineHSM(cfg, r.examineStore(cfg))
		r.examineTPM(cfg)
		r.run("swap", func(c *check) { c.swap(sandbox.Swap()) })
		var clock unix.Timex // With no modes, Adjtimex only reads.
		_, err := unix.Adjtimex(&clock)
		r.run("clock", func(c *check) { c.clock(clock, err) })
		abi, _ := ll.LandlockGetABIVersion() // not positive on a kernel without Landlock
		r.run("sandbox", func(c *check) { c.sandbox(cfg.Sandbox, abi) })
		r.examineConfined(cfg, reopen)
	}
	r.Passed = count(r.Findings, Fail) == 0
	return r
}

// run adds a check's findings, and reports whether others can build on it.
func (r *Report) run(name string, examine func(*check)) (passed bool) {
	c := check{name: name}
	examine(&c)
	r.Findings = append(r.Findings, c.findings...)
	return count(c.findings, Fail)+count(c.findings, Skipped) == 0
}

func (r *Report) skip(why string, names ...string) {
	for _, name := range names {
		r.Findings = append(r.Findings, Finding{Check: name, Level: Skipped, Detail: why})
	}
}

// Print writes the report for a person.
func (r Report) Print(w io.Writer) {
	oneLine := func(text string) string { return cli.Printable(strings.ReplaceAll(text, "\n", "; ")) }
	for _, f := range r.Findings {
		level := string(f.Level)
		if f.Level == Warn || f.Level == Fail {
			level = strings.ToUpper(level)
		}
		fmt.Fprintf(w, "%-4s  %-11s  %s\n", level, f.Check, oneLine(f.Detail))
		if f.Fix != "" {
			fmt.Fprintf(w, "%17s  %s\n", "fix:", oneLine(f.Fix))
		}
	}
	fmt.Fprintf(w, "\nFailures: %d. Warnings: %d. Not checked: %d.\n",
		count(r.Findings, Fail), count(r.Findings, Warn), count(r.Findings, Skipped))
}

func count(findings []Finding, level Level) int {
	return len(slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Level != level }))
}

// A check gathers the findings on one subject.
type check struct {
	name     string
	findings []Finding
}

func (c *check) add(level Level, detail, fix string) {
	c.findings = append(c.findings, Finding{c.name, level, detail, fix})
}

func (c *check) warn(detail, fix string) { c.add(Warn, detail, fix) }
func (c *check) fail(detail, fix string) { c.add(Fail, detail, fix) }

// otherwise says what is well, if nothing else was found.
func (c *check) otherwise(format string, args ...any) {
	if len(c.findings) == 0 {
		c.add(OK, fmt.Sprintf(format, args...), "")
	}
}
