package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func init() {
	root.AddCommand(
		report[admin.Status]("status", "Show the appliance's state"),
		report[admin.Hands]("hands", "List the open hands"),
		act("pause", "pause", "Refuse new commitments; open hands can still finish",
			"Paused. Open hands can still finish."),
		act("resume", "resume", "Take new commitments again", "Resumed."),
		clearCommand(), voidCommand(), retireCommand(), forgetCommand())
}

func report[Answer interface{ Print(io.Writer) }](name, short string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return configured(cmd, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		var answer Answer
		if err := admin.Call(cmd.Context(), cfg.Listen.Admin, name, admin.Request{}, &answer); err != nil {
			return err
		}
		return cli.Report(cmd, asJSON, answer)
	})
}

func act(name, call, short, done string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	return configured(cmd, func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
		return say(cmd, admin.Call(cmd.Context(), cfg.Listen.Admin, call, admin.Request{}, nil), "%s", done)
	})
}

// say prints text, with one line ending, if all went well.
func say(cmd *cobra.Command, err error, format string, args ...any) error {
	if err == nil {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.TrimSuffix(fmt.Sprintf(format, args...), "\n"))
	}
	return err
}

func clearCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clear", Short: "Clear a failure that waits for an operator",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		act("entropy", "clear-entropy", "Test the entropy sources again, and deal if they pass",
			"No entropy failure is holding back new hands."),
		act("clock", "clear-clock", "Confirm that the clock is right after it leapt ahead",
			"The log follows the clock."),
		configured(&cobra.Command{Use: "pin", Short: "Let a PIN that the token refused be tried once more"},
			func(cmd *cobra.Command, cfg *config.Config, _ []string) error {
				return say(cmd, appliance.PINGuard(cfg).Clear(), "The next start will try the PIN, once.")
			}))
	return cmd
}

func voidCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "void TABLE HAND",
		Short: "Close a stranded hand, which makes its seed public unless it is face down",
		Long: `Close a stranded hand, which must have been idle for limits.void_age.

Its seed becomes public. That of a face-down hand goes only to its escrow keys.`,
		Args: cobra.ExactArgs(2),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		hand, err := proof.ParseHandNumber(args[1])
		if err != nil {
			return err
		}
		var outcome proof.Outcome
		err = admin.Call(cmd.Context(), cfg.Listen.Admin, "void", admin.Request{Table: args[0], Hand: hand}, &outcome)
		return say(cmd, err, "Hand %d of table %s closed as %s.", hand, args[0], outcome)
	})
}

func forgetCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "forget NAME",
		Short: "Stop pruning from waiting for a publisher or standby that has gone",
		Long: `Stop pruning from waiting for a publisher or standby that has gone for good.

NAME is as cutcard archive --prune printed it. One that is still running is heard from
again, and then holds pruning back as before.`,
		Args: cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		err := admin.Call(cmd.Context(), cfg.Listen.Admin, "forget", admin.Request{Name: args[0]}, nil)
		return say(cmd, err, "Pruning no longer waits for %s.", cli.Printable(args[0]))
	})
}

func retireCommand() *cobra.Command {
	var request admin.Request
	cmd := configured(&cobra.Command{
		Use:   "retire ORIGIN",
		Short: "End the log for good",
		Long:  "End the log for good, once every hand is closed. Type its origin, as this cannot be undone.",
		Args:  cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, cfg *config.Config, args []string) error {
		if args[0] != cfg.Origin {
			return fmt.Errorf("this config's log is %s, not %s", cfg.Origin, args[0])
		}
		err := admin.Call(cmd.Context(), cfg.Listen.Admin, "retire", request, nil)
		return say(cmd, err, "Retired. Its hands can still be read and verified.")
	})
	cmd.Flags().StringVar(&request.Successor, "successor", "", "name the next log by its `VKEY`")
	return cmd
}
