package dealer

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A cutDeck is all that fixes a dealt hand's cards, and who may read them.
type cutDeck struct {
	table    string
	hand     uint64
	game     facedown.Game
	seed     state.Seed
	commitID shuffle.Hash
	tickets  []facedown.Ticket
	seeds    []*shuffle.Seed
}

func cutDeckOf(t *hand.Turn) cutDeck {
	open := t.Open[0].FaceDown
	return cutDeck{t.Name, t.Step.Hand, open.Play.Game, t.Secrets[0].Seed, open.CommitID, open.Tickets, open.Seeds}
}

// give answers a deal, which is draw 0, or a draw. The moves are those of the entry's record. No card is
// opened until the reply is written, which is after the record's release, and in the caller's goroutine.
func (d cutDeck) give(entry hand.Entry, draw int, moves []facedown.Move) hand.Answer {
	given := hand.Answer{Entry: entry, Access: d.access(`"draw":` + strconv.Itoa(draw))}
	for _, move := range moves {
		if move.Kind == facedown.Down {
			given.Envelopes++
		}
	}
	given.Members = func(b []byte) ([]byte, error) {
		open, err := d.opener()
		if err != nil {
			return nil, err
		}
		reply := wire.FaceDownReply{Draw: draw, Seats: make([]wire.SeatCards, len(d.tickets))}
		if draw > 0 {
			reply.Cards = open(facedown.FaceUp(moves))
		}
		id := proof.RecordID(entry.Text)
		for seat, ticket := range d.tickets {
			if positions := facedown.DealtTo(moves, seat); len(positions) > 0 {
				if reply.Seats[seat], err = address(open(positions), ticket.Key, id); err != nil {
					return nil, err
				}
			}
		}
		return appendMembers(b, &reply)
	}
	return given
}

func (d cutDeck) opener() (func(positions []int) []facedown.Opening, error) {
	deck, err := facedown.NewDeck(d.game, d.seed.Expose())
	if err != nil {
		return nil, err
	}
	cut := facedown.NewCut(d.game, d.commitID, d.seeds)
	return func(positions []int) []facedown.Opening { return deck.Open(cut, positions) }, nil
}

// address leaves a seat's cards in the clear only if the commit logged that it has no key.
func address(cards []facedown.Opening, key *facedown.Key, stepID shuffle.Hash) (wire.SeatCards, error) {
	if key == nil {
		return wire.SeatCards{Cards: cards}, nil
	}
	sealed, err := envelope.Seal(*key, stepID, cards)
	if errors.Is(err, envelope.ErrKey) {
		return wire.SeatCards{}, nil // one player's bad key must not stop the others' hand
	}
	return wire.SeatCards{Envelope: sealed}, err
}

// access names some of the deck's cards for the access log.
func (d cutDeck) access(which string) string {
	return fmt.Sprintf(`"table":"%s","hand":%d,"face_down":true,%s`, d.table, d.hand, which)
}

// answer is for a reply without a card.
func answer(entry hand.Entry, reply wire.FaceDownReply) hand.Answer {
	return hand.Answer{Entry: entry, Members: func(b []byte) ([]byte, error) { return appendMembers(b, &reply) }}
}

func appendMembers(b []byte, reply *wire.FaceDownReply) ([]byte, error) {
	object, err := json.Marshal(reply)
	if err != nil || string(object) == "{}" {
		return b, err
	}
	return append(append(b, ','), object[1:len(object)-1]...), nil
}
