package seedsvc_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// race sends all the requests at once.
func (b *box) race(requests [][2]string) []wire.Reply {
	replies := make([]wire.Reply, len(requests))
	start := make(chan struct{})
	var racers sync.WaitGroup
	for i, request := range requests {
		racers.Go(func() {
			<-start
			_, text := b.call("POST", "/v1/tables/"+request[0], request[1])
			must.Do(json.Unmarshal(text, &replies[i]))
		})
	}
	close(start)
	racers.Wait()
	return replies
}

func TestRacingDealsGetOneDeck(t *testing.T) {
	b := newBox(t)
	b.step("t/hands/1/commit", "")
	var requests [][2]string
	for i := range 100 {
		requests = append(requests, [2]string{"t/hands/1/deal", fmt.Sprintf(`{"seats":[{"seed":"%d"},{}]}`, i)})
	}
	decks, conflicts := 0, 0
	for _, reply := range b.race(requests) {
		if reply.DeckSeed != nil {
			decks++
		} else if reply.Error.Code == wire.Conflict {
			conflicts++
		}
	}
	if decks != 1 || conflicts != 99 {
		t.Errorf("%d decks and %d conflicts", decks, conflicts)
	}
	b.audit()
}

func TestADealRacingAVoid(t *testing.T) {
	b := newBox(t)
	for n := 1; n <= 50; n++ {
		hand := fmt.Sprintf("t/hands/%d/", n)
		b.step(hand+"commit", "")
		var requests [2][2]string
		requests[n%2], requests[1-n%2] = [2]string{hand + "deal", twoSeats}, [2]string{hand + "reveal", `{"void":"timeout"}`}
		replies := b.race(requests[:])
		deal, void := replies[n%2], replies[1-n%2]
		voided := void.Outcome == proof.Voided && deal.DeckSeed != nil
		unused := void.Outcome == proof.Unused && deal.Error != nil && deal.Error.Code == wire.OutOfOrder
		if !voided && !unused {
			t.Fatalf("the deal gave %+v, and the void %+v", deal, void)
		}
	}
	t.Logf("%+v", b.audit().Total)
}
