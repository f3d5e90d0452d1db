package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// explain says what the signed records show about one of the guard's findings. Whether a move or a payout was right
// depends on the game's rules, so it lays out the facts for a reader who knows them.
func (c *Case) explain(f finding, player testimony) string {
	if c.FaceDown == nil || c.FaceDown.Hand.Commit == nil {
		return ""
	}
	r := c.FaceDown
	last := len(r.Hand.Steps) - 1
	switch f.Code {
	case "wrong-key", "foreign-ticket", "uncut":
		return c.explainTicket(player.Seat)
	case "wrong-terms":
		commit, game := r.Hand.Commit, r.Hand.Commit.Game
		return fmt.Sprintf("The commit has %d seats, deck %s %d, %d jokers, layout %s %d and ref %s.",
			len(commit.Seats), game.Deck, game.Count, game.Jokers, game.Layout, game.Hole, cmp.Or(commit.Ref, "(none)"))
	case "unopened":
		return c.explainCards(player.Seat) + unsignedCards
	case "false-card":
		return "A card that does not fit the committed locks is not the one that was dealt. " + unsignedCards
	case "wrong-payout", "illegal-line", "forged-action":
		return c.explainEnding()
	case "hidden-step":
		if c.gap != nil {
			return fmt.Sprintf("The log signed a step of this hand that follows entry %d, which is not in this file. "+
				"The publisher's copy of the hand shows what that entry did.", c.gap.Index)
		}
	case "given-up", "named-missing":
		if r.Hand.Close != nil {
			return "The hand was " + tellClose(r.Hand.Close) + "."
		}
	case "unclosed":
		if r.Hand.Close == nil {
			return "The file has no close."
		}
	}
	if f.Step == nil || *f.Step < 0 || *f.Step >= last {
		return ""
	}
	return c.explainStep(*f.Step + 1)
}

const unsignedCards = "Envelopes and openings are not signed, so what was sent is the player's word."

func (c *Case) explainTicket(seat *int) string {
	tickets := c.FaceDown.Hand.Commit.Seats
	if seat == nil || *seat < 0 || *seat >= len(tickets) {
		return ""
	}
	pledge, key := "no pledge", "no key, so the game server got its cards"
	if own := tickets[*seat].Pledge; own != nil {
		pledge = "the pledge " + own.String()
	}
	if own := tickets[*seat].Key; own != nil {
		key = "the key " + own.String() + ", whose holder can read its cards"
	}
	return fmt.Sprintf("The commit gives seat %d %s and %s.", *seat, pledge, key)
}

func (c *Case) explainStep(i int) string {
	r := c.FaceDown
	sentence := fmt.Sprintf("Entry %d of the log is this step: %s.",
		r.Hand.Steps[i].Index, strings.Join(c.Tell(i), "; "))
	switch {
	case r.Tied == nil || r.Tied[i] == proof.Untied:
		return sentence + " The file has no history that the step is tied to, so its moment is the player's word."
	case r.Tied[i] == 0:
		return sentence + " Its context shows that it came before the first line of the history."
	}
	return fmt.Sprintf("%s Its context shows that it came straight after line %d of the history, %.300q.",
		sentence, r.Tied[i], r.History[r.Tied[i]-1])
}

func (c *Case) explainCards(seat *int) string {
	var held []proof.DealtCard
	for _, card := range c.FaceDown.Cards {
		if same(seat, &card.Seat) {
			held = append(held, card)
		}
	}
	if len(held) == 0 {
		return ""
	}
	return fmt.Sprintf("The records give %d cards to seat %d, which this file opens as %s. ",
		len(held), *seat, names(held))
}

func (c *Case) explainEnding() string {
	r := c.FaceDown
	if r.Tied == nil || slices.Max(r.Tied) < 1 {
		return "The log signed no line of this history."
	}
	signed := slices.Max(r.Tied)
	sentence := fmt.Sprintf("The log signed the history up to line %d, %.300q.", signed, r.History[signed-1])
	if signed < len(r.History) {
		sentence += " The lines after it are the player's word."
	}
	return sentence + " Read it against the cards and the game's rules."
}
