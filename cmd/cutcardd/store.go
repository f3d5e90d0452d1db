package main

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc"
)

func init() {
	root.AddCommand(backupCommand(), exportCommand(), migrateCommand())
	root.AddCommand(handoverCommand(), joinCommand(), checkpointCommand())
}

func backupCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "backup FOLDER",
		Short: "Copy the store, even while dealing",
		Long: `Copy the store, even while dealing. Unrevealed seeds stay encrypted.

A backup keeps the record; it cannot take the place of a store that has moved on.
Read it with export. It gives up if it would use up the disk's reserve, or keep the
daemon from starting.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		if cfg.Store.Postgres != "" {
			return errors.New("this log is in PostgreSQL: back it up with pg_dump, " +
				"or save its records with `cutcardd export URL FOLDER`")
		}
		if err := admin.Call(cmd.Context(), cfg.Listen.Admin, "sync", admin.Request{}, nil); err != nil {
			cmd.PrintErrln("Unless the daemon stopped cleanly, an export of this backup will lack the last batch:", err)
		}
		err := seedsvc.BackupAbove(cfg.Store.DataDir, args[0], uint64(cfg.Store.ReserveMiB)<<20)
		ended := admin.Request{Folder: cli.Printable(args[0])}
		if err != nil {
			ended.Failure = cli.Printable(err.Error())
		}
		_ = admin.Call(cmd.Context(), cfg.Listen.Admin, "backup", ended, nil) // a daemon that is down logs nothing
		return say(cmd, err, "Copied the store to %s.", args[0])
	})
}

func exportCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "export STORE FOLDER",
		Short: "Write a store or backup out as a tlog-tiles folder",
		Long: `Write a store or backup out as a tlog-tiles folder, for cutcard audit.

STORE is a data folder, a backup or a PostgreSQL URL. This needs no config and no
HSM, and signs nothing.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			exported, err := seedsvc.Export(args[0], args[1])
			if start, _ := fs.Glob(os.DirFS(args[1]), "tile/entries/000*"); err == nil && start == nil {
				return say(cmd, err, "Exported %s up to record %d to %s. The log is pruned: to audit it, "+
					"copy that folder over a copy of the archive.", exported.Origin, exported.Size, args[1])
			}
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
		return say(cmd, err, "%s", signed)
	})
}

func joinCommand() *cobra.Command {
	var path string
	cmd := configured(&cobra.Command{
		Use:   "join --checkpoint FILE",
		Short: "Take over a log on a new box",
		Long: `Take over a log on a new box, to which the data folder was copied after handover.

FILE is what handover printed on the old box. A store from a backup is refused,
since it may be behind, and would sign a second history.

For a standby on PostgreSQL, FILE is what checkpoint printed on the running leader.`,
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

func checkpointCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "checkpoint",
		Short: "Print the running leader's latest checkpoint, for a standby to join with",
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		var signed string
		err := admin.Call(cmd.Context(), cfg.Listen.Admin, "checkpoint", admin.Request{}, &signed)
		return say(cmd, err, "%s", signed)
	})
}

func migrateCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "migrate DATA_DIR",
		Short: "Move a stopped box's log from SQLite to PostgreSQL",
		Long: `Move a stopped box's log from SQLite to PostgreSQL, and check the copy.

First replace store.data_dir in the config with store.postgres, which must name an
empty database. DATA_DIR is the old folder, and is left as it is. Open hands go on.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		moved, err := seedsvc.Migrate(args[0], cfg.Storage())
		return say(cmd, err, "Copied the log of %d records of %s, and checked what it holds against its checkpoint.",
			moved.Size, moved.Origin)
	})
}
