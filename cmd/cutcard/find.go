package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/export"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type findCommand struct {
	trust, from, to, dir string
	query                hands.Query
	keys                 []string
	json                 bool
}

func init() {
	var f findCommand
	cmd := &cobra.Command{
		Use:   "find --trust FILE (--ref REF | --context HEX | --table NAME) [--from TIME] [--to TIME] [--dir DIR] LOG",
		Short: "Find hands by their ref or context, or by table and time",
		Long: `List the hands with a ref or a context, or those played at a table. With --dir,
also write their hand files. LOG is a tlog-tiles folder, its URL,
s3://BUCKET/PREFIX or the game socket's path.

TIME is a UTC date such as 2026-12-25, or a time with its zone such as
2026-12-25T17:00Z. Only that span is read, so give one to search a large log.

Every hand that is listed is proved under the log's checkpoint. In an archive an
index says where to look, and nobody signs that: to prove that no hand is left
out, use --no-index.

Exits 0 when done, even if nothing is found, 1 for a hand that breaks the rules or
whose escrow is spoiled, and 2 for anything else.`,
		Args: cobra.ExactArgs(1),
		RunE: f.run,
	}
	cli.RequiredString(cmd, &f.trust, "trust", "the trust `FILE` that pins the log's key")
	cmd.Flags().StringVar(&f.query.Ref, "ref", "", "the game's own name for a face-down hand, its `REF`")
	cmd.Flags().StringVar(&f.query.Context, "context", "", "the context of any of the hand's records, in `HEX`")
	cmd.Flags().StringVar(&f.query.Table, "table", "", "the table's `NAME`")
	cmd.Flags().StringVar(&f.from, "from", "", "look at records from this `TIME` on")
	cmd.Flags().StringVar(&f.to, "to", "", "look at records before this `TIME`")
	cmd.Flags().StringVar(&f.dir, "dir", "", "write hand files into this new or empty `DIR`")
	addEscrowFlag(cmd, &f.keys)
	cmd.Flags().BoolVar(&f.query.NoIndex, "no-index", false, "read the whole span, without an archive's index")
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("ref", "context")
	root.AddCommand(cmd)
}

// asTyped checks the query. A name never has a space, so those that came with a pasted one are dropped.
func (f *findCommand) asTyped(cmd *cobra.Command) (q hands.Query, err error) {
	q, given := f.query, cmd.Flags().Changed
	q.Table, q.Ref = strings.TrimSpace(q.Table), strings.TrimSpace(q.Ref)
	if !given("table") && !given("ref") && !given("context") {
		return q, errors.New("say what to find: --ref, --context or --table")
	}
	if given("context") {
		context, err := shuffle.ParseHex(q.Context)
		if err != nil {
			return q, fmt.Errorf("--context: %w", err)
		}
		q.Context = shuffle.Hash(context).String()
	}
	if given("ref") {
		err = proof.CheckRef(q.Ref)
	}
	if given("table") {
		err = cmp.Or(err, proof.CheckTable(q.Table))
	}
	if err == nil {
		q.From, q.To, err = export.Span(f.from, f.to)
	}
	return q, err
}

func (f *findCommand) run(cmd *cobra.Command, args []string) error {
	query, err := f.asTyped(cmd)
	if err != nil {
		return err
	}
	log, err := hands.Open(cli.UntilSignal(cmd.Context()), f.trust, args[0], f.keys...)
	if err != nil {
		return err
	}
	found, err := export.Find(log, query, f.dir)
	if err != nil {
		return exitIfInvalid(cmd, err)
	}
	if err := cli.Report(cmd, f.json, found); err != nil {
		return err
	}
	return exitIfSpoiled(log)
}
