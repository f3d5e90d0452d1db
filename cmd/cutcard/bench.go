package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/bench"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type benchCommand struct {
	trust     string
	load      bench.Load
	yes, json bool
}

func init() {
	var b benchCommand
	cmd := &cobra.Command{
		Use:   "bench --trust FILE SOCKET",
		Short: "Measure how many hands an appliance deals, and how soon",
		Long: `Measure how many hands an appliance deals, and how soon.

It plays whole hands of hold'em with six seeded seats, at the tables bench-0,
bench-1, …, and verifies a sample. They stay in the log for good, so it asks
first on anything but a development appliance. Run it as a client that may play
those tables.

With --face-down the tables are bench-down-0, bench-down-1, …, and a hand has
seven steps: the commit, the deal to six keys, three streets, a showdown of two
seats and the close.`,
		Args: cobra.ExactArgs(1),
		RunE: b.run,
	}
	cli.RequiredString(cmd, &b.trust, "trust", "the trust `FILE` that pins the log's key")
	flags := cmd.Flags()
	flags.IntVar(&b.load.Tables, "tables", 4096, "play at `N` tables")
	flags.IntVar(&b.load.PerCall, "per-call", 128, "put `N` tables in each request; with 0, each step is a request")
	flags.Float64Var(&b.load.Rate, "rate", 0,
		"play a steady `N` hands a second, and time each call from when it was due")
	flags.DurationVar(&b.load.Duration, "duration", 10*time.Second, "play for this `TIME`")
	flags.Int64Var(&b.load.Hands, "hands", 0, "play `N` hands, rounded up to the same number at each table")
	flags.StringVar(&b.load.Prefix, "prefix", "", "begin each table's name with `TEXT`")
	flags.BoolVar(&b.load.FaceDown, "face-down", false, "play face-down hands")
	flags.BoolVar(&b.yes, "yes", false, "do not ask")
	flags.BoolVar(&b.json, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("duration", "hands")
	root.AddCommand(cmd)
}

func (b *benchCommand) run(cmd *cobra.Command, args []string) error {
	if err := b.load.Check(); err != nil {
		return err
	}
	trust, err := textfile.Trust(b.trust)
	if err != nil {
		return err
	}
	origin, err := bench.Origin(args[0], trust)
	if err != nil {
		return err
	}
	cmd.PrintErrf("The hands that this plays stay in the log of %s for good, and take disk space there.\n", origin)
	if !b.yes && !strings.HasPrefix(origin, proof.DevelopmentPrefix) {
		cmd.PrintErr("It is not a development appliance, and its players will feel the load. Type yes to go on: ")
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		if !strings.EqualFold(strings.TrimSpace(answer), "yes") {
			return errors.New("nothing was played; answer yes, or give --yes")
		}
	}
	result, err := bench.Run(cli.UntilSignal(cmd.Context()), args[0], trust, b.load)
	if err != nil {
		return fmt.Errorf("the run failed, and the next one closes any hands that it left open: %w", err)
	}
	return cli.Report(cmd, b.json, result)
}
