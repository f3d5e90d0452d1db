package bench

import (
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const history = "a hand of cutcard bench\n"

// A script is the one face-down hand that every table plays. Real players make a new ticket for each hand, but the
// appliance does the same work for an old one, and the load generator does none.
type script struct {
	steps []step
	keys  []*ecdh.PrivateKey
}

var faceDownHand = sync.OnceValue(func() (s script) {
	var tickets, seeds []string
	for range playerSeeds {
		var seed, private shuffle.Seed
		rand.Read(seed[:])
		rand.Read(private[:])
		key, _ := ecdh.X25519().NewPrivateKey(private[:]) // any 32 bytes are a key
		s.keys, seeds = append(s.keys, key), append(seeds, fmt.Sprintf(`{"seed":"%s"}`, seed))
		pledge := facedown.Pledge(seed)
		tickets = append(tickets, fmt.Sprintf(`{"pledge":"%s","key":"%s"}`, pledge, envelope.PublicKey(key)))
	}
	hashed := fmt.Sprintf(`"context":"%x"`, sha256.Sum256([]byte(history)))
	draw := func(number int, moves string) step {
		return step{op: "draw", draw: number, members: `"moves":[` + moves + `],` + hashed}
	}
	s.steps = []step{
		{op: "commit", members: `"seats":[` + strings.Join(tickets, ",") + `],` + hashed},
		{op: "deal", members: `"seats":[` + strings.Join(seeds, ",") + `]`},
		draw(1, `{"move":"up","count":3}`),
		draw(2, `{"move":"up","count":1}`),
		draw(3, `{"move":"up","count":1}`),
		draw(4, `{"move":"show","position":2,"count":2},{"move":"show","position":8,"count":2}`),
		{op: "close", members: hashed},
	}
	return s
})

// verifyFaceDownSample takes the last hand of some tables, since the appliance has forgotten the others' cards.
func verifyFaceDownSample(ctx context.Context, c *client.Client, trust *proof.Trust, callers []*caller) (int, error) {
	seen := map[string]bool{}
	for i := range sampleSize {
		from := callers[i*len(callers)/sampleSize]
		pick := from.tables[i%len(from.tables)]
		if seen[pick.name] {
			continue
		}
		hand := &client.FaceDownHand{Table: pick.name, Number: pick.first + uint64(from.rounds) - 1}
		if err := verifyFaceDown(ctx, c, trust, hand); err != nil {
			return 0, fmt.Errorf("hand %d of table %s: %w", hand.Number, hand.Table, err)
		}
		seen[pick.name] = true
	}
	return len(seen), nil
}

func verifyFaceDown(ctx context.Context, c *client.Client, trust *proof.Trust, hand *client.FaceDownHand) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.LoadFaceDown(ctx, hand); err != nil {
		return err
	}
	records, script := &hand.Records, faceDownHand()
	if len(records.Steps) != len(script.steps) || records.Close == nil || records.Close.Outcome != proof.Played {
		return fmt.Errorf("%d steps were acknowledged, but the log does not have it so played", len(script.steps))
	}
	deal := records.Steps[1]
	for seat, key := range script.keys {
		feed := hand.Feed(seat, history)
		cards, err := envelope.Open(key, records.Commit.Game, deal.ID, feed.Steps[0].Envelope)
		if err != nil {
			return err
		}
		if err := records.CheckCards(feed.Locks, cards, facedown.DealtTo(deal.Moves, seat)); err != nil {
			return err
		}
	}
	// A trust file with witnesses leaves it undecided, as the socket's receipts have no cosignature.
	if result := trust.VerifyFaceDown(hand.File(history)); result.Verdict == proof.Invalid {
		return fmt.Errorf("it is invalid: %s", result.Problem)
	}
	return nil
}
