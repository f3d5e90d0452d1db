package evidence

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Tell says what one of a face-down hand's Steps did, in a phrase for each move or street, such as "flop: As Kd 2c"
// or "seat 1 shows 9h 9c". A card that the file does not open is "??".
func (c *Case) Tell(step int) (phrases []string) {
	hand := &c.FaceDown.Hand
	if closing, ok := hand.Steps[step].Record.(*proof.Close); ok {
		return []string{tellClose(closing)}
	}
	for _, move := range hand.Steps[step].Moves {
		cards := c.FaceDown.Cards[move.First:][:move.Count]
		switch move.Kind {
		case facedown.Up:
			phrases = append(phrases, c.tellUp(cards)...)
		case facedown.Down:
			phrases = append(phrases, fmt.Sprintf("face down to %s: %s", holder(move.Seat), names(cards)))
		case facedown.Show:
			phrases = append(phrases, tellShow(cards)...)
		}
	}
	return phrases
}

// tellUp splits cards that were dealt face up into streets, if they are whole ones.
func (c *Case) tellUp(cards []proof.DealtCard) (phrases []string) {
	commit := c.FaceDown.Hand.Commit
	if commit.Game.Layout != facedown.Flop {
		return []string{"face up: " + names(cards)}
	}
	first, shared := len(commit.Seats)*commit.Game.Hole, c.sharedCards()
	for rest := cards; len(rest) > 0; {
		at, run := rest[0].Position-first, ""
		if again := boardCards - shared; at >= boardCards && again > 0 {
			at, run = shared+(at-shared)%again, fmt.Sprint(", run ", 1+(at-shared)/again)
		}
		street, begins := streets[at]
		if !begins || street.cards > len(rest) {
			return []string{"board: " + names(cards)}
		}
		phrases, rest = append(phrases, street.name+run+": "+names(rest[:street.cards])), rest[street.cards:]
	}
	return phrases
}

const boardCards = 5

// streets are known by how many cards of the board come before them.
var streets = map[int]struct {
	name  string
	cards int
}{0: {"flop", 3}, 3: {"turn", 1}, 4: {"river", 1}}

// sharedCards says how much of the board its runs have in common. No record does, but players who are all in show
// their cards first, so it is what had been dealt by then.
func (c *Case) sharedCards() (dealt int) {
	for _, step := range c.FaceDown.Hand.Steps {
		for _, move := range step.Moves {
			if move.Kind == facedown.Show {
				return dealt
			}
			if move.Kind == facedown.Up {
				dealt += move.Count
			}
		}
	}
	return dealt
}

// tellShow splits a run of positions among the seats that held them.
func tellShow(cards []proof.DealtCard) (phrases []string) {
	for len(cards) > 0 {
		seat, end := cards[0].Seat, 1
		for end < len(cards) && cards[end].Seat == seat {
			end++
		}
		if seat == facedown.Nobody {
			phrases = append(phrases, "turned over: "+names(cards[:end]))
		} else {
			phrases = append(phrases, fmt.Sprintf("seat %d shows %s", seat, names(cards[:end])))
		}
		cards = cards[end:]
	}
	return phrases
}

func tellClose(c *proof.Close) string {
	switch c.Outcome {
	case proof.Voided:
		return fmt.Sprintf("given up after the deal (%s)", c.Reason)
	case proof.Unused:
		if len(c.Missing) > 0 {
			return fmt.Sprintf("given up before the deal (%s), naming %s as missing", c.Reason, seats(c.Missing))
		}
		return fmt.Sprintf("given up before the deal (%s)", c.Reason)
	case proof.Played:
	}
	return "closed as " + string(c.Outcome)
}

// Limits says, in whole sentences, what the verdict on a face-down hand does not cover.
func (c *Case) Limits() (sentences []string) {
	if c.FaceDown == nil || c.FaceDown.Hand.Commit == nil || c.FaceDown.Verdict == proof.Invalid {
		return nil
	}
	sentences = slices.Concat([]string{c.cardLimit()}, c.cutLimits(), c.readerLimits(), []string{c.historyLimit()})
	return slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
}

func (c *Case) cardLimit() string {
	cards := c.FaceDown.Cards
	closed := len(slices.DeleteFunc(slices.Clone(cards), func(card proof.DealtCard) bool { return card.Name != "" }))
	switch {
	case len(cards) == 0:
		return "No card was checked, since none was dealt."
	case !c.hasLocks:
		return "No card was checked: this file has the records alone, without the locks and the cards."
	case closed == len(cards):
		return "No card was checked: this file opens none."
	case closed > 0:
		return fmt.Sprintf("This file does not open %d of the %d cards dealt, so those were not checked.",
			closed, len(cards))
	}
	return ""
}

func (c *Case) cutLimits() []string {
	hand := &c.FaceDown.Hand
	pledged := seatsWhere(hand, func(t facedown.Ticket) bool { return t.Pledge != nil })
	if len(pledged) == 0 {
		return []string{"No seat pledged a seed, so nothing shows that the house did not choose the cards."}
	}
	count := fmt.Sprintf("%d of %d seats pledged a seed. ", len(pledged), len(hand.Commit.Seats)) +
		"The cut is fair if one of them kept it secret until the commit."
	switch {
	case !c.seedChecked:
		return []string{count, "No seed of yours was checked."}
	case !c.commitChecked:
		return []string{count, "Your seed is there, but without the id of the commit that you disclosed it for, " +
			"that does not show a fair cut."}
	}
	return []string{count}
}

func (c *Case) readerLimits() (sentences []string) {
	hand := &c.FaceDown.Hand
	if keyless := seatsWhere(hand, func(t facedown.Ticket) bool { return t.Key == nil }); len(keyless) > 0 {
		sentences = append(sentences,
			fmt.Sprintf("The game server could read the cards of %s, for want of a key.", seats(keyless)))
	}
	for _, key := range hand.Commit.Escrow {
		sentences = append(sentences,
			fmt.Sprintf("Whoever holds the escrow key %s can read every card after the close.", key))
	}
	return sentences
}

func (c *Case) historyLimit() string {
	r := c.FaceDown
	if r.Tied == nil {
		return "The file has no history, so nothing shows when in the game each card was drawn."
	}
	var untied []string
	for i, step := range r.Hand.Steps {
		if draw, ok := step.Record.(*proof.Draw); ok && r.Tied[i] == proof.Untied {
			untied = append(untied, strconv.Itoa(draw.Number))
		}
	}
	var sentence string
	if len(untied) > 0 {
		sentence = fmt.Sprintf("No context places draw %s in the history. ", list(untied))
	}
	if signed := max(slices.Max(r.Tied), 0); signed < len(r.History) {
		sentence += fmt.Sprintf("The history is unsigned from line %d on, since no context covers it. ", signed+1)
	}
	return sentence + "The history is the game server's account, and was not checked against the game's rules."
}

func seatsWhere(hand *proof.FaceDownHand, holds func(facedown.Ticket) bool) (found []int) {
	for seat, ticket := range hand.Commit.Seats {
		if holds(ticket) {
			found = append(found, seat)
		}
	}
	return found
}

func names(cards []proof.DealtCard) string {
	words := make([]string, len(cards))
	for i, card := range cards {
		words[i] = cmp.Or(card.Name, "??")
	}
	return strings.Join(words, " ")
}

func holder(seat int) string {
	if seat == facedown.Nobody {
		return "nobody"
	}
	return seats([]int{seat})
}

// seats gives "seat 1", or "seats 1, 2 and 4".
func seats(numbers []int) string {
	words := strings.Fields(strings.Trim(fmt.Sprint(numbers), "[]"))
	if len(words) == 1 {
		return "seat " + words[0]
	}
	return "seats " + list(words)
}

func list(words []string) string {
	if last := len(words) - 1; last > 0 {
		return strings.Join(words[:last], ", ") + " and " + words[last]
	}
	return strings.Join(words, "")
}
