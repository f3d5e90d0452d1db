package attestation

import (
	"fmt"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc/attest"
)

var headings = map[attest.Basis]string{
	attest.Signed:   "Signed by the TPM and the HSM",
	attest.Measured: "Measured by the TPM",
	attest.Claimed:  "Said by the daemon of itself (not measured)",
}

// Describe lays a report out for a terminal.
func Describe(report *attest.Report) string {
	var text strings.Builder
	var basis attest.Basis
	var failed []string
	for _, check := range report.Checks {
		if check.Basis != basis {
			basis = check.Basis
			fmt.Fprintln(&text, headings[basis])
		}
		verdict := "ok"
		if !check.Passed {
			verdict, failed = "FAILED", append(failed, check.Name)
		}
		// The box's text must not be able to start a line of its own.
		fmt.Fprintf(&text, "  %-6s  %-14s  %s\n", verdict, check.Name, strings.ReplaceAll(check.Detail, "\n", " "))
	}
	if strings.HasPrefix(report.Statement.LogKey, "dev.cutcard.invalid/") {
		text.WriteString("\nThis is a development appliance: its HSM and TPM are software.\n")
	}
	if report.Passed {
		text.WriteString("\nPASSED\n")
	} else {
		fmt.Fprintf(&text, "\nREFUSED: %s\n", strings.Join(failed, ", "))
	}
	return cli.Printable(text.String())
}
