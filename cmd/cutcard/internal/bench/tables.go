package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	sampleSize = 200
	patience   = 30 * time.Second // for one call
)

var (
	holdem      = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}
	playerSeeds = slices.Repeat([]string{strings.Repeat("5eed", 16)}, 6) // as long as those of a player's guard
)

type table struct {
	name  string
	first uint64 // of this run's hands
}

// resume finds where a table stands, and closes what a killed run left open.
func resume(ctx context.Context, c *client.Client, name string, faceDown bool) (table, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	found, err := c.Table(ctx, name)
	if err != nil {
		return table{}, err
	}
	var voids []client.Step
	var faceDownVoids []client.FaceDownStep
	for _, n := range found.Open {
		voids = append(voids, client.Void(&client.Hand{Table: name, Number: n}, "bench"))
		faceDownVoids = append(faceDownVoids, (&client.FaceDownHand{Table: name, Number: n}).Void("", "bench"))
	}
	if faceDown {
		return table{name, found.NextHand}, c.DoFaceDown(ctx, faceDownVoids...)
	}
	return table{name, found.NextHand}, c.Do(ctx, voids...)
}

// verifySample sends the steps of some hands again through the client, which
// checks each receipt, the seats and the cards. A repeat gets the record and the
// deck that the run got.
func verifySample(ctx context.Context, c *client.Client, callers []*caller) (verified int, err error) {
	seen := map[table]bool{}
	for i := range sampleSize {
		from := callers[i*len(callers)/sampleSize]
		pick := from.tables[i%len(from.tables)]
		if pick.first += uint64(i * from.rounds / sampleSize); seen[pick] {
			continue
		}
		if err := verify(ctx, c, &client.Hand{Table: pick.name, Number: pick.first}); err != nil {
			return 0, err
		}
		seen[pick] = true
	}
	return len(seen), nil
}

func verify(ctx context.Context, c *client.Client, hand *client.Hand) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.Load(ctx, hand); err != nil {
		return err
	}
	if hand.Outcome != proof.Played {
		return fmt.Errorf("hand %d of table %s was acknowledged, but the log does not have it as played",
			hand.Number, hand.Table)
	}
	return c.Do(ctx, client.Commit(hand, holdem), client.Deal(hand, playerSeeds...), client.Reveal(hand))
}
