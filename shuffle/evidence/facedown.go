package evidence

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// compareFaceDown checks again all that needs no knowledge of the game's rules.
func (c *Case) compareFaceDown(trust *proof.Trust, player testimony) {
	commit := c.FaceDown.Hand.Commit
	c.compareTicket(player)
	c.compareDisclosure(trust, player)
	if player.Setup != nil && (commit.Context == nil || *commit.Context != sha256.Sum256([]byte(*player.Setup))) {
		c.differ("wrong-terms", fmt.Sprintf("The player's screen showed the table as %.300q.", *player.Setup),
			"The commit's context is not the hash of that text.")
	}
	if player.History != nil {
		c.compareHistory(*player.History)
	}
	for _, receipt := range player.Refused {
		c.compareRefusedStep(trust, receipt)
	}
}

func same[T comparable](a, b *T) bool { return a != nil && b != nil && *a == *b }

func (c *Case) compareTicket(player testimony) {
	hand, own := &c.FaceDown.Hand, player.Ticket
	holders := seatsWhere(hand, func(t facedown.Ticket) bool {
		return same(t.Pledge, own.Pledge) || same(t.Key, own.Key)
	})
	if len(holders) == 0 || player.Seat == nil {
		return
	}
	seat := *player.Seat
	says := fmt.Sprintf("The player sat at seat %d, and their ticket had the key %s.", seat, own.Key)
	switch ticket := hand.Commit.Seats[holders[0]]; {
	case !slices.Equal(holders, []int{seat}):
		c.differ("wrong-key", says, fmt.Sprintf("The commit has that ticket's pledge or key at %s.", seats(holders)))
	case own.Key == nil || same(ticket.Key, own.Key):
		c.Seat = &seat
	case ticket.Key == nil:
		c.differ("wrong-key", says, "The commit has their pledge without a key, so the game server got their cards.")
	default:
		c.differ("wrong-key", says, fmt.Sprintf(
			"The commit has their pledge beside the key %s, whose holder could read their cards.", ticket.Key))
	}
}

// compareDisclosure looks for a deck that was locked after the player's seed was known.
func (c *Case) compareDisclosure(trust *proof.Trust, player testimony) {
	hand := &c.FaceDown.Hand
	seed, err := shuffle.ParseHex(player.Seed)
	pledge := facedown.Pledge(shuffle.Seed(seed))
	pledged := func(t facedown.Ticket) bool { return same(t.Pledge, &pledge) }
	holders := seatsWhere(hand, pledged)
	if err != nil || len(holders) == 0 {
		return
	}
	c.seedChecked, c.commitChecked = true, same(player.Commit, &hand.Steps[0].ID)
	if c.commitChecked || player.Commit == nil {
		return
	}
	records := fmt.Sprintf("This is another commit, and it has the pledge of that seed at %s.", seats(holders))
	for _, receipt := range player.Refused {
		var earlier proof.FaceDownHand
		step, err := earlier.Add(trust, receipt)
		if err == nil && step.ID == *player.Commit && len(seatsWhere(&earlier, pledged)) > 0 {
			records += fmt.Sprintf(" The log also signed that first commit, for hand %d of table %s, with the same "+
				"pledge. A house that knows the seed can choose the deck.", step.Hand, step.Table)
			break
		}
	}
	c.differ("ticket-reused", fmt.Sprintf("The player disclosed their seed for the commit %s.", player.Commit), records)
}

// compareHistory allows either history to be ahead of the other, since that is only lag.
func (c *Case) compareHistory(seen string) {
	r, i := c.FaceDown, 0
	for line := range strings.Lines(seen) {
		if line = strings.TrimSuffix(line, "\n"); i < len(r.History) && i < slices.Max(r.Tied) && line != r.History[i] {
			c.differ("wrong-history", fmt.Sprintf("The player saw line %d of the history as %.300q.", i+1, line),
				fmt.Sprintf("The history that the log signed has %.300q there.", r.History[i]))
			return
		}
		i++
	}
}

// compareRefusedStep asks whether the log signed a receipt that cannot stand beside the hand's own. One that merely
// comes after a gap, or belongs to another hand, is left to the guard's findings.
func (c *Case) compareRefusedStep(trust *proof.Trust, receipt proof.Receipt) {
	hand := c.FaceDown.Hand
	if !signedFor(trust, receipt, hand.Commit.Step, hand.Origin()) {
		return
	}
	if after, ok := afterOf(receipt); ok && after.Index > hand.Steps[len(hand.Steps)-1].Index {
		c.gap = &after
		return
	}
	if _, err := hand.Add(trust, receipt); err != nil {
		c.differ("conflict", refusedReceipt, fmt.Sprintf("The log signed it for this hand, and %s.", err))
	}
}

func afterOf(receipt proof.Receipt) (after proof.Link, ok bool) {
	record, _ := proof.ParseAnyRecord([]byte(receipt.Record))
	switch r := record.(type) {
	case *proof.FaceDownDeal:
		return r.After, true
	case *proof.Draw:
		return r.After, true
	case *proof.Close:
		return r.After, true
	case *proof.FaceDownCommit, *proof.Commit, *proof.Deal, *proof.Reveal, *proof.Event:
	}
	return proof.Link{}, false
}
