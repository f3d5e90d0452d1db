package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type shuffleCommand struct {
	serverSeed, prevSeed, deckSeed, seedHash typedHex
	origin, table                            string
	playerSeeds                              []string
	game                                     shuffle.Game
	steps, json                              bool
}

func init() {
	var s shuffleCommand
	cmd := &cobra.Command{
		Use:   "shuffle",
		Short: "Derive a deck from typed seeds",
		Long: `Derive a deck from typed seeds. This checks no signature; verify does.

Give --seat once for each seat, in order, with '' for a seat that gave no seed.
For a table's first hand, --origin and --table can stand in for --prev-seed.`,
		Example: `  cutcard shuffle --server-seed HEX --prev-seed HEX --seat 'lucky 7' --seat '' --steps
  cutcard shuffle --deck-seed HEX --deck spanish --decks 6 --layout shoe`,
		Args: cobra.NoArgs,
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.Var(&s.serverSeed, "server-seed", "the hand's revealed seed")
	flags.Var(&s.seedHash, "seed-hash", "the commitment to check the server seed against")
	flags.Var(&s.prevSeed, "prev-seed", "the previous hand's seed")
	flags.Var(&s.deckSeed, "deck-seed", "start from the deck's seed instead")
	flags.StringVar(&s.origin, "origin", "", "the log's origin, for hand 1")
	flags.StringVar(&s.table, "table", "", "the table's name, for hand 1")
	flags.StringArrayVar(&s.playerSeeds, "seat", nil, "the next seat's seed, as `TEXT`")
	flags.StringVar((*string)(&s.game.Deck), "deck", string(shuffle.Standard), "standard, spanish or short")
	flags.IntVar(&s.game.Decks, "decks", 1, "how many decks a shoe holds")
	flags.StringVar((*string)(&s.game.Layout), "layout", "",
		"holdem, omaha or shoe (default holdem, or shoe for several decks)")
	flags.BoolVar(&s.steps, "steps", false, "show each swap")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	cmd.MarkFlagsOneRequired("server-seed", "deck-seed")
	cmd.MarkFlagsRequiredTogether("origin", "table")
	cmd.MarkFlagsMutuallyExclusive("deck-seed", "server-seed")
	cmd.MarkFlagsMutuallyExclusive("deck-seed", "seed-hash")
	cmd.MarkFlagsMutuallyExclusive("deck-seed", "prev-seed", "origin")
	root.AddCommand(cmd)
}

func (s *shuffleCommand) run(cmd *cobra.Command, _ []string) error {
	derivation, err := s.deckSeedFromFlags()
	if err != nil {
		return err
	}
	if s.game.Layout == "" {
		if s.game.Layout = shuffle.Holdem; s.game.Decks > 1 {
			s.game.Layout = shuffle.Shoe
		}
	}
	if err := derivation.Deal(s.game, len(s.playerSeeds), s.steps); err != nil {
		return err
	}
	return cli.Report(cmd, s.json, derivation)
}

func (s *shuffleCommand) deckSeedFromFlags() (none show.Derivation, err error) {
	switch {
	case s.deckSeed.given:
		return show.Derivation{DeckSeed: s.deckSeed.value}, nil
	case s.seedHash.given && s.seedHash.value == s.serverSeed.value:
		return none, errors.New("--server-seed is the seed's hash; the seed itself is in the hand's reveal")
	case s.seedHash.given && shuffle.Hash(s.seedHash.value) != s.serverSeed.value.Hash():
		return none, fmt.Errorf("--server-seed hashes to %s, not to --seed-hash; are both from one hand?",
			s.serverSeed.value.Hash())
	case s.prevSeed.given && shuffle.Hash(s.prevSeed.value) == s.serverSeed.value.Hash():
		return none, errors.New("--prev-seed is this hand's seed hash; the previous seed is in the hand's reveal")
	case s.prevSeed.given:
		return show.FromSeeds(s.serverSeed.value, s.prevSeed.value, s.playerSeeds), nil
	case s.origin == "":
		return none, errors.New("give --prev-seed, or for a table's first hand --origin and --table")
	}
	err = cmp.Or(proof.CheckOrigin(s.origin), proof.CheckTable(s.table))
	return show.FromSeeds(s.serverSeed.value, shuffle.Genesis(s.origin, s.table), s.playerSeeds), err
}

// typedHex is a flag for 32 bytes of hex as people paste it.
type typedHex struct {
	value shuffle.Seed
	given bool
}

func (h *typedHex) Set(text string) error {
	value, err := shuffle.ParseHex(text)
	h.value, h.given = shuffle.Seed(value), true
	return err
}

func (*typedHex) String() string { return "" }
func (*typedHex) Type() string   { return "HEX" }
