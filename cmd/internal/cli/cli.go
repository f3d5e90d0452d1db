// Package cli holds what Cutcard's commands share: exit codes and signals.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// An Exit ends a command that has already said all it has to say.
type Exit int

// The exit codes of the verifying commands.
const (
	Invalid   Exit = 1
	Undecided Exit = 2 // also unreadable input and a wrong call
	Open      Exit = 3
)

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// Because returns an error that is printed like any other, but ends the program with e.
func (e Exit) Because(format string, args ...any) error {
	return explained{fmt.Errorf(format, args...), e}
}

type explained struct {
	error
	code Exit
}

// Main runs root and exits. An error other than an Exit is printed and ends
// the program with onError.
func Main(root *cobra.Command, onError Exit) {
	root.Version = Version
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	err := root.Execute()
	if err == nil {
		return
	}
	code, said := errors.AsType[Exit](err)
	if !said {
		code = onError
		if because, ok := errors.AsType[explained](err); ok {
			code = because.code
		}
		fmt.Fprintf(os.Stderr, "%s: %s\n", root.Name(), Printable(err.Error()))
	}
	os.Exit(int(code))
}

// UntilSignal returns a context that ends at SIGINT or SIGTERM, for commands
// that have something to finish. A second signal kills the program.
func UntilSignal(parent context.Context) context.Context {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx
}

// Printable keeps text from a file or a peer from steering the terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// PrintJSON writes value to the command's output, indented and in ASCII.
func PrintJSON(cmd *cobra.Command, value any) error {
	text, err := json.Marshal(value,
		jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(append(proof.ASCIIJSON(text), '\n'))
	return err
}

// Report writes a report for a person, or as JSON.
func Report(cmd *cobra.Command, asJSON bool, report interface{ Print(io.Writer) }) error {
	if asJSON {
		return PrintJSON(cmd, report)
	}
	report.Print(cmd.OutOrStdout())
	return nil
}

// RequiredString adds a flag that must be given.
func RequiredString(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().StringVar(value, name, "", usage)
	cobra.CheckErr(cmd.MarkFlagRequired(name))
}
