package hands

import (
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDown is a face-down hand. Only Search gives one that is open.
type FaceDown struct {
	proof.FaceDownHand

	// Deck has been checked against the hand's locks. It is nil if none of the log's Keys holds its escrow.
	Deck *facedown.Deck
}

// Sealed reports whether the hand was dealt, yet its cards are not known.
func (h FaceDown) Sealed() bool { return h.Deal != nil && h.Deck == nil }

// Pieces returns the deck after the cut, or nil if it was never dealt or is sealed.
func (h FaceDown) Pieces() []int {
	if h.Deal == nil || h.Deck == nil {
		return nil
	}
	return h.Deck.Pieces(h.Cut())
}

// unseal fails only for an escrow that is spoiled.
func (l *Log) unseal(hand proof.FaceDownHand) (FaceDown, error) {
	deck, err := escrow.Deck(hand, l.Keys...)
	if err != nil && !errors.Is(err, escrow.ErrOtherKey) {
		return FaceDown{}, fmt.Errorf("table %s, hand %d: %w", hand.Commit.Table, hand.Commit.Hand, err)
	}
	return FaceDown{hand, deck}, nil
}

// WhySealed says why Sealed hands are so, as the end of a sentence.
func (l *Log) WhySealed() string {
	if len(l.Keys) == 0 {
		return "their cards can be read only with --escrow-key"
	}
	return "their commits name none of the escrow keys that were given"
}
