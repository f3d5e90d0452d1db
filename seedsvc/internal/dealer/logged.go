package dealer

import (
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Steps already taken are answered from their released records. The row gives only the seed, and where to look.

// Dealt returns the answer of a hand's deal again.
func Dealt(h *hand.Logged) (none hand.Answer, _ error) {
	if h.Steps.Deal == 0 {
		return none, wire.NotFound.Errorf("hand %d of table %s has no deal", h.Hand, h.Table)
	}
	_, entry, err := hand.Read[*proof.FaceDownDeal](h, h.Steps.Deal)
	if err != nil || h.Seed == nil {
		return answer(entry, wire.FaceDownReply{}), err
	}
	deck, _, err := keptDeck(h)
	if err != nil {
		return none, err
	}
	_, moves, err := deck.game.Deal(len(deck.tickets))
	return deck.give(entry, 0, moves), err
}

// Drawn returns the answer of a hand's draw again.
func Drawn(h *hand.Logged, number int) (none hand.Answer, _ error) {
	entries, err := sinceDraw(h, number)
	if err != nil {
		return none, err
	}
	if len(entries) == 0 || !isDraw(entries[0], number) {
		return none, wire.NotFound.Errorf("hand %d of table %s has no draw %d", h.Hand, h.Table, number)
	}
	if h.Seed == nil {
		return answer(entries[0], wire.FaceDownReply{}), nil
	}
	deck, _, err := keptDeck(h)
	if err != nil {
		return none, err
	}
	return deck.give(entries[0], number, entries[0].Record.(*proof.Draw).Moves), nil
}

// File returns a hand's file, under one checkpoint. For the table's own client it has the locks and the face-up
// cards too, while the seed is kept. If it has a card, shown names it for the access log.
func File(h *hand.Logged, own bool) (file proof.FaceDownFile, shown string, err error) {
	if file.Commit, err = hand.Receipt[*proof.FaceDownCommit](h, h.Steps.Commit); err != nil {
		return file, "", err
	}
	entries, err := sinceDraw(h, 0)
	if err != nil {
		return file, "", err
	}
	var faceUp []int
	for _, entry := range entries {
		if draw, ok := entry.Record.(*proof.Draw); ok {
			faceUp = append(faceUp, facedown.FaceUp(draw.Moves)...)
		}
		file.Steps = append(file.Steps, string(entry.Text))
	}
	if len(entries) > 0 {
		proven, err := h.Prove(h.Steps.Latest(), nil)
		if err != nil {
			return file, "", err
		}
		file.Proof = proven.String()
	}
	if !own || h.Seed == nil {
		return file, "", nil
	}
	deck, locks, err := keptDeck(h)
	if file.Locks = locks; err != nil || len(faceUp) == 0 {
		return file, "", err
	}
	open, err := deck.opener()
	if err != nil {
		return file, "", err
	}
	file.Cards = open(faceUp)
	return file, deck.access(`"file":true`), nil
}

// sinceDraw returns a hand's records from that draw on, or else all that follow the commit.
func sinceDraw(h *hand.Logged, number int) (entries []hand.Entry, err error) {
	err = h.WalkBack(h.Steps.Commit, func(entry hand.Entry) bool {
		entries = append(entries, entry)
		return !isDraw(entry, number)
	})
	slices.Reverse(entries)
	return entries, err
}

func isDraw(entry hand.Entry, number int) bool {
	draw, ok := entry.Record.(*proof.Draw)
	return ok && draw.Number == number
}

// keptDeck rebuilds a hand's deck, and believes the kept seed only if it makes the committed locks.
func keptDeck(h *hand.Logged) (none cutDeck, _ facedown.Locks, _ error) {
	commit, entry, err := hand.Read[*proof.FaceDownCommit](h, h.Steps.Commit)
	if err != nil {
		return none, nil, err
	}
	shuffled, err := facedown.NewDeck(commit.Game, h.Seed.Expose())
	if err != nil {
		return none, nil, err
	}
	locks := shuffled.Locks()
	if locks.Hash() != commit.LocksHash {
		return none, nil, h.Damaged("the seed of table %s, hand %d, is not the committed one", h.Table, h.Hand)
	}
	deck := cutDeck{h.Table, h.Hand, commit.Game, *h.Seed, proof.RecordID(entry.Text), commit.Seats, nil}
	if h.Steps.Deal == 0 {
		return deck, locks, nil
	}
	deal, _, err := hand.Read[*proof.FaceDownDeal](h, h.Steps.Deal)
	if err != nil {
		return none, nil, err
	}
	deck.seeds = deal.Seeds
	return deck, locks, nil
}
