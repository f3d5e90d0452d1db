package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type unsealCommand struct {
	trust string
	keys  []string
	seat  int
	json  bool
}

func init() {
	var u unsealCommand
	cmd := &cobra.Command{
		Use:   "unseal --trust FILE --escrow-key FILE [--seat N] [--json] HANDFILE",
		Short: "Open a closed face-down hand with an escrow key",
		Long: `Open a closed face-down hand with an escrow key, and show its whole deck. Run it
away from the appliance. HANDFILE needs only the records, as a publisher has them.

With --seat it prints instead the hand file that this seat was entitled to: its own
cards and the face-up ones. That file is safe to give to the player.

Exits 0 if it opened the hand, 1 if the hand is invalid or its escrow was spoiled,
3 if the hand is still open, and 2 if it cannot read its input or has the wrong key.`,
		Args: cobra.ExactArgs(1),
		RunE: u.run,
	}
	cli.RequiredString(cmd, &u.trust, "trust", "the trust `FILE` that pins the log's key")
	addEscrowFlag(cmd, &u.keys)
	cobra.CheckErr(cmd.MarkFlagRequired("escrow-key"))
	cmd.Flags().IntVar(&u.seat, "seat", 0, "print the hand file of seat `N`, counting from 0")
	cmd.Flags().BoolVar(&u.json, "json", false, "print JSON")
	root.AddCommand(cmd)
}

func addEscrowFlag(cmd *cobra.Command, paths *[]string) {
	cmd.Flags().StringArrayVar(paths, "escrow-key", nil,
		"read face-down decks with the private key in this PEM `FILE`; may be repeated")
}

func (u *unsealCommand) run(cmd *cobra.Command, args []string) error {
	trust, err := textfile.Trust(u.trust)
	if err != nil {
		return err
	}
	keys, err := escrow.Keys(u.keys)
	if err != nil {
		return err
	}
	sealed, err := textfile.Evidence(args[0], trust)
	if err != nil {
		return err
	}
	if err := checkClosed(sealed); err != nil {
		return err
	}
	hand := sealed.FaceDown.Hand
	deck, err := escrow.Deck(hand, keys...)
	if errors.Is(err, escrow.ErrOtherKey) {
		return fmt.Errorf("%w; its commit names the keys %v", err, hand.Commit.Escrow)
	}
	if err != nil {
		return cli.Invalid.Because("the house spoiled this hand's escrow: %w", err)
	}
	if !cmd.Flags().Changed("seat") {
		return u.showDeck(cmd, trust, sealed, deck)
	}
	if seats := len(hand.Commit.Seats); u.seat < 0 || u.seat >= seats {
		return fmt.Errorf("--seat counts from 0, and the hand has %d seats", seats)
	}
	return cli.PrintJSON(cmd, reopen(sealed, deck, func(c proof.DealtCard) bool {
		return c.Seat == u.seat || c.Shown != 0
	}))
}

// checkClosed lets a hand pass that lacks only witnesses or face-up cards, as the socket's copy may.
func checkClosed(c *evidence.Case) error {
	switch verdict, problem, _ := c.Verdict(); {
	case c.FaceDown == nil:
		return errors.New("this is not a face-down hand, so 'cutcard verify' shows all its cards")
	case verdict == proof.Invalid:
		return cli.Invalid.Because("the hand is invalid: %s", problem)
	case c.FaceDown.Hand.Commit == nil:
		return errors.New(problem)
	case len(c.FaceDown.Hand.Commit.Escrow) == 0:
		return errors.New("the appliance had no escrow key when it committed this hand, so no key opens it")
	case c.FaceDown.Hand.Close == nil:
		return cli.Open.Because("the file has no close, which is where the escrow is; fetch it again later")
	}
	return nil
}

// reopen makes the hand's file afresh, with the wanted cards. It drops the cards and notes that the file came with,
// which may be another seat's.
func reopen(c *evidence.Case, deck *facedown.Deck, wanted func(proof.DealtCard) bool) proof.FaceDownFile {
	var positions []int
	for _, card := range c.FaceDown.Cards {
		if wanted(card) {
			positions = append(positions, card.Position)
		}
	}
	file := c.FaceDown.Hand.File()
	file.Locks, file.Cards, file.Anchor = deck.Locks(), deck.Open(c.FaceDown.Hand.Cut(), positions), c.File.Anchor
	if c.FaceDown.Tied != nil {
		file.History = new(strings.Join(append(slices.Clone(c.FaceDown.History), ""), "\n"))
	}
	return file
}

func (u *unsealCommand) showDeck(cmd *cobra.Command, trust *proof.Trust, c *evidence.Case, deck *facedown.Deck) error {
	text, err := json.Marshal(reopen(c, deck, func(proof.DealtCard) bool { return true }))
	if err != nil {
		return err
	}
	opened, err := evidence.Judge(trust, text)
	if err != nil {
		return err
	}
	report, hand := show.NewFaceDownHand(opened, nil), c.FaceDown.Hand
	for _, piece := range deck.Pieces(hand.Cut()) {
		report.Deck = append(report.Deck, hand.Commit.Game.Name(piece))
	}
	if hand.Deal == nil {
		report.Limits = append(report.Limits, "The deck was never cut, so it has no order to show.")
	}
	return cli.Report(cmd, u.json, report)
}
