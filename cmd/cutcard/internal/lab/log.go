package lab

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/voids"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// TestLog tests the revealed hands of a log, each deck or shoe apart. The
// battery takes voided hands too, since only the two together are the
// generator's whole output.
func TestLog(log *hands.Log) (*Report, error) {
	batteries := map[shuffle.Game]*stats.Battery{}
	var comparison voids.Comparison
	audit, err := log.Each(func(hand proof.Hand) error {
		cards, err := hands.Cards(hand)
		if cards == nil {
			return err
		}
		commit := hand.Commit
		shoe := shuffle.Game{Deck: commit.Game.Deck, Decks: commit.Game.Decks}
		if batteries[shoe] == nil {
			if batteries[shoe], err = stats.New(shoe.Deck, shoe.Decks); err != nil {
				return err
			}
		}
		if err := batteries[shoe].Add(commit.Table, cards); err != nil {
			return err
		}
		return comparison.Add(voids.Hand{
			Table: commit.Table, Number: commit.Hand, Seats: len(hand.Deal.Seats),
			Game:  voids.Game{Deck: shoe.Deck, Decks: shoe.Decks, Hole: map[shuffle.Layout]int{shuffle.Holdem: 2, shuffle.Omaha: 4}[commit.Game.Layout]},
			Cards: cards, Voided: hand.Reveal.Outcome == proof.Voided,
		})
	})
	if err != nil {
		return nil, err
	}

	report := newReport(audit.Origin)
	report.Log = &Log{Checkpoint: log.Signed, Total: audit.Total, Tables: audit.Tables}
	report.Log.Tests, report.Log.Voids = comparison.Results()
	if strings.HasPrefix(audit.Origin, proof.DevelopmentPrefix) {
		report.notef("%s", hands.DevelopmentNote)
	}
	if report.Log.Tests == nil {
		report.notef("Voids were not compared: no game has both voided and played hands.")
	}
	for _, shoe := range slices.SortedFunc(maps.Keys(batteries), func(a, b shuffle.Game) int {
		return cmp.Or(cmp.Compare(b.Deck, a.Deck), cmp.Compare(a.Decks, b.Decks))
	}) {
		if err := report.addBattery(shoe, batteries[shoe]); err != nil {
			report.notef("The hands of %s were not tested, as %v.", describe(shoe.Deck, shoe.Decks), err)
		}
	}
	report.judge()
	return report, nil
}
