package player

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
)

// admit checks the commit of a hand that the player has not seen before.
func (n *notebook) admit(terms Terms, feed client.Feed) (*hand, error) {
	if terms.Seat < 0 || terms.Seat >= terms.Seats {
		return nil, fmt.Errorf("there is no seat %d among %d", terms.Seat, terms.Seats)
	}
	if terms.Hand <= n.Forgotten { // without its notes, the player's own seed and actions would look forged
		return nil, fmt.Errorf("hand %d is older than those that the player remembers", terms.Hand)
	}
	h := &hand{Terms: terms, Locks: feed.Locks, Fed: 1, Heard: time.Now()}
	if _, err := h.records.Add(n.config.Trust, feed.Commit); err != nil {
		return nil, fmt.Errorf("the commit of hand %d: %w", terms.Hand, err)
	}
	commit := h.records.Commit
	if commit.Table != n.Table || commit.Hand != terms.Hand {
		return nil, fmt.Errorf("the feed is of hand %d of table %s", commit.Hand, commit.Table)
	}
	if n.Origin != "" && n.Origin != h.records.Origin() {
		return nil, fmt.Errorf("the player's file is for the log %s; give each log a file of its own", n.Origin)
	}
	if err := h.records.CheckLocks(feed.Locks); err != nil {
		return nil, err
	}
	n.Origin, h.Logged = h.records.Origin(), h.records.File()

	for _, key := range commit.Escrow {
		if !slices.Contains(n.config.Escrow, key) {
			h.note(unknownEscrow, "Your cards could be read later with an escrow key that this client does not know.")
		}
	}
	if terms.Seat < len(commit.Seats) { // if not, the terms are wrong
		n.findTicket(h)
	}
	if err := n.chain(h); err != nil {
		return nil, err
	}
	return h, n.advance(h)
}

// checkTerms holds the screen to the commit, at each feed.
func (h *hand) checkTerms(terms Terms) {
	commit := h.records.Commit
	if commit.Game != terms.Game || len(commit.Seats) != terms.Seats || commit.Ref != terms.Ref ||
		!hashes(commit.Context, terms.Setup) || terms.Seat != h.Terms.Seat {
		h.note(wrongTerms, "The hand that was committed is not the game, players and stakes that you were shown.")
	}
}

func hashes(context *shuffle.Hash, text string) bool {
	return context != nil && *context == sha256.Sum256([]byte(text))
}

// chain checks that the commit follows the table's commit before, and that the next one follows it.
func (n *notebook) chain(h *hand) error {
	number := h.Terms.Hand
	for _, neighbour := range []uint64{number - 1, number + 1} {
		other, err := n.hand(neighbour)
		if errors.Is(err, errUnknownHand) {
			continue
		} else if err != nil {
			return err
		}
		earlier, later := other, h
		if neighbour > number {
			earlier, later = h, other
		}
		if later.records.Commit.After != earlier.records.Steps[0].Link {
			h.refuse(*other.Logged.Commit, conflict, "The table's commits do not join up: the log has forked.")
		}
		if later.Skipped { // the hand that was missed has come late
			later.Skipped = false
			if err := n.save(later); err != nil {
				return err
			}
		}
	}
	return nil
}

// advance makes h the latest hand, if it is, and prunes those that this makes old.
func (n *notebook) advance(h *hand) error {
	number := h.Terms.Hand
	if number <= n.Latest {
		return nil
	}
	h.Skipped = n.Seated && number > n.Latest+1
	previous := n.Latest
	n.Latest, n.Seated = number, true
	for age := range min(previous, keptVerified) {
		if previous-age+keptVerified > number {
			continue
		}
		if old, err := n.hand(previous - age); err == nil {
			if err := n.prune(old); err != nil {
				return err
			}
		}
	}
	return nil
}
