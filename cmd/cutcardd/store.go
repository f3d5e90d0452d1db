package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/internal/admin"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc"
)

func init() { root.AddCommand(backupCommand(), exportCommand(), handoverCommand(), joinCommand()) }

func backupCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the store, even while dealing",
		Long: `Copy the store, even while dealing. Unrevealed seeds stay encrypted.

A backup keeps the record; it cannot take the place of a store that has moved on.
Read it with export.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		if err := admin.Call(cmd.Context(), cfg.Listen.Admin, "sync", admin.Request{}, nil); err != nil {
			cmd.PrintErrf("Unless the daemon stopped cleanly, an export of this backup will lack the last batch: %v\n", err)
		}
		return say(cmd, seedsvc.Backup(cfg.Store.DataDir, args[0]), "Copied the store to %s.", args[0])
	})
}

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export STORE FOLDER",
		Short: "Write a store or backup out as a tlog-tiles folder",
		Long: `Write a store or backup out as a tlog-tiles folder, for cutcard audit.

STORE is a data folder or a backup. This needs no config and no HSM, and signs nothing.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			exported, err := seedsvc.Export(args[0], args[1])
			return say(cmd, err, "Exported %d records of %s to %s.", exported.Size, exported.Origin, args[1])
		},
	}
}

func handoverCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "handover",
		Short: "Print a stopped box's last checkpoint, and bar it from starting again",
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		signed, err := seedsvc.HandOver(cfg.Storage())
		if err == nil {
			_, err = fmt.Fprint(cmd.OutOrStdout(), signed)
		}
		return err
	})
}

func joinCommand() *cobra.Command {
	var path string
	cmd := configured(&cobra.Command{
		Use:   "join --checkpoint FILE",
		Short: "Take over a log on a new box",
		Long: `Take over a log on a new box, to which the store has been copied.

FILE must be what handover printed on the old box. A checkpoint from a backup or
from the publisher may be behind, and would let a second history be signed.`,
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		signed, err := textfile.Checkpoint(path)
		if err == nil {
			err = seedsvc.Join(cfg.Storage(), signed)
		}
		return say(cmd, err, "This box may now serve %s.", cfg.Origin)
	})
	cli.RequiredString(cmd, &path, "checkpoint", "the old box's last checkpoint, in `FILE`")
	return cmd
}
