package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type statsCommand struct {
	trust, html     string
	checksums, keys []string
	json            bool
}

func init() {
	var s statsCommand
	cmd := &cobra.Command{
		Use:   "stats [--json] [--html PAGE] (FILE | --trust FILE [--escrow-key FILE] LOG)",
		Short: "Test a sample of shuffles, or the revealed hands of a log",
		Long: `Test a sample of shuffles, or the revealed hands of a log.

FILE has one whole shuffle a line, as card names with spaces or commas between
them; - is standard input. LOG is a tlog-tiles folder, its URL, a bucket or the
game socket's path. A log is audited too, and its voided hands are compared with
its played ones. Face-down hands are counted, but tested only with an escrow key.

Exits 0 for a pass at 99% confidence, 1 for a failure or an invalid log, and 2
for input that is unreadable or has fewer than 1,000 shuffles.`,
		Args: cobra.ExactArgs(1),
		RunE: s.run,
	}
	cmd.Flags().StringVar(&s.trust, "trust", "", "test a log, whose key this trust `FILE` pins")
	cmd.Flags().StringVar(&s.html, "html", "", "also write the report to this HTML `PAGE`")
	cmd.Flags().StringArrayVar(&s.checksums, "checksum", nil,
		"also give this `FILE`'s SHA-256 in the report; may be repeated")
	addEscrowFlag(cmd, &s.keys)
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON")
	root.AddCommand(cmd, submissionCommand())
}

func (s *statsCommand) run(cmd *cobra.Command, args []string) error {
	// Most of the heap is what is kept of each shuffle, which should not be doubled.
	debug.SetGCPercent(30)
	self, _ := os.Executable() // Checksums says if it cannot be found
	if err := lab.CheckPage(s.html, slices.Concat(args, s.checksums, s.keys, []string{s.trust, self})...); err != nil {
		return err
	}
	checksums, err := lab.Checksums(s.checksums...)
	if err != nil {
		return err
	}
	report, err := s.test(cmd.Context(), args[0])
	if err != nil {
		return exitIfInvalid(cmd, err)
	}
	report.Checksums = checksums
	if err := cli.Report(cmd, s.json, report); err != nil {
		return err
	}
	if s.html != "" {
		if err := report.SaveHTML(s.html); err != nil {
			return err
		}
	}
	return statsExit[report.Verdict]
}

func (s *statsCommand) test(ctx context.Context, input string) (*lab.Report, error) {
	if s.trust == "" && len(s.keys) > 0 {
		return nil, errors.New("--escrow-key is for a log, which needs --trust too")
	}
	if s.trust == "" {
		return lab.TestFile(input)
	}
	log, err := hands.Open(ctx, s.trust, input, s.keys...)
	if err != nil {
		return nil, err
	}
	return lab.TestLog(log)
}

var statsExit = map[lab.Verdict]error{lab.Pass: nil, lab.Fail: cli.Invalid, lab.TooSmall: cli.Undecided}

// exitIfInvalid tells a log that is proved false from one that cannot be read.
func exitIfInvalid(cmd *cobra.Command, err error) error {
	if audit, ok := errors.AsType[*hands.AuditError](err); ok && audit.Verdict == proof.Invalid {
		cmd.PrintErrf("%s: %s\n", root.Name(), cli.Printable(err.Error()))
		return cli.Invalid
	}
	return err
}

func submissionCommand() *cobra.Command {
	var s lab.Submission
	cmd := &cobra.Command{
		Use:   "submission [--config FILE] DIR",
		Short: "Collect and test samples on the appliance, and write the evidence for a test lab",
		Long: `Collect and test samples on the appliance, and write the evidence for a test lab.

DIR, which must be new or empty, gets seeds.bin, shuffles.txt, report.html,
report.json and SHA256SUMS. No table or log is touched. Exits as 'stats' does.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := s.Make(cli.UntilSignal(cmd.Context()), args[0])
			if err != nil {
				return err
			}
			report.Print(cmd.OutOrStdout())
			fmt.Fprintf(cmd.OutOrStdout(), "The submission is in %s.\n", cli.Printable(args[0]))
			return statsExit[report.Verdict]
		},
	}
	cmd.Flags().StringVar(&s.Config, "config", "", "the appliance's config `FILE` (default: cutcardd's)")
	cmd.Flags().StringVar(&s.Daemon, "cutcardd", "",
		"the daemon's `PROGRAM` (default: beside this one, or on the PATH)")
	cmd.Flags().StringVar(&s.Deck, "deck", string(shuffle.Standard), "standard, spanish or short")
	cmd.Flags().IntVar(&s.Decks, "decks", 1, "decks in the shoe, 1 to 8")
	cmd.Flags().BoolVar(&s.Cut, "cut", false, "collect the cut decks of face-down hands")
	cmd.Flags().Uint64Var(&s.Shuffles, "count", 1_000_000, "shuffles to collect")
	cmd.Flags().Uint64Var(&s.RawBytes, "bytes", 32_000_000, "bytes of seeds to collect")
	return cmd
}
