package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/dev"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/journal"
)

// exitNeedsOperator is EX_CONFIG, after which the shipped unit does not restart.
const exitNeedsOperator cli.Exit = 78

func init() { root.AddCommand(initCommand(), serveCommand(), devCommand()) }

func serveCommand() *cobra.Command {
	var checkpoints []string
	load := func() (*config.Config, error) {
		cfg, err := config.Load(configPath)
		if err == nil {
			cfg.Store.Checkpoints = append(cfg.Store.Checkpoints, checkpoints...)
		}
		return cfg, err
	}
	cmd := configured(&cobra.Command{
		Use:   "serve",
		Short: "Deal hands from an existing log",
		Long: `Deal hands from an existing log. It never creates one. On PostgreSQL it stands
by for as long as another appliance leads.

SIGTERM finishes what was accepted. SIGHUP reloads the clients and the escrow
keys, and reopens the access log. Exits 78 if the token refused the PIN, or the
sandbox cuts it off.`,
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		return journal.Run(cfg.LogFormat == "json", func() error {
			err := appliance.Serve(cli.UntilSignal(cmd.Context()), load)
			if appliance.NeedsOperator(err) {
				slog.Error(err.Error())
				return exitNeedsOperator
			}
			return err
		})
	})
	cmd.Flags().StringArrayVar(&checkpoints, "checkpoint", nil,
		"refuse a store that is behind the signed checkpoint in `FILE`")
	return cmd
}

func devCommand() *cobra.Command {
	var options dev.Options
	cmd := &cobra.Command{
		Use:   "dev --dir DIR [--escrow FILE] [--module LIB] [--metrics ADDR] [--postgres URL] [--attest-every TIME]",
		Short: "Run a development appliance on SoftHSM",
		Long: `Create a development appliance in DIR, or reopen it, and serve in the foreground.

You may play every table on DIR/game.sock. DIR/trust is the trust file, and the
other commands take --config DIR/cutcard.toml.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return dev.Run(cli.UntilSignal(cmd.Context()), options) },
	}
	cli.RequiredString(cmd, &options.Dir, "dir", "the appliance's folder, `DIR`")
	cmd.Flags().StringArrayVar(&options.Escrow, "escrow", nil,
		"for this run, escrow face-down hands to the public key in `FILE`; it may be given twice")
	cmd.Flags().StringVar(&options.Module, "module", "",
		"load the PKCS#11 library `LIB` in place of SoftHSM's, without Landlock")
	cmd.Flags().StringVar(&options.Metrics, "metrics", "",
		"serve /metrics, /healthz and /readyz at `ADDR`, such as 127.0.0.1:9470")
	cmd.Flags().StringVar(&options.Postgres, "postgres", "",
		"keep a new log in the empty PostgreSQL database at `URL`, in place of DIR/data")
	cmd.Flags().DurationVar(&options.AttestEvery, "attest-every", 0, "for this run, log a TPM quote each `TIME`")
	return cmd
}
