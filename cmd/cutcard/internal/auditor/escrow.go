package auditor

import (
	"crypto/ecdh"
	"errors"
	"fmt"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Escrow tallies the closed face-down hands by what the auditor's keys made of them.
type Escrow struct {
	Checked   int64 `json:"checked"`    // the seed in escrow makes the committed locks
	Spoiled   int64 `json:"spoiled"`    // it does not
	OtherKeys int64 `json:"other_keys"` // the commit names none of the keys
}

// CheckDecks has the audit open each closed face-down hand that is in escrow with one of the keys.
func (a *Auditor) CheckDecks(keys []*ecdh.PrivateKey) {
	a.escrow = &Escrow{}
	a.entries.OnFaceDownHand = func(hand proof.FaceDownHand) {
		switch _, err := escrow.Deck(hand, keys...); {
		case err == nil:
			a.escrow.Checked++
		case errors.Is(err, escrow.ErrOtherKey):
			a.escrow.OtherKeys++
		default:
			a.escrow.Spoiled++
			a.entries.Accuse(hand.LastAt.Index,
				fmt.Errorf("table %s, hand %d: %w", hand.Commit.Table, hand.Commit.Hand, err))
		}
	}
}

// doubts keeps an audit with the wrong key from passing for one that checked the decks.
func (e *Escrow) doubts() []error {
	if e == nil || e.OtherKeys == 0 || e.Checked+e.Spoiled > 0 {
		return nil
	}
	return []error{errors.New("no hand is in escrow with your key, so no deck was checked; is it the right key?")}
}
