package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func (c *Case) compareRevealed(trust *proof.Trust, player testimony) {
	c.compareShown(player.Shown)
	if c.Revealed.Hand.Deal != nil && player.Seed != "" {
		c.compareSeed(player)
	}
	for _, receipt := range player.Refused {
		c.compareRefused(trust, receipt)
	}
}

func (c *Case) compareShown(shown map[int]string) {
	if len(shown) == 0 {
		return
	}
	cards, reveal := c.Revealed.Cards, c.Revealed.Hand.Reveal
	if reveal != nil && reveal.Outcome == proof.Unused {
		c.differ("wrong-card", "The player was shown cards.", "The hand closed as unused, so no card was dealt.")
		return
	}
	if cards == nil {
		c.warn("unrevealed", "The player was shown cards.", "They cannot be compared without a sound reveal.")
		return
	}
	for _, position := range slices.Sorted(maps.Keys(shown)) {
		says := fmt.Sprintf("The player was shown %.16s %s.", shown[position], c.place(position))
		if position < 0 || position >= len(cards) {
			c.differ("wrong-card", says, fmt.Sprintf("The deck has only %d cards.", len(cards)))
		} else if !strings.EqualFold(shown[position], cards[position].String()) {
			c.differ("wrong-card", says, fmt.Sprintf("The seeds put %s there.", cards[position]))
		}
	}
}

func (c *Case) place(position int) string {
	if hands := c.Revealed.Seats; len(hands) > 0 && position >= 0 {
		if each := len(hands[0]); position < each*len(hands) {
			return fmt.Sprintf("as card %d of seat %d", position%each+1, position/each)
		}
		return fmt.Sprintf("as card %d of the board", position-len(hands[0])*len(hands)+1)
	}
	return fmt.Sprintf("at position %d of the deck", position)
}

func (c *Case) compareSeed(player testimony) {
	hand := &c.Revealed.Hand
	logged, want := hand.Deal.Seats, shuffle.SeatHash(hand.Commit.SeedHash, player.Seed)
	seat := slices.Index(logged, want)
	if player.Seat != nil {
		seat = *player.Seat
	}
	says := fmt.Sprintf("The player gave the seed %.300q.", player.Seed)
	switch {
	case seat < 0 && slices.Contains(logged, shuffle.Hash{}):
		c.warn("unseeded", says, "The deal lacks it, and has a seat without a seed. It may have come too late.")
	case seat < 0 || seat >= len(logged):
		c.differ("wrong-seed", says, "The deal has no such seat with that seed.")
	case logged[seat] == want:
		c.Seat = &seat
	case logged[seat] == shuffle.Hash{}:
		c.warn("unseeded", says, fmt.Sprintf("The deal has no seed for seat %d. It may have come too late.", seat))
	default:
		c.differ("wrong-seed", says, fmt.Sprintf("The deal has another seed for seat %d.", seat))
	}
}

// compareRefused asks whether the log signed a receipt that cannot stand beside the hand's own.
func (c *Case) compareRefused(trust *proof.Trust, receipt proof.Receipt) {
	hand := c.Revealed.Hand
	if !signedFor(trust, receipt, hand.Commit.Step, hand.Origin()) {
		c.warn("unreadable", refusedReceipt, unsignedReceipt)
	} else if err := hand.Add(trust, receipt); err != nil {
		c.differ("bad-record", refusedReceipt, fmt.Sprintf("The log signed it for this hand, and %s.", err))
	} else {
		c.warn("refused", refusedReceipt, "The log signed it, and it fits the other records.")
	}
}

const unsignedReceipt = "It is not a record that this log signed for this hand, so it shows nothing."

// signedFor reports whether the log signed the receipt as a record of that hand, however malformed the rest is.
func signedFor(trust *proof.Trust, receipt proof.Receipt, hand proof.Step, origin string) bool {
	at, err := trust.Locate(receipt)
	head := fmt.Sprintf("\ntable %s\nhand %d\n", hand.Table, hand.Hand)
	return err == nil && at.Checkpoint.Origin == origin && strings.Contains(receipt.Record, head)
}
