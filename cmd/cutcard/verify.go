package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type verifyCommand struct {
	trust, seed string
	seat        int
	json        bool
	chain       chainFlags
}

func init() {
	var v verifyCommand
	cmd := &cobra.Command{
		Use:   "verify --trust FILE [--seed TEXT [--seat N]] [--json] HANDFILE",
		Short: "Check one hand and show its cards",
		Long: `Check one hand and show its cards. HANDFILE may be - for standard input.

Exits 0 for valid, 1 for invalid, 3 for a hand that is not yet revealed,
and 2 when it cannot decide or cannot read its input.

With --rpc, --chain-id and --account it also checks the hand's anchor. That never
changes the verdict, but if the anchor is not confirmed, 4 replaces 0 and 3.`,
		Args: cobra.ExactArgs(1),
		RunE: v.run,
	}
	cli.RequiredString(cmd, &v.trust, "trust", "the trust `FILE` that pins the log's key")
	cmd.Flags().StringVar(&v.seed, "seed", "", "require that exactly one seat gave this `TEXT` as its seed")
	cmd.Flags().IntVar(&v.seat, "seat", 0, "require that seat `N`, counting from 0, gave the seed")
	cmd.Flags().BoolVar(&v.json, "json", false, "print JSON")
	v.chain.add(cmd)
	root.AddCommand(cmd)
}

func (v *verifyCommand) run(cmd *cobra.Command, args []string) error {
	switch given := cmd.Flags().Changed; {
	case given("seed") && v.seed == "":
		return errors.New("--seed is empty; leave it out if you gave no seed")
	case given("seat") && (v.seed == "" || v.seat < 0):
		return errors.New("--seat needs --seed, and counts from 0")
	case !given("seat"):
		v.seat = proof.AnySeat
	}
	site, err := v.chain.site(cmd)
	if err != nil {
		return err
	}
	trust, err := textfile.Trust(v.trust)
	if err != nil {
		return err
	}
	file, err := textfile.Hand(args[0])
	if err != nil {
		return err
	}
	result := trust.Verify(file)
	var yourSeat *int
	if v.seed != "" && result.Verdict != proof.Invalid {
		if seat, found := result.RequireSeed(v.seed, v.seat); found {
			yourSeat = &seat
		} else if err := show.MistakenSeed(&result.Hand, v.seed); err != nil {
			return err
		}
	}
	report := show.NewHand(result, yourSeat)
	if site != nil {
		report.Anchor = new(site.Judge(cmd.Context(), trust, file, &result.Hand))
	}
	if err := cli.Report(cmd, v.json, report); err != nil {
		return err
	}
	return report.Exit()
}
