// Command cutcard-publish is the public face of a Cutcard appliance. It holds no
// unrevealed seed and has no access to the HSM.
package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/publisher"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/journal"
)

func main() {
	var path string
	withConfig := func(run func(*cobra.Command, *publisher.Config) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, _ []string) error {
			cfg, err := publisher.Load(path)
			if err != nil {
				return err
			}
			return run(cmd, cfg)
		}
	}
	root := &cobra.Command{
		Use:   "cutcard-publish [--config FILE]",
		Short: "Publish a Cutcard appliance's log, hands and verifier page",
		Long: `Follow a Cutcard appliance's log, have it witnessed and anchored on a chain,
and serve it with its hand files and the verifier page.`,
		Args: cobra.NoArgs,
		RunE: withConfig(publish),
	}
	root.PersistentFlags().StringVar(&path, "config", "/etc/cutcard/publish.toml", "the config `FILE`")
	root.AddCommand(&cobra.Command{
		Use:   "account",
		Short: "Print the address of the account that sends anchors",
		Args:  cobra.NoArgs,
		RunE:  withConfig(printAccount),
	})
	cli.Main(root, 1)
}

func publish(cmd *cobra.Command, cfg *publisher.Config) error {
	return journal.Run(cfg.LogFormat == "json", func() error {
		return publisher.Run(cli.UntilSignal(cmd.Context()), cfg, slog.Default())
	})
}

func printAccount(cmd *cobra.Command, cfg *publisher.Config) error {
	if cfg.Chain == nil {
		return errors.New("the config has no [chain] table, so there is no account")
	}
	key, err := cfg.Chain.Key()
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), key.Account)
	}
	return err
}
