package lab

import (
	"fmt"
	"io"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle/stats"
)

const printedVoids = 5

// Print writes the report for a person.
func (r *Report) Print(w io.Writer) {
	var text strings.Builder
	for _, sample := range r.Samples {
		fmt.Fprintf(&text, "%s\n", sample.Title())
		r.printTests(&text, sample.Tests)
	}
	if r.Log != nil {
		total := r.Log.Total
		fmt.Fprintf(&text, "%s: %d hands played, %d voided, %d unused, %d open\n",
			r.Source, total.Played, total.Voided, total.Unused, total.Open)
		r.printTests(&text, r.Log.Tests)
		if len(r.Log.Voids) > 0 {
			fmt.Fprintf(&text, "The least likely of %d comparisons:\n", r.Log.Comparisons())
			for _, row := range r.Log.LeastLikely(printedVoids) {
				fmt.Fprintf(&text, "  %v (p = %.3g)\n", row, row.P)
			}
			text.WriteByte('\n')
		}
	}
	for _, note := range r.Notes {
		fmt.Fprintf(&text, "Note: %s\n", note)
	}
	fmt.Fprintln(w, cli.Printable(text.String()+r.Summary()))
}

func (r *Report) printTests(w io.Writer, results []stats.Result) {
	if len(results) > 0 {
		fmt.Fprintf(w, "  %-46s %12s %6s %10s\n", "test", "statistic", "df", "p")
	}
	for _, result := range results {
		// With no precision, a zero prints as nothing.
		fmt.Fprintf(w, "  %-46s %12s %6.0d %10.3g", result.Name, figure(result), result.DF, result.P)
		if r.Fails(result.P) {
			fmt.Fprint(w, "  FAIL")
		}
		fmt.Fprintf(w, "\n      %s\n", result.Measures)
		if r.Fails(result.P) && result.Worst != "" {
			fmt.Fprintf(w, "      Worst: %s.\n", result.Worst)
		}
	}
	fmt.Fprintln(w)
}

// figure formats a chi-square, or else a count.
func figure(result stats.Result) string {
	if result.DF == 0 {
		return fmt.Sprintf("%.0f", result.Statistic)
	}
	return fmt.Sprintf("%.2f", result.Statistic)
}
