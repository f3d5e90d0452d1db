package client

import (
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDownHand is one hand of a face-down table. Set Table and Number; DoFaceDown and LoadFaceDown fill in the
// rest, and only with what they have checked. Use it in one call at a time.
type FaceDownHand struct {
	Table  string
	Number uint64

	// Records holds the steps so far: the game, the tickets, each draw's moves and the outcome. Do not change it.
	Records proof.FaceDownHand
	// FaceUp holds the cards that everyone may see, in the order in which they were turned.
	FaceUp []facedown.Opening

	commit proof.Receipt
	anchor *proof.Anchor
	locks  facedown.Locks
	steps  []wire.FaceDownReply // after the commit
}

// A Feed is all that one seat may know of a hand so far. Send a player the whole of theirs whenever the hand changes,
// and when they reconnect. As JSON, it is what the JavaScript package's guard takes too.
type Feed struct {
	Commit  proof.Receipt  `json:"commit"`
	Locks   facedown.Locks `json:"locks"`
	Steps   []FeedStep     `json:"steps"`
	History string         `json:"history"`
}

// A FeedStep is a step after the commit, with the cards that it turned face up and the seat's own envelope.
type FeedStep struct {
	Receipt  proof.Receipt      `json:"receipt"`
	Cards    []facedown.Opening `json:"cards,omitempty"`
	Envelope []byte             `json:"envelope,omitempty"`
}

// Feed returns a seat's feed, with the history so far. An onlooker's seat is facedown.Nobody.
func (h *FaceDownHand) Feed(seat int, history string) Feed {
	feed := Feed{Commit: h.commit, Locks: h.locks, Steps: []FeedStep{}, History: history}
	for _, step := range h.steps {
		feed.Steps = append(feed.Steps, FeedStep{step.Receipt, step.Cards, dealtTo(&step, seat).Envelope})
	}
	return feed
}

// CardsOf returns the cards that were dealt to a seat without a key. Those of any other seat are not to be had.
func (h *FaceDownHand) CardsOf(seat int) (cards []facedown.Opening) {
	for _, step := range h.steps {
		cards = append(cards, dealtTo(&step, seat).Cards...)
	}
	return cards
}

// File returns the public hand file, with the face-up cards and the history. Store it: the appliance cannot give
// those cards again once the table's next hand has closed.
func (h *FaceDownHand) File(history string) proof.FaceDownFile {
	file := h.Records.File()
	if file.Commit != nil {
		*file.Commit = h.commit
	}
	file.Locks, file.Cards, file.History, file.Anchor = h.locks, slices.Clone(h.FaceUp), &history, h.anchor
	return file
}

func dealtTo(r *wire.FaceDownReply, seat int) wire.SeatCards {
	if seat < 0 || seat >= len(r.Seats) {
		return wire.SeatCards{}
	}
	return r.Seats[seat]
}

func (h *FaceDownHand) checkReuse() error {
	if was := h.Records.Commit; was != nil && (was.Table != h.Table || was.Hand != h.Number) {
		return reused(was.Table, was.Hand)
	}
	return nil
}
