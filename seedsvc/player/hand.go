package player

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	maxHistory = 256 << 10        // so that the evidence fits in a hand file
	patience   = 10 * time.Minute // for a hand to move on, and for its close to be published
)

// A hand is all that the player knows of one. Its exported fields are stored.
type hand struct {
	Terms     Terms
	Secrets   *secrets // nil if the seat's key is not the player's
	Cuts      bool     // this is the one commit for which the seed may be disclosed
	Disclosed bool
	Skipped   bool // the player sat through the hand before, and has not been shown it

	Logged proof.FaceDownFile // the records alone
	Fed    int                // how many of them came from the game server, and not from the publisher
	Locks  facedown.Locks
	Cards  []facedown.Opening // each one checked

	History string
	Actions map[int]string // the player's own lines, by their place in the history

	Heard       time.Time // when the hand last moved on, by the player's clock
	Published   bool
	Unpublished bool

	Findings []Finding       // those that stay whatever comes later
	Refused  []proof.Receipt // signed, and at odds with the records

	records proof.FaceDownHand
}

func (h *hand) note(code, message string) {
	if !slices.ContainsFunc(h.Findings, func(f Finding) bool { return f.Code == code }) {
		h.Findings = append(h.Findings, newFinding(code, message))
	}
}

func (h *hand) refuse(receipt proof.Receipt, code, message string) {
	before := len(h.Findings)
	if h.note(code, message); len(h.Findings) > before {
		h.Refused = append(h.Refused, receipt)
	}
}

// take adds what is new in a feed.
func (h *hand) take(trust *proof.Trust, feed client.Feed) error {
	text := feed.History
	if len(text) > maxHistory || !utf8.ValidString(text) || text != "" && !strings.HasSuffix(text, "\n") {
		return errors.New("the history is not whole lines of UTF-8, or is over 256 KiB")
	}
	for _, fed := range append([]client.FeedStep{{Receipt: feed.Commit}}, feed.Steps...) {
		i, err := h.takeRecord(trust, fed.Receipt)
		if err != nil {
			return err
		}
		if i < 0 {
			break
		}
		h.Fed = max(h.Fed, i+1)
		h.takeCards(h.records.Steps[i], fed)
	}
	if len(text) > len(h.History) && strings.HasPrefix(text, h.History) {
		h.History, h.Heard = text, time.Now()
	} else if !strings.HasPrefix(h.History, text) {
		h.note(wrongHistory, "The game server changed lines of the history that you had already seen.")
	}
	return nil
}

// takeRecord returns the record's place among the steps, or -1 if it is signed and yet does not fit.
func (h *hand) takeRecord(trust *proof.Trust, receipt proof.Receipt) (int, error) {
	id := proof.RecordID([]byte(receipt.Record))
	if i := slices.IndexFunc(h.records.Steps, func(s proof.FaceDownStep) bool { return s.ID == id }); i >= 0 {
		return i, nil
	}
	_, err := h.records.Add(trust, receipt)
	if err == nil {
		h.keepRecords()
		return len(h.records.Steps) - 1, nil
	}
	commit := h.records.Commit
	ours := strings.Contains(receipt.Record, fmt.Sprintf("\ntable %s\nhand %d\n", commit.Table, commit.Hand)) &&
		strings.Contains(receipt.Proof, "\n"+h.records.Origin()+"\n")
	if !ours || !signed(trust, receipt) {
		return 0, fmt.Errorf("the feed has a record that the log did not sign for this hand: %w", err)
	}
	if h.skips(receipt.Record) {
		h.refuse(receipt, hiddenStep, "The game server took a step of this hand that it did not show you.")
	} else {
		h.refuse(receipt, conflict, "The log signed a record that does not fit this hand: "+err.Error()+".")
	}
	return -1, nil
}

// skips reports whether a record follows one that is later than any that the player has.
func (h *hand) skips(record string) bool {
	var after int64
	_, rest, _ := strings.Cut(record, "\nafter ")
	_, err := fmt.Sscan(rest, &after)
	return err == nil && after > h.records.LastAt.Index
}

func (h *hand) keepRecords() { h.Logged, h.Heard = h.records.File(), time.Now() }

// takeCards opens what a step gave the player. Cards that have not come may yet come, but false ones are a finding.
func (h *hand) takeCards(step proof.FaceDownStep, fed client.FeedStep) {
	if due := facedown.FaceUp(step.Moves); fed.Cards != nil {
		h.keepCards(fed.Cards, due)
	}
	due := facedown.DealtTo(step.Moves, h.Terms.Seat)
	if fed.Envelope == nil || h.Secrets == nil || h.knows(due) {
		return
	}
	cards, err := envelope.Open(h.Secrets.privateKey(), h.records.Commit.Game, step.ID, fed.Envelope)
	if err != nil {
		h.note(falseCard, "Your cards came in an envelope that your key does not open.")
		return
	}
	h.keepCards(cards, due)
}

func (h *hand) keepCards(cards []facedown.Opening, due []int) {
	if len(cards) == 0 {
		return
	}
	if err := h.records.CheckCards(h.Locks, cards, due); err != nil {
		h.note(falseCard, "You were sent a card that is not the deck's: "+err.Error()+".")
		return
	}
	for _, card := range cards {
		if !h.knows([]int{card.Position}) {
			card.Card = h.records.Commit.Game.Name(card.Piece)
			h.Cards = append(h.Cards, card)
		}
	}
}

// name is empty for a card that the player has not seen.
func (h *hand) name(position int) string {
	for _, card := range h.Cards {
		if card.Position == position {
			return card.Card
		}
	}
	return ""
}

func (h *hand) knows(positions []int) bool {
	return !slices.ContainsFunc(positions, func(position int) bool { return h.name(position) == "" })
}

func (h *hand) lines() []string {
	lines := strings.Split(h.History, "\n")
	return lines[:len(lines)-1]
}
