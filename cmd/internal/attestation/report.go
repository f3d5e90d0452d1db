package attestation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// An Inquiry is what a security team brings to a piece of evidence.
type Inquiry struct {
	Enrolment string // a path
	Nonce     string // hex
}

type policyChoice = func(*attest.Evidence) (*attest.Policy, error)

// Judge verifies the evidence file at path against the policy that choose gives.
func (q Inquiry) Judge(path string, choose policyChoice) (*attest.Policy, *attest.Report, error) {
	nonce, err := ParseNonce(q.Nonce)
	if err != nil {
		return nil, nil, err
	}
	enrolment, err := ReadEnrolment(q.Enrolment)
	if err != nil {
		return nil, nil, err
	}
	evidence, err := Read[attest.Evidence](path)
	if err != nil {
		return nil, nil, err
	}
	policy, err := choose(evidence)
	if err != nil {
		return nil, nil, err
	}
	report, err := attest.Verify(evidence, enrolment, policy, nonce)
	return policy, report, err
}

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
	if strings.HasPrefix(report.Statement.LogKey, proof.DevelopmentPrefix) {
		text.WriteString("\nThis is a development appliance: its HSM and TPM are software.\n")
	}
	if report.Passed {
		text.WriteString("\nWhat this is worth\n")
		for _, line := range Appraisal(report.Worth, report.Statement.Token) {
			fmt.Fprintln(&text, " ", line)
		}
		fmt.Fprintf(&text, "\nPASSED%s\n", Caveat(report.Worth))
	} else {
		fmt.Fprintf(&text, "\nREFUSED: %s\n", strings.Join(failed, ", "))
	}
	return cli.Printable(text.String())
}

// Appraisal says, a line at a time, what a pass is worth.
func Appraisal(worth attest.Worth, token attest.Token) []string {
	lines := []string{"No image was measured, so root on the box could have made up what the daemon says of itself."}
	if worth.Image != "" {
		lines[0] = fmt.Sprintf("The TPM measured the image %q, which vouches for what its daemon says.", worth.Image)
	}
	lines = append(lines, "Secure Boot is "+worth.SecureBoot+".")
	if len(token.Library) > 0 {
		lines = append(lines, fmt.Sprintf(
			"The token is %.32q %.32q, serial %.32q, firmware %.16q; its library is %.32x.",
			token.Manufacturer, token.Model, token.Serial, token.Firmware, []byte(token.Library)))
	}
	for _, warning := range worth.Warnings {
		lines = append(lines, "WARNING: "+warning+".")
	}
	return lines
}

// Caveat follows the word for a pass, so that it never stands bare. It speaks of the weakest of the boots.
func Caveat(boots ...attest.Worth) string {
	caveat := " as a measured image"
	if slices.ContainsFunc(boots, func(w attest.Worth) bool { return w.Image == "" }) {
		caveat = " as a claim only"
	}
	if slices.ContainsFunc(boots, func(w attest.Worth) bool { return len(w.Warnings) > 0 }) {
		caveat += ", with warnings"
	}
	return caveat
}
