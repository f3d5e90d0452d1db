package main

import (
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/cli"
)

type exportCommand struct {
	trust, table, from, to, dir string
	keys                        []string
}

func init() {
	var e exportCommand
	cmd := &cobra.Command{
		Use:   "export --trust FILE --table NAME [--from TIME] [--to TIME] [--dir DIR] [--escrow-key FILE] LOG",
		Short: "Export a table's closed hands as CSV or as hand files",
		Long: `Export a table's closed hands as CSV on standard output, or with --dir as hand
files. LOG is a tlog-tiles folder, its URL, s3://BUCKET/PREFIX or the game
socket's path.

TIME is a UTC date such as 2026-12-25, or a time with its zone such as
2026-12-25T17:00:00Z. A hand's time is its deal's, or else its close's.

A face-down hand comes with all its cards if its escrow key is given, and
otherwise with none. A spoiled escrow is reported with exit 1, after the export.

With --from or --to it reads only that span, and proves and checks each hand.
Without them it audits the whole log. Nothing is written unless all is well.
Exits 0 when done, 1 for an invalid log, and 2 for anything else.`,
		Args: cobra.ExactArgs(1),
		RunE: e.run,
	}
	cli.RequiredString(cmd, &e.trust, "trust", "the trust `FILE` that pins the log's key")
	cli.RequiredString(cmd, &e.table, "table", "the table's `NAME`")
	cmd.Flags().StringVar(&e.from, "from", "", "leave out hands before this `TIME`")
	cmd.Flags().StringVar(&e.to, "to", "", "leave out hands at or after this `TIME`")
	cmd.Flags().StringVar(&e.dir, "dir", "", "write hand files into this new or empty `DIR`")
	addEscrowFlag(cmd, &e.keys)
	root.AddCommand(cmd)
}

func (e *exportCommand) run(cmd *cobra.Command, args []string) error {
	selection, err := export.Select(e.table, e.from, e.to)
	if err != nil {
		return err
	}
	log, err := hands.Open(cli.UntilSignal(cmd.Context()), e.trust, args[0], e.keys...)
	if err != nil {
		return err
	}
	var summary export.Summary
	if e.dir == "" {
		summary, err = selection.CSV(log, cmd.OutOrStdout())
	} else {
		summary, err = selection.Files(log, e.dir)
	}
	if err != nil {
		return exitIfInvalid(cmd, err)
	}
	summary.Print(cmd.ErrOrStderr())
	return exitIfSpoiled(log)
}

func exitIfSpoiled(log *hands.Log) error {
	if log.Spoiled.Hands > 0 {
		return cli.Invalid.Because("SPOILED ESCROW. %v Hands that no key opens have no cards.", log.Spoiled)
	}
	return nil
}
