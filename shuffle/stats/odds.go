package stats

import (
	"fmt"
	"math/bits"
	"slices"
	"sync"

	"github.com/cutcard/cutcard/shuffle"
)

// An event is something that a player would notice, as the classes of hand that have it.
type event struct {
	name    string
	classes []int
	chance  float64
}

// pokerOdds are exact: they come from a count of every hand that the deck can deal.
type pokerOdds struct{ holdem, omaha, flops, boards, made []event }

var oddsOf = map[shuffle.Deck]func() pokerOdds{
	shuffle.Standard: sync.OnceValue(func() pokerOdds { return countOdds(shuffle.Standard) }),
	shuffle.Spanish:  sync.OnceValue(func() pokerOdds { return countOdds(shuffle.Spanish) }),
	shuffle.Short:    sync.OnceValue(func() pokerOdds { return countOdds(shuffle.Short) }),
}

func countOdds(deck shuffle.Deck) pokerOdds {
	cards, _ := shuffle.Game{Deck: deck, Decks: 1, Layout: shuffle.Shoe}.Unshuffled() // a known deck
	textures := func(size int) []event {
		return eventsOf(countHands(cards, size, textureClasses, textureClass), textureEvents)
	}
	return pokerOdds{
		holdem: eventsOf(countHands(cards, holdemCards, startingClasses, startingClass), startingEvents),
		omaha:  textures(omahaCards), flops: textures(3), boards: textures(boardCards),
		made: eventsOf(countMadeHands(cards), madeEvents),
	}
}

// eventsOf takes the number of hands in each class, and what events a class has.
func eventsOf(ways []int64, names func(class int) []string) (events []event) {
	var total int64
	hands := map[string]int64{}
	for class, count := range ways {
		if total += count; count == 0 {
			continue
		}
		for _, name := range names(class) {
			if hands[name] == 0 {
				events = append(events, event{name: name})
			}
			e := &events[slices.IndexFunc(events, func(e event) bool { return e.name == name })]
			e.classes, hands[name] = append(e.classes, class), hands[name]+count
		}
	}
	for i, e := range events {
		events[i].chance = float64(hands[e.name]) / float64(total)
	}
	return events
}

func countHands(cards []shuffle.Card, size, classes int, classOf func(cardSet) int) []int64 {
	ways := make([]int64, classes)
	var extend func(hand cardSet, from, left int)
	extend = func(hand cardSet, from, left int) {
		if left == 0 {
			ways[classOf(hand)]++
			return
		}
		for i := from; i <= len(cards)-left; i++ {
			extend(hand|setOf(cards[i]), i+1, left-1)
		}
	}
	extend(0, 0, size)
	return ways
}

// countMadeHands counts the seven-card hands of each category without visiting all 134 million.
// It chooses, for each rank, whether the hand has the club and how many of the other three cards.
// Only one suit can make a flush, so those in clubs stand for a quarter of all.
func countMadeHands(cards []shuffle.Card) []int64 {
	ways := make([]int64, len(categoryNames))
	var extend func(hand holding, clubs []shuffle.Card, left int, hands int64)
	extend = func(hand holding, clubs []shuffle.Card, left int, hands int64) {
		if left == 0 {
			withoutFlush := hand
			withoutFlush.suited = 0
			ways[withoutFlush.category()] += hands
			if bits.OnesCount16(hand.suited) >= 5 {
				ways[withoutFlush.category()] -= suits * hands
				ways[hand.category()] += suits * hands
			}
			return
		}
		for i, club := range clubs {
			rank, more := uint16(setOf(club)), hand
			for count := 1; count <= min(left, suits); count++ {
				more.include(rank)
				withClub := more
				withClub.suited |= rank
				extend(withClub, clubs[i+1:], left-count, hands*waysOfThree[count-1])
				extend(more, clubs[i+1:], left-count, hands*waysOfThree[count])
			}
		}
	}
	extend(holding{}, cards[:len(cards)/suits], holdemCards+boardCards, 1)
	return ways
}

// waysOfThree is the number of ways to choose that many cards from three.
var waysOfThree = [...]int64{1, 3, 3, 1, 0}

var categoryNames = []string{
	"only a high card", "one pair", "two pair", "three of a kind", "a straight", "a flush", "a full house",
	"four of a kind", "a straight flush",
}

func madeEvents(category int) []string {
	names := []string{"makes " + categoryNames[category]}
	for _, name := range categoryNames[1:min(category+1, len(categoryNames)-1)] {
		names = append(names, "makes "+name+" or better")
	}
	return names
}

// A starting class is a hold'em hand as players name it, such as AKs.
const startingClasses = rankCount * rankCount * 2

func startingClass(hand cardSet) int {
	a, b := bits.TrailingZeros64(uint64(hand)), bits.Len64(uint64(hand))-1
	class := (max(a%16, b%16)*rankCount + min(a%16, b%16)) * 2
	if a/16 == b/16 {
		class++
	}
	return class
}

func startingEvents(class int) []string {
	high, low, suited := class/2/rankCount, class/2%rankCount, class%2 == 1
	name := rankName(high) + rankName(low)
	return trueOf([]fact{
		{name, high == low}, {name + "s", suited}, {name + "o", high != low && !suited},
		{"a pair", high == low}, {"a pair of jacks or better", high == low && low >= jack},
		{"suited cards", suited}, {"suited connectors", suited && high == low+1},
		{"an ace", high == ace}, {"two cards above nine", low >= ten}, {"no card above nine", high < ten},
	}, "holds ")
}

func rankName(rank int) string { return shuffle.Card(rank).String()[:1] }

// A texture class sums up three to five cards: their category, and the most of one suit, the most
// ranks in a row and the cards above nine, each 0 to 5.
const textureClasses = 9 * 6 * 6 * 6

func textureClass(hand cardSet) int {
	const highCards = (1<<rankCount - 1<<ten) * 0x0001_0001_0001_0001
	held, oneSuit, inARow := holdingFrom(hand), 0, 0
	for rest := hand; rest != 0; rest >>= 16 {
		oneSuit = max(oneSuit, bits.OnesCount16(uint16(rest)))
	}
	for run := withLowAce(held.once); run != 0; run &= run >> 1 {
		inARow++
	}
	return ((held.category()*6+oneSuit)*6+inARow)*6 + bits.OnesCount64(uint64(hand&highCards))
}

func textureEvents(class int) []string {
	category, oneSuit, inARow, high := class/216, class/36%6, class/6%6, class%6
	facts := []fact{{categoryNames[category], true}, {"no card above nine", high == 0}}
	for n := 2; n <= boardCards; n++ {
		facts = append(facts,
			fact{fmt.Sprintf("%d or more of one suit", n), oneSuit >= n},
			fact{fmt.Sprintf("%d or more ranks in a row", n), inARow >= n},
			fact{fmt.Sprintf("%d or more cards above nine", n), high >= n})
	}
	return trueOf(facts, "has ")
}

type fact struct {
	name  string
	holds bool
}

func trueOf(facts []fact, verb string) (names []string) {
	for _, f := range facts {
		if f.holds {
			names = append(names, verb+f.name)
		}
	}
	return names
}
