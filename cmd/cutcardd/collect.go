package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/collect"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func init() {
	cmd := &cobra.Command{
		Use:   "collect",
		Short: "Stream samples for a test lab, touching no table and no log",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New("say 'collect raw' or 'collect shuffles'") },
	}
	cmd.AddCommand(collectRawCommand(), collectShufflesCommand())
	root.AddCommand(cmd)
}

func collectRawCommand() *cobra.Command {
	var size uint64
	cmd := configured(&cobra.Command{
		Use:   "raw [--bytes N]",
		Short: "Write server seeds as raw bytes, as for dieharder -g 200",
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		if term.IsTerminal(int(os.Stdout.Fd())) {
			return errors.New("raw bytes would garble the terminal; send them to a file or a pipe")
		}
		return sample(cmd, cfg, func(w io.Writer, draw collect.Source) error { return collect.Raw(w, draw, size) })
	})
	cmd.Flags().Uint64Var(&size, "bytes", collect.Endless, "stop after `N` bytes; 0 is never")
	return cmd
}

func collectShufflesCommand() *cobra.Command {
	var (
		game     = shuffle.Game{Layout: shuffle.Shoe}
		count    uint64
		csv, cut bool
	)
	cmd := configured(&cobra.Command{
		Use:   "shuffles [--count N] [--deck NAME] [--decks N] [--cut] [--csv]",
		Short: "Write shuffles in dealing order, one a line, as for cutcard stats",
	}, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		if err := game.Check(); err != nil {
			return err
		}
		separator := byte(' ')
		if csv {
			separator = ','
		}
		write := collect.Shuffles
		if cut {
			write = collect.CutDecks
		}
		return sample(cmd, cfg, func(w io.Writer, draw collect.Source) error {
			return write(w, draw, game, count, separator)
		})
	})
	cmd.Flags().Uint64Var(&count, "count", collect.Endless, "stop after `N` shuffles; 0 is never")
	cmd.Flags().StringVar((*string)(&game.Deck), "deck", string(shuffle.Standard), "standard, spanish or short")
	cmd.Flags().IntVar(&game.Decks, "decks", 1, "decks in the shoe, 1 to 8")
	cmd.Flags().BoolVar(&cut, "cut", false, "shuffle and cut each deck as for a face-down hand")
	cmd.Flags().BoolVar(&csv, "csv", false, "put commas between the cards")
	return cmd
}

// sample says which sources a sample came from, since an optional TPM may drop
// out without stopping it. A reader that has had enough is no error.
func sample(cmd *cobra.Command, cfg *config.Config, write func(io.Writer, collect.Source) error) error {
	signal.Ignore(syscall.SIGPIPE)
	sampler := appliance.OpenSampler(cfg)
	defer sampler.Close()

	before := sourceStates(sampler.Sources())
	cmd.PrintErrf("Entropy sources of %s: %s.\n", cfg.Origin, before)
	if strings.HasPrefix(cfg.Origin, proof.DevelopmentPrefix) {
		cmd.PrintErrln("This is a development appliance. A lab needs samples from the real box.")
	}
	err := write(cmd.OutOrStdout(), sampler.Seed)
	if after := sourceStates(sampler.Sources()); after != before {
		cmd.PrintErrf("Entropy sources by the end: %s.\n", after)
	}
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func sourceStates(sources []seedsvc.Source) string {
	var states []string
	for _, source := range sources {
		state := source.Name + " " + source.State
		if source.Cause != "" {
			state += " (" + source.Cause + ")"
		} else if source.Failures > 0 {
			state += " (after failing for a time)"
		}
		states = append(states, state)
	}
	return cli.Printable(strings.Join(states, ", "))
}
