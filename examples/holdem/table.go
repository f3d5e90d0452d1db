package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// patience is how long the client may keep repeating a request.
const patience = 30 * time.Second

var holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

type table struct {
	name      string
	players   int
	lastHand  uint64
	crashHand uint64
	appliance *client.Client
	trust     *proof.Trust
}

func (t *table) run(ctx context.Context) error {
	hand, next, err := t.open(ctx)
	if err != nil {
		return err
	}
	for hand != nil {
		// A game takes its bets between these, and shows each player only their own cards.
		t.say(hand, "hole", hand.Seats)
		t.say(hand, "flop", hand.Board[:3])
		if hand.Number == t.crashHand {
			return nil
		}
		t.say(hand, "turn and river", hand.Board[3:])

		// One round trip a hand: reveal this one, deal the next, commit the one after.
		steps := []client.Step{client.Reveal(hand)}
		if next != nil {
			steps = append(steps, client.Deal(next, t.collectSeeds()...))
		}
		after := t.hand(hand.Number + 2)
		if after != nil {
			steps = append(steps, client.Commit(after, holdem))
		}
		if err := t.do(ctx, steps...); err != nil {
			return err
		}
		// This is what any player can do with the hand file.
		result := t.trust.Verify(hand.File)
		t.say(hand, string(result.Verdict), result.Board)
		hand, next = next, after
	}
	return nil
}

// open leaves the table's oldest open hand dealt and the next one committed,
// wherever an earlier run stopped. A step that was already taken is a harmless repeat.
func (t *table) open(ctx context.Context) (hand, next *client.Hand, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	state, err := t.appliance.Table(ctx, t.name)
	if err != nil {
		return nil, nil, err
	}
	first := state.NextHand - uint64(len(state.Open))
	if hand, next = t.hand(first), t.hand(first+1); hand == nil {
		return nil, nil, nil
	}
	steps := []client.Step{client.Commit(hand, holdem)}
	if next != nil {
		steps = append(steps, client.Commit(next, holdem))
	}
	if err := t.do(ctx, steps...); err != nil {
		return nil, nil, err
	}
	if err := t.appliance.Load(ctx, hand); err != nil {
		return nil, nil, err
	}
	if hand.Cards != nil {
		t.say(hand, "carries on, committed as", hand.SeedHash)
		return hand, next, nil
	}
	return hand, next, t.do(ctx, client.Deal(hand, t.collectSeeds()...))
}

// hand returns nil past the last one, so that nothing is left open at the end.
func (t *table) hand(number uint64) *client.Hand {
	if number > t.lastHand {
		return nil
	}
	return &client.Hand{Table: t.name, Number: number}
}

// collectSeeds stands in for the players. A game sends each their seat and the
// hand's File.Commit, and their clients answer with a seed.
func (t *table) collectSeeds() []string {
	seeds := make([]string, t.players)
	for seat := range seeds {
		seeds[seat] = rand.Text()
	}
	return seeds
}

func (t *table) do(ctx context.Context, steps ...client.Step) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return t.appliance.Do(ctx, steps...)
}

func (t *table) say(hand *client.Hand, what string, value any) {
	fmt.Printf("%s hand %d %s: %v\n", t.name, hand.Number, what, value)
}
