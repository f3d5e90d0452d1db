package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/doctor"
	"github.com/cutcard/cutcard/cmd/internal/cli"
)

func init() {
	var asJSON bool
	cmd := configured(&cobra.Command{
		Use:   "doctor",
		Short: "Check this box before it goes live",
		Long: `Check this box before it goes live, and say how to fix each finding.
Run it as the daemon's user. It only reads the log.

Before init it tries the token with keys of its own, which it then destroys.
It logs in to the token as the daemon does, so a wrong PIN is tried once.
Exits 1 if a check fails; warnings do not count.`,
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		report := doctor.Examine(cfg)
		if err := cli.Report(cmd, asJSON, report); err != nil || report.Passed {
			return err
		}
		return cli.Invalid
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	root.AddCommand(cmd)
}
