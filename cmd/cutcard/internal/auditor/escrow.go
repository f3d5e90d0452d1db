package auditor

import (
	"crypto/ecdh"
	"errors"
	"fmt"
	"maps"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/escrow"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Escrow tallies the closed face-down hands by what the auditor's keys made of them.
type Escrow struct {
	Checked   int64 `json:"checked"`    // the seed in escrow makes the committed locks
	Spoiled   int64 `json:"spoiled"`    // it does not
	OtherKeys int64 `json:"other_keys"` // the commit names none of the keys
}

// A keyUse is true for each key that the audit was given, and false for any other that a closed hand has named.
type keyUse map[facedown.Key]bool

// goOnFrom refuses keys with which a state would pass hands that it has not checked.
func (now keyUse) goOnFrom(earlier keyUse) error {
	if (len(now) == 0) != (len(earlier) == 0) {
		return errors.New("give --escrow-key either in every run of one state or in none")
	}
	for key, used := range earlier {
		if used && !now[key] {
			return fmt.Errorf("it was made with the escrow key %s, so give that --escrow-key too", key)
		}
		if !used && now[key] {
			return fmt.Errorf("it has passed over hands in escrow with the key %s; to check them, start a new one", key)
		}
	}
	maps.Copy(now, earlier)
	return nil
}

// CheckDecks has the audit open each closed face-down hand that is in escrow with one of the keys.
func (a *Auditor) CheckDecks(keys []*ecdh.PrivateKey) {
	a.escrow, a.keysUsed = &Escrow{}, keyUse{}
	for _, key := range keys {
		a.keysUsed[envelope.PublicKey(key)] = true
	}
	a.entries.OnFaceDownHand = func(hand proof.FaceDownHand) {
		for _, named := range hand.Commit.Escrow {
			if _, known := a.keysUsed[named]; a.keeping && !known {
				a.keysUsed[named] = false
			}
		}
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
