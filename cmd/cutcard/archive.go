package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/archive"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

type archiveCommand struct {
	trust, prune, keep, metrics string
	keepRecords, recopyFrom     int64
	json                        bool
}

func init() {
	var a archiveCommand
	cmd := &cobra.Command{
		Use:   "archive --trust FILE [--prune ADMIN-SOCKET --keep AGE] [--json] LOG DEST",
		Short: "Copy a log to a folder or a bucket, and prune the appliance",
		Long: `Copy what is new in a log to DEST, which is a folder or s3://BUCKET/PREFIX. LOG is
the game socket's path, or another archive. The copy includes reveals that a
publisher still holds back, so DEST must not be public.

It goes on where an earlier run stopped, and never overwrites a file with other
bytes. With --prune it then reads the older records back from DEST, checks them,
and has the daemon drop them.

A bucket takes the usual AWS credentials. Give a server other than Amazon's as
s3://BUCKET/PREFIX?endpoint=URL, or in AWS_ENDPOINT_URL.

Exits 0 when done, 1 if the log and the archive prove a fork, and 2 for anything
else.`,
		Args: cobra.ExactArgs(2),
		RunE: a.run,
	}
	cli.RequiredString(cmd, &a.trust, "trust", "the trust `FILE` that pins the log's key")
	cmd.Flags().StringVar(&a.prune, "prune", "", "prune the appliance through its admin `SOCKET`")
	cmd.Flags().StringVar(&a.keep, "keep", "", "with --prune, keep records younger than this `AGE`, such as 30d")
	cmd.Flags().Int64Var(&a.keepRecords, "keep-records", 0, "with --prune, keep at least the last `N` records")
	cmd.Flags().Int64Var(&a.recopyFrom, "recopy-from", 0, "also store whatever DEST has lost, from this `RECORD` on")
	cmd.Flags().StringVar(&a.metrics, "metrics", "", "after success, write Prometheus metrics to this `FILE`")
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func (a *archiveCommand) whatToKeep(cmd *cobra.Command) (archive.Keep, error) {
	given := cmd.Flags().Changed
	if given("prune") != (given("keep") || given("keep-records")) || given("prune") && a.prune == "" {
		return archive.Keep{}, errors.New("--prune ADMIN-SOCKET and --keep go together, as in --keep 30d")
	}
	if a.keepRecords < 0 || a.recopyFrom < 0 {
		return archive.Keep{}, errors.New("a number of records cannot be below zero")
	}
	var age textfile.Duration
	if given("keep") && age.UnmarshalText([]byte(a.keep)) != nil {
		return archive.Keep{}, fmt.Errorf("--keep takes an age above zero, such as 30d or 12h, not %.32q", a.keep)
	}
	return archive.Keep{Age: age.Duration, Records: a.keepRecords}, nil
}

func (a *archiveCommand) run(cmd *cobra.Command, args []string) error {
	keep, err := a.whatToKeep(cmd)
	if err != nil {
		return err
	}
	trust, err := textfile.Trust(a.trust)
	if err != nil {
		return err
	}
	ctx := cli.UntilSignal(cmd.Context())
	log, err := logsource.Open(ctx, args[0])
	if err != nil {
		return err
	}
	store, err := archive.OpenStore(ctx, args[1])
	if err != nil {
		return err
	}
	var recopyFrom *int64
	if cmd.Flags().Changed("recopy-from") {
		recopyFrom = &a.recopyFrom
	}
	var report archive.Report
	bar := show.NewBar("records copied")
	dest := archive.Archive{Store: store, Trust: trust, OnProgress: bar.Tell}
	report.Copied, err = dest.Copy(ctx, log, recopyFrom)
	bar.End()
	if fork, forked := errors.AsType[*logsource.Fork](err); forked {
		return cli.Invalid.Because("%w; keep both checkpoints as evidence:\n%s\n%s", err, fork.Smaller, fork.Larger)
	}
	if err == nil && a.prune != "" {
		bar := show.NewBar("records read back")
		dest.OnProgress, report.Pruning = bar.Tell, &archive.Pruned{}
		*report.Pruning, err = dest.Prune(ctx, a.prune, keep)
		bar.End()
	}
	if err != nil {
		return err
	}
	if err := cli.Report(cmd, a.json, report); err != nil || a.metrics == "" {
		return err
	}
	return report.SaveMetrics(a.metrics)
}
