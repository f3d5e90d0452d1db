package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/evidence"
)

type verifyCommand struct {
	trust string
	claim evidence.Claim
	seat  int
	json  bool
	chain chainFlags
}

func init() {
	var v verifyCommand
	cmd := &cobra.Command{
		Use:   "verify --trust FILE [--seed SEED [--seat N]] [--commit ID] [--json] HANDFILE",
		Short: "Check one hand and show its cards",
		Long: `Check one hand and show its cards. HANDFILE may be - for standard input.
If it has the notes of a player's guard, they are compared with the records.

Exits 0 for valid, 1 for invalid or when the player's notes differ, 3 for a hand
that is still open, and 2 when it cannot decide or cannot read its input.

With --rpc, --chain-id and --account it also checks the hand's anchor. That never
changes the verdict, but if the anchor is not confirmed, 4 replaces 0 and 3.`,
		Args: cobra.ExactArgs(1),
		RunE: v.run,
	}
	flags := cmd.Flags()
	cli.RequiredString(cmd, &v.trust, "trust", "the trust `FILE` that pins the log's key")
	flags.StringVar(&v.claim.Seed, "seed", "",
		"require that exactly one seat gave this `SEED`: text, or hex if face down")
	flags.IntVar(&v.seat, "seat", 0, "require that seat `N`, counting from 0, gave the seed")
	flags.StringVar(&v.claim.Commit, "commit", "", "require that the face-down hand's commit has this `ID`")
	flags.BoolVar(&v.json, "json", false, "print JSON")
	v.chain.add(cmd)
	root.AddCommand(cmd)
}

func (v *verifyCommand) run(cmd *cobra.Command, args []string) error {
	switch given := cmd.Flags().Changed; {
	case given("seed") && v.claim.Seed == "":
		return errors.New("--seed is empty; leave it out if you gave no seed")
	case given("commit") && v.claim.Commit == "":
		return errors.New("--commit is empty; leave it out if you did not keep the id")
	case given("seat") && (v.claim.Seed == "" || v.seat < 0):
		return errors.New("--seat needs --seed, and counts from 0")
	case given("seat"):
		v.claim.Seat = &v.seat
	}
	site, err := v.chain.site(cmd)
	if err != nil {
		return err
	}
	trust, err := textfile.Trust(v.trust)
	if err != nil {
		return err
	}
	judged, err := textfile.Evidence(args[0], trust)
	if err != nil {
		return err
	}
	if err := judged.Require(v.claim); err != nil {
		return err
	}
	var anchor *chain.Judgement
	if site != nil {
		anchor = new(site.Judge(cmd.Context(), trust, judged))
	}
	report := show.NewReport(judged, anchor)
	if err := cli.Report(cmd, v.json, report); err != nil {
		return err
	}
	return report.Exit()
}
