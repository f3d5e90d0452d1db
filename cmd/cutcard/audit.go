package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/progress"
	"github.com/cutcard/cutcard/cmd/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type auditCommand struct {
	trust string
	json  bool
}

func init() {
	var a auditCommand
	cmd := &cobra.Command{
		Use:   "audit --trust FILE [--json] LOG",
		Short: "Check a whole log, and count its hands by table",
		Long: `Check a whole log, and count its hands by table. LOG is a tlog-tiles folder,
its URL, or the game socket's path.

Exits 0 for valid, 1 for invalid, and 2 when it cannot decide or cannot read
the log. Open hands are listed, and do not fail the audit.`,
		Args: cobra.ExactArgs(1),
		RunE: a.run,
	}
	cli.RequiredString(cmd, &a.trust, "trust", "the trust `FILE` that pins the log's key")
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func (a *auditCommand) run(cmd *cobra.Command, args []string) error {
	// Most of the heap is the set of seed hashes, which should not be doubled.
	debug.SetGCPercent(50)
	trust, err := textfile.Trust(a.trust)
	if err != nil {
		return err
	}
	log, err := logsource.Open(cmd.Context(), args[0])
	if err != nil {
		return err
	}
	signed, checkpoint, err := log.Checkpoint()
	if err != nil {
		return err
	}
	bar := progress.Bar("records", max(checkpoint.Size, 1))
	audit := proof.NewAudit(trust)
	audit.OnProgress = func(done, _ int64) { _ = bar.Set64(done) }
	err = audit.Advance(signed, log.InOrder(checkpoint.Size))
	_ = bar.Finish()
	if err != nil {
		return err
	}
	report := audit.Report()
	if err := cli.Report(cmd, a.json, show.NewAudit(report)); err != nil {
		return err
	}
	return show.Exit(report.Verdict)
}
