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
		c.warn("seed-late", says, "The deal lacks it, and has a seat without a seed. It may have come too late.")
	case seat < 0 || seat >= len(logged):
		c.differ("seed-missing", says, "The deal has no such seat with that seed.")
	case logged[seat] == want:
		c.Seat = &seat
	case slices.Contains(logged, want):
		c.differ("seed-missing", says, fmt.Sprintf("The deal has it at seat %d, not at seat %d.",
			slices.Index(logged, want), seat))
	case logged[seat] == shuffle.Hash{}:
		c.warn("seed-late", says, fmt.Sprintf("The deal has no seed for seat %d. It may have come too late.", seat))
	default:
		c.differ("seed-missing", says, fmt.Sprintf("The deal has another seed for seat %d.", seat))
	}
}

// compareRefused asks whether the log signed a receipt that cannot stand beside the hand's own.
func (c *Case) compareRefused(trust *proof.Trust, receipt proof.Receipt) {
	hand := c.Revealed.Hand
	if later := brokenLink(trust, &hand, receipt); later != nil {
		c.differ("conflict", refusedReceipt, fmt.Sprintf(
			"The log signed it as the commit of hand %d, and it does not follow from this hand.", later.Hand))
	} else if !signedFor(trust, receipt, hand.Commit.Step, hand.Origin()) {
		c.warn("unreadable", refusedReceipt, unsignedReceipt)
	} else if err := hand.Add(trust, receipt); err != nil {
		c.differ("bad-receipt", refusedReceipt, fmt.Sprintf("The log signed it for this hand, and %s.", err))
	} else {
		c.warn("refused", refusedReceipt, "The log signed it, and it fits the other records.")
	}
}

// brokenLink returns the receipt's record if it is a later commit of the table that reuses this hand's seed, or is the
// next and builds on another.
func brokenLink(trust *proof.Trust, hand *proof.Hand, receipt proof.Receipt) *proof.Commit {
	record, _ := proof.ParseRecord([]byte(receipt.Record))
	later, ok := record.(*proof.Commit)
	own := hand.Commit
	if !ok || later.Table != own.Table || later.Hand <= own.Hand ||
		!signedFor(trust, receipt, later.Step, hand.Origin()) {
		return nil
	}
	if later.SeedHash == own.SeedHash || later.Hand == own.Hand+1 && later.PrevHash != own.SeedHash {
		return later
	}
	return nil
}

const unsignedReceipt = "It is not a record that this log signed for this hand, so it shows nothing."

// signedFor reports whether the log signed the receipt as a record of that hand, however malformed the rest is.
func signedFor(trust *proof.Trust, receipt proof.Receipt, hand proof.Step, origin string) bool {
	at, err := trust.Locate(receipt)
	head := fmt.Sprintf("\ntable %s\nhand %d\n", hand.Table, hand.Hand)
	return err == nil && at.Checkpoint.Origin == origin && strings.Contains(receipt.Record, head)
}
