// Command cutcardd is the Cutcard appliance: the daemon, and its administration.
package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/cli"
)

var root = &cobra.Command{
	Use:   "cutcardd",
	Short: "Run and administer a Cutcard appliance",
}

var configPath string

func main() { cli.Main(root, 1) }

// An action is what a command does with its config.
type action func(cmd *cobra.Command, cfg *config.Config, args []string) error

// configured adds --config to a command, and runs it with that config loaded.
func configured(cmd *cobra.Command, run action) *cobra.Command {
	cmd.Flags().StringVarP(&configPath, "config", "c", config.DefaultPath, "the config `FILE`")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(configPath)
		if err != nil {
			return err
		}
		return run(cmd, cfg, args)
	}
	return cmd
}
