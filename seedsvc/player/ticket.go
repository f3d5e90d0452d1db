package player

import (
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
)

const (
	offeredTickets = 2
	keptTickets    = 32 // of those that are no longer offered
)

// secrets are a ticket's. The key does not follow from the seed, which becomes public.
type secrets struct {
	Seed shuffle.Seed
	Key  [32]byte

	PledgedIn uint64 // the hand whose commit has the pledge, which is the only one that may get the seed
	Disclosed bool
}

func newSecrets() (s secrets) {
	rand.Read(s.Seed[:])
	rand.Read(s.Key[:])
	return s
}

func (s secrets) privateKey() *ecdh.PrivateKey {
	key, _ := ecdh.X25519().NewPrivateKey(s.Key[:]) // any 32 bytes are a key
	return key
}

func (s secrets) ticket() facedown.Ticket {
	return facedown.Ticket{Pledge: new(facedown.Pledge(s.Seed)), Key: new(envelope.PublicKey(s.privateKey()))}
}

// Tickets returns the next ticket and a spare, whose secrets are stored. They stay the same until a commit uses one,
// so send them after each commit.
func (p *Player) Tickets() (tickets []facedown.Ticket, err error) {
	err = p.update(func(n *notebook) error {
		for len(n.Offered) < offeredTickets {
			n.Offered = append(n.Offered, newSecrets())
		}
		for _, offered := range n.Offered {
			tickets = append(tickets, offered.ticket())
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return tickets, nil
}

// findTicket gives the hand the secrets of the player's seat, and spends each ticket that the commit shows.
func (n *notebook) findTicket(h *hand) {
	seats := h.records.Commit.Seats
	mine := seats[h.Terms.Seat]
	misplaced := func(ticket facedown.Ticket) {
		for seat, logged := range seats {
			if seat != h.Terms.Seat && overlap(logged, ticket) {
				h.note(wrongKey, fmt.Sprintf("Your ticket is at seat %d, which is not yours.", seat))
			}
		}
	}
	// A ticket that was passed over may be in a commit that never came here, so it is spent too.
	spent := 0
	for i, offered := range n.Offered {
		ticket := offered.ticket()
		if slices.ContainsFunc(seats, func(logged facedown.Ticket) bool { return overlap(logged, ticket) }) {
			spent = i + 1
		}
	}
	offered := n.Offered
	n.Spent, n.Offered = append(n.Spent, offered[:spent]...), offered[spent:]

	for i, own := range slices.Backward(n.Spent) {
		ticket := own.ticket()
		if !overlap(mine, ticket) {
			continue
		}
		if !same(mine.Key, ticket.Key) || mine.Pledge != nil && !same(mine.Pledge, ticket.Pledge) {
			h.note(wrongKey, "Half of the ticket at your seat is not yours.")
			break
		}
		misplaced(mine)
		h.sit(&own, mine)
		n.Spent = append(slices.Delete(n.Spent, i, i+1), own)
		break
	}
	n.Spent = n.Spent[max(0, len(n.Spent)-keptTickets):]
	if h.Secrets != nil {
		return // any rival can copy the player's other tickets from the log, and gains nothing by it
	}
	for _, own := range offered {
		misplaced(own.ticket())
	}
	h.note(foreignTicket, "The key at your seat was not made by this client, so others may read your cards.")
}

func overlap(a, b facedown.Ticket) bool { return same(a.Key, b.Key) || same(a.Pledge, b.Pledge) }

func same[T comparable](a, b *T) bool { return a != nil && b != nil && *a == *b }

// sit takes the secrets that the player's seat was committed with. A pledge belongs to the first commit that has it.
func (h *hand) sit(own *secrets, logged facedown.Ticket) {
	switch {
	case logged.Pledge == nil:
		h.note(uncut, "Your seed is not in this hand, so you did not cut the deck.")
	case own.PledgedIn == 0:
		own.PledgedIn, h.Cuts = h.Terms.Hand, true
	case own.Disclosed && own.PledgedIn < h.Terms.Hand:
		h.note(ticketReused, fmt.Sprintf("You had disclosed the seed of this pledge for hand %d.", own.PledgedIn))
	default:
		h.note(staleTicket, fmt.Sprintf("This pledge belongs to hand %d, so it gives no seed here.", own.PledgedIn))
	}
	h.Secrets = new(*own)
}

// disclose ties the seed to the hand's commit for good. It leaves only once this transaction is durable.
func (n *notebook) disclose(h *hand) *shuffle.Seed {
	h.Disclosed = true
	for i := range n.Spent {
		if n.Spent[i].Key == h.Secrets.Key {
			n.Spent[i].Disclosed = true
		}
	}
	return new(h.Secrets.Seed)
}
