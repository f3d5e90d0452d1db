package lab

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/voids"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// TestLog tests the dealt hands of a log, each deck or shoe apart. The
// battery takes voided hands too, since only the two together are the
// generator's whole output.
func TestLog(log *hands.Log) (*Report, error) {
	t := logTest{piles: map[Shoe]*pile{}}
	audit, err := log.Each(t.addFaceUp, t.addFaceDown)
	if err != nil {
		return nil, err
	}
	report := newReport(audit.Origin)
	report.Log = &Log{Checkpoint: log.Signed, Total: audit.Total, Tables: audit.Tables, FaceDown: t.faceDown}
	report.Log.FaceDown.Tables, report.Log.FaceDown.Spoiled = audit.FaceDown, log.Spoiled
	report.Log.Tests, report.Log.Voids = t.comparison.Results()
	if strings.HasPrefix(audit.Origin, proof.DevelopmentPrefix) {
		report.notef("%s", hands.DevelopmentNote)
	}
	if t.faceDown.Sealed > 0 {
		report.notef("%d face-down hands were counted but not tested: %s.", t.faceDown.Sealed, log.WhySealed())
	}
	if t.faceDown.Checked > 0 {
		report.notef("The decks of %d face-down hands came from escrow, and match their locks.", t.faceDown.Checked)
	}
	if report.Log.Tests == nil {
		report.notef("Voids were not compared: no game has both voided and played hands whose cards are known.")
	}
	for _, shoe := range slices.SortedFunc(maps.Keys(t.piles), func(a, b Shoe) int {
		return cmp.Or(cmp.Compare(b.Deck, a.Deck), cmp.Compare(a.Decks, b.Decks), cmp.Compare(a.String(), b.String()))
	}) {
		if err := report.addPile(shoe, t.piles[shoe]); err != nil {
			report.notef("The hands of %v were not tested, as %v.", shoe, err)
		}
	}
	report.judge()
	return report, nil
}

type logTest struct {
	piles      map[Shoe]*pile
	comparison voids.Comparison
	faceDown   FaceDown
}

var holeCards = map[shuffle.Layout]int{shuffle.Holdem: 2, shuffle.Omaha: 4, shuffle.Shoe: 0}

func (t *logTest) addFaceUp(hand proof.Hand) error {
	cards, err := hands.Cards(hand)
	if cards == nil {
		return err
	}
	game := hand.Commit.Game
	return t.add(voids.Hand{
		Table: hand.Commit.Table, Number: hand.Commit.Hand, Seats: len(hand.Deal.Seats), Cards: cards,
		Game:   voids.Game{Deck: game.Deck, Decks: game.Decks, Hole: holeCards[game.Layout]},
		Voided: hand.Reveal.Outcome == proof.Voided,
	})
}

func (t *logTest) addFaceDown(hand hands.FaceDown) error {
	if hand.Deck != nil {
		t.faceDown.Checked++
	} else if hand.Sealed() {
		t.faceDown.Sealed++
	}
	game, pieces := hand.Commit.Game, hand.Pieces()
	if pieces == nil {
		return nil
	}
	dealt := voids.Hand{
		Table: hand.Commit.Table, Number: hand.Commit.Hand, Seats: len(hand.Commit.Seats), Pieces: pieces,
		Game:   voids.Game{Deck: game.Deck, Decks: game.Count, Jokers: game.Jokers, FaceDown: true},
		Voided: hand.Close.Outcome == proof.Voided,
	}
	if game.Deck == facedown.Numbers {
		return t.add(dealt)
	}
	if game.Layout == facedown.Flop && game.Count == 1 && game.Jokers == 0 {
		dealt.Game.Hole = game.Hole
	}
	cards, err := shuffle.Game{Deck: game.Deck, Decks: game.Count, Layout: shuffle.Shoe}.Unshuffled()
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		if piece < len(cards) { // without its jokers, a fair deck is still in a uniform order
			dealt.Cards = append(dealt.Cards, cards[piece])
		}
	}
	return t.add(dealt)
}

func (t *logTest) add(hand voids.Hand) (err error) {
	shoe := Shoe{Deck: hand.Game.Deck, Decks: hand.Game.Decks, Jokers: hand.Game.Jokers, FaceDown: hand.Game.FaceDown}
	if t.piles[shoe] == nil {
		if t.piles[shoe], err = newPile(shoe); err != nil {
			return err
		}
	}
	p := t.piles[shoe]
	if p.pieces != nil {
		p.pieces.add(hand.Pieces)
	}
	if p.battery != nil {
		if err := p.battery.Add(hand.Table, hand.Cards); err != nil {
			return err
		}
	}
	return t.comparison.Add(hand)
}

// A pile is the shuffles of one shoe. Cards go to its battery, and with jokers or numbers its pieces are counted.
type pile struct {
	battery *stats.Battery
	pieces  *pieceCounts
}

func newPile(shoe Shoe) (p *pile, err error) {
	p = &pile{}
	if shoe.Jokers > 0 || shoe.Deck == facedown.Numbers {
		p.pieces = newPieceCounts(facedown.Game{Deck: shoe.Deck, Count: shoe.Decks, Jokers: shoe.Jokers})
	}
	if shoe.Deck != facedown.Numbers {
		p.battery, err = stats.New(shoe.Deck, shoe.Decks)
	}
	return p, err
}

func (r *Report) addPile(shoe Shoe, p *pile) error {
	sample := Sample{Shoe: shoe}
	if p.battery != nil {
		if err := sample.take(p.battery); err != nil {
			return err
		}
	}
	if p.pieces != nil {
		if sample.Shuffles = p.pieces.shuffles; sample.Shuffles < stats.MinShuffles {
			return stats.ErrTooFew
		}
		sample.Tests = append(sample.Tests, p.pieces.result())
	}
	r.Samples = append(r.Samples, sample)
	return nil
}
