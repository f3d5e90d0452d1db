package admin

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// Status is the answer to the status call.
type Status struct {
	Origin  string `json:"origin"`
	Version string `json:"version"`
	seedsvc.Status
	TPMMode      string         `json:"tpm_mode"`
	Escrow       []facedown.Key `json:"escrow"` // that new face-down hands name
	BinarySHA256 string         `json:"binary_sha256"`
	ConfigSHA256 string         `json:"config_sha256"`
	Hardening    sandbox.Report `json:"hardening"`
	Warnings     []string       `json:"warnings"`
}

// Print writes the status for a person.
func (s Status) Print(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer columns.Flush()
	row := func(label, format string, args ...any) {
		text := strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", "; ")
		fmt.Fprintf(columns, "%s\t%s\n", label, cli.Printable(text))
	}
	if s.Ready {
		row("state", "ready")
	} else {
		row("state", "NOT READY: %s", s.NotReady)
	}
	row("log", "%s, %d records", s.Origin, s.Size)
	if s.Pruned > 0 {
		row("pruned", "the first %d records are only in the archive", s.Pruned)
	}
	row("key", "%s", s.VKey)
	if len(s.Escrow) == 0 {
		row("escrow", "none")
	}
	for _, key := range s.Escrow {
		row("escrow", "%s", key)
	}
	row("hsm", "%s", cmp.Or(s.HSMError, "ok"))
	if s.QuoteError != "" {
		row("quotes", "FAILING: %s", s.QuoteError)
	}
	for _, source := range s.Entropy {
		row("entropy "+source.Name, "%s", describeSource(source))
	}
	if s.EntropyHalted != "" {
		row("entropy", "HALTED; mend the source, then run `cutcardd clear entropy`")
	}
	if len(s.OpenHands) == 0 {
		row("open hands", "none")
	} else {
		row("open hands", "the oldest was committed %v ago", duration(s.OldestOpenSeconds))
	}
	for _, client := range slices.Sorted(maps.Keys(s.OpenHands)) {
		row("  "+client, "%d", s.OpenHands[client])
	}
	room := fmt.Sprintf("%d MiB free", s.FreeBytes>>20)
	if s.Postgres {
		room = "PostgreSQL"
	}
	row("store", "%s", cmp.Or(s.StoreError, fmt.Sprintf("%s, %d steps queued", room, s.QueuedSteps)))
	switch {
	case s.ClockLeapSeconds > 0:
		row("clock", "LEAPT %v ahead; fix it, or confirm it with `cutcardd clear clock`", duration(s.ClockLeapSeconds))
	case s.ClockBehindSeconds > 0:
		row("clock", "BEHIND the log by %v; records keep the log's time", duration(s.ClockBehindSeconds))
	default:
		row("clock", "ok")
	}
	for _, measure := range s.Hardening {
		row(measure.Name, "%s: %s", map[bool]string{true: "on", false: "OFF"}[measure.InForce], measure.Detail)
	}
	row("version", "%s, sha256 %s", s.Version, s.BinarySHA256)
	row("config", "sha256 %s", s.ConfigSHA256)
	for _, warning := range s.Warnings {
		row("WARNING", "%s", warning)
	}
}

func describeSource(source seedsvc.Source) string {
	if source.State == "off" {
		return "off"
	}
	text := fmt.Sprintf("%s, last good draw %v ago, %d failures",
		source.State, duration(source.AgeSeconds), source.Failures)
	if source.Cause != "" {
		text += ": " + source.Cause
	}
	return text
}

func duration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Second)
}

// Hands is the answer to the hands call.
type Hands []seedsvc.OpenHand

// Print writes the open hands for a person.
func (hands Hands) Print(w io.Writer) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer columns.Flush()
	fmt.Fprintln(columns, "table\thand\tstate\tclient\tcommitted\tidle for\tface down")
	for _, h := range hands {
		faceDown := "no"
		if h.FaceDown {
			faceDown = fmt.Sprint("yes, draws: ", h.Draws)
		}
		fmt.Fprintf(columns, "%s\t%d\t%s\t%s\t%s\t%v\t%s\n", h.Table, h.Hand, h.State, h.Client,
			h.Committed.Format(time.RFC3339), time.Since(h.LastStep).Round(time.Second), faceDown)
	}
}
