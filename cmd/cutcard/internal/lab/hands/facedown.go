package hands

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDown is a face-down hand. Only Search gives one that is open.
type FaceDown struct {
	proof.FaceDownHand

	// Deck has been checked against the hand's locks. It is nil if none of the log's Keys opens its escrow.
	Deck *facedown.Deck
	// Spoiled is set if an escrow for one of the Keys does not hold the deck.
	Spoiled bool
}

// Sealed reports whether the hand was dealt, yet its cards are not known for want of a key.
func (h FaceDown) Sealed() bool { return h.Deal != nil && h.Deck == nil && !h.Spoiled }

// Pieces returns the deck after the cut, or nil if it was never dealt or is not known.
func (h FaceDown) Pieces() []int {
	if h.Deal == nil || h.Deck == nil {
		return nil
	}
	return h.Deck.Pieces(h.Cut())
}

// unseal opens a closed hand with the log's keys, and notes it if its escrow is spoiled.
func (l *Log) unseal(hand proof.FaceDownHand) FaceDown {
	deck, err := escrow.Deck(hand, l.Keys...)
	spoiled := err != nil && !errors.Is(err, escrow.ErrOtherKey)
	if spoiled {
		l.Spoiled.add(fmt.Sprintf("table %s, hand %d: %v", hand.Commit.Table, hand.Commit.Hand, err))
	}
	return FaceDown{hand, deck, spoiled}
}

const namedSpoiled = 10

// Spoiled tallies the hands whose escrow does not hold their deck. It accuses the house, so it may be told only once
// their records are known to be signed.
type Spoiled struct {
	Hands int64    `json:"hands"`
	First []string `json:"first"` // what is wrong with the first few
}

func (s *Spoiled) add(problem string) {
	if s.Hands++; s.Hands <= namedSpoiled {
		s.First = append(s.First, problem)
	}
}

func (s Spoiled) String() string {
	return fmt.Sprintf("The house spoiled the escrow of %d of the log's hands, which makes the log invalid. "+
		"The first: %s.", s.Hands, strings.Join(s.First, "; "))
}

// WhySealed says why Sealed hands are so, as the end of a sentence.
func (l *Log) WhySealed() string {
	if len(l.Keys) == 0 {
		return "their cards can be read only with --escrow-key"
	}
	return "their commits name none of the escrow keys that were given"
}
