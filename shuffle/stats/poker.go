package stats

import (
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/shuffle"
)

// A sample does not say how many seats were dealt in, and the board follows the
// last seat's cards. So each shuffle is dealt for every size of table.
const (
	boardCards  = 5
	leastSeats  = 2
	mostSeats   = 10 // for made hands and winners; starting hands and boards go on to the end of the deck
	holdemCards = 2
	omahaCards  = 4
)

// A tally counts the classes of hand that come at each of some places.
type tally struct {
	places []string
	counts []int64 // by class, then place
}

func newTally(classes int, places []string) tally {
	return tally{places, make([]int64, classes*len(places))}
}

func (t *tally) add(place, class int) { t.counts[class*len(t.places)+place]++ }

// result searches each event at each place, where its count is binomial.
func (t *tally) result(name string, shuffles int64, events []event) Result {
	var s search
	for _, e := range events {
		counts := make([]int64, len(t.places))
		for _, class := range e.classes {
			for place := range counts {
				counts[place] += t.counts[class*len(counts)+place]
			}
		}
		s.binomials(counts, shuffles, e.chance, func(place int) string { return t.places[place] + " " + e.name })
	}
	return s.result(name)
}

// poker tests what players complain about, for one deck.
type poker struct {
	deck                               shuffle.Deck
	sets                               [maxKinds]cardSet
	shuffles                           int64
	holdem, omaha, flops, boards, made tally
	wins                               [mostSeats + 1][]int64 // outright, by size of table, then seat
}

func newPoker(deck shuffle.Deck, cards []shuffle.Card) *poker {
	t := &poker{deck: deck}
	for kind, card := range cards {
		t.sets[kind] = setOf(card)
	}
	seats := func(each int) (names []string) {
		for seat := range (len(cards) - boardCards) / each {
			names = append(names, fmt.Sprintf("seat %d (cards %d to %d)", seat, seat*each+1, (seat+1)*each))
		}
		return names
	}
	boards := func(name string, size int) (names []string) {
		for n := leastSeats; n*holdemCards+boardCards <= len(cards); n++ {
			first := n*holdemCards + 1
			last := first + size - 1
			names = append(names, fmt.Sprintf("the %s of %d-seat hold'em (cards %d to %d)", name, n, first, last))
		}
		return names
	}
	var showdowns []string
	for n := leastSeats; n <= mostSeats; n++ {
		t.wins[n] = make([]int64, n)
		for seat := range n {
			showdowns = append(showdowns, seatOf(seat, n))
		}
	}
	t.holdem, t.omaha = newTally(startingClasses, seats(holdemCards)), newTally(textureClasses, seats(omahaCards))
	t.flops, t.boards = newTally(textureClasses, boards("flop", 3)), newTally(textureClasses, boards("board", 5))
	t.made = newTally(len(categoryNames), showdowns)
	return t
}

func seatOf(seat, seats int) string { return fmt.Sprintf("seat %d of %d-seat hold'em", seat, seats) }

func (t *poker) add(current, _ order) {
	t.shuffles++
	var top [maxKinds + 1]cardSet // top[n] holds the first n cards
	for i, card := range current {
		top[i+1] = top[i] | t.sets[card]
	}
	cards := func(first, count int) cardSet { return top[first+count] &^ top[first] }
	for seat := range t.holdem.places {
		t.holdem.add(seat, startingClass(cards(seat*holdemCards, holdemCards)))
	}
	for seat := range t.omaha.places {
		t.omaha.add(seat, textureClass(cards(seat*omahaCards, omahaCards)))
	}
	for place := range t.boards.places {
		first := (leastSeats + place) * holdemCards
		t.flops.add(place, textureClass(cards(first, 3)))
		t.boards.add(place, textureClass(cards(first, boardCards)))
	}
	place := 0
	for n := leastSeats; n <= mostSeats; n++ {
		var strengths [mostSeats]strength
		for seat := range n {
			strengths[seat] = evaluate(cards(seat*holdemCards, holdemCards) | cards(n*holdemCards, boardCards))
			t.made.add(place, strengths[seat].category())
			place++
		}
		best := slices.Max(strengths[:n])
		if winner := slices.Index(strengths[:n], best); !slices.Contains(strengths[winner+1:n], best) {
			t.wins[n][winner]++
		}
	}
}

func (t *poker) results() []Result {
	odds := oddsOf[t.deck]()
	return []Result{
		t.holdem.result("poker: hold'em starting hands", t.shuffles, odds.holdem),
		t.omaha.result("poker: Omaha starting hands", t.shuffles, odds.omaha),
		t.flops.result("poker: flops", t.shuffles, odds.flops),
		t.boards.result("poker: boards", t.shuffles, odds.boards),
		t.made.result("poker: made hands by seat", t.shuffles, odds.made),
		t.winners(),
	}
}

// Seats are alike, so each has the same chance at a pot that is not split.
func (t *poker) winners() Result {
	var s search
	for n := leastSeats; n <= mostSeats; n++ {
		var pots int64
		for _, won := range t.wins[n] {
			pots += won
		}
		s.binomials(t.wins[n], pots, 1/float64(n), func(seat int) string { return seatOf(seat, n) + " wins outright" })
	}
	return s.result("poker: winners by seat")
}
