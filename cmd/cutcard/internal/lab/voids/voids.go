// Package voids compares voided hands with played ones. A game server sees each
// deck before it decides to void, so a dishonest one can drop those it dislikes.
// The null hypothesis is that voiding does not depend on the cards.
package voids

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// A Game is what hands must share to be compared.
type Game struct {
	Deck     shuffle.Deck
	Decks    int // or how many numbers
	Jokers   int // they are not among a hand's Cards
	Hole     int // each seat's cards, which a board of five follows; 0 for a game that draws as from a shoe
	FaceDown bool
}

// A Hand is a dealt hand that has closed.
type Hand struct {
	Table  string
	Number uint64
	Game   Game
	Seats  int
	Cards  []shuffle.Card
	Pieces []int // in place of Cards, for a deck of numbers
	Voided bool
}

// A Row compares one place at a table, by the trait that differs most.
type Row struct {
	Table      string  `json:"table,omitempty"` // empty for all tables together
	Place      string  `json:"place"`
	Trait      string  `json:"trait"`
	Voided     int64   `json:"voided"`
	VoidedWith int64   `json:"voided_with_trait"`
	Played     int64   `json:"played"`
	PlayedWith int64   `json:"played_with_trait"`
	P          float64 `json:"p"` // allows for the number of traits
}

// MaxRows is the most rows that are kept: the least likely ones.
const MaxRows = 100_000

// A Comparison tallies hands as they stream past. The zero value is ready.
type Comparison struct {
	tables  map[string]*table
	all     group
	strata  []stratum
	numbers map[stratum]int // their places in strata
}

type group struct{ strata map[stratum]*tally }

// Hands are compared only with their like. A full table may honestly void more
// often than an empty one, and each of its seats wins less often.
type stratum struct {
	Game
	seats int // 0 for a shoe
}

func (s stratum) poker() bool { return s.Hole > 0 }

type tally struct {
	hands counts
	with  [][maxTraits]counts // by place, then trait
}

type counts struct{ played, voided uint32 }

func (c *counts) add(voided bool) {
	if voided {
		c.voided++
	} else {
		c.played++
	}
}

// Add takes a table's hands in order.
func (c *Comparison) Add(h Hand) error {
	like := stratum{Game: h.Game}
	if like.poker() {
		like.seats = h.Seats
	}
	if like.poker() && (like.seats < 1 || len(h.Cards) < like.seats*like.Hole+boardCards) {
		return fmt.Errorf("%d cards cannot be dealt to %d seats", len(h.Cards), h.Seats)
	}
	if c.tables == nil {
		c.tables, c.numbers = map[string]*table{}, map[stratum]int{}
	}
	if _, known := c.numbers[like]; !known {
		c.numbers[like], c.strata = len(c.strata), append(c.strata, like)
	}
	t := c.tables[h.Table]
	if t == nil {
		t = &table{}
		c.tables[strings.Clone(h.Table)] = t
	}
	seen := like.observe(h)
	c.all.add(like, h.Voided, seen)
	if t.note(c.numbers[like], h, seen); len(t.backlog) > maxBacklog {
		t.flush(c.strata)
	}
	return nil
}

func (g *group) add(like stratum, voided bool, seen []traits) {
	t := g.strata[like]
	if t == nil {
		if g.strata == nil {
			g.strata = map[stratum]*tally{}
		}
		t = &tally{with: make([][maxTraits]counts, len(seen))}
		g.strata[like] = t
	}
	t.hands.add(voided)
	for i, set := range seen {
		for ; set != 0; set &= set - 1 {
			t.with[i][bits.TrailingZeros8(set)].add(voided)
		}
	}
}

// Results returns a test of all tables together and one of each table apart,
// and their rows, the least likely first. There are none without both voided
// and played hands of one kind. Each test's statistic is its number of rows.
func (c *Comparison) Results() (results []stats.Result, rows []Row) {
	together := stats.Result{
		Name:     "voids: by seat, all tables together",
		Measures: "whether voided hands gave a seat better or worse cards than played ones did",
	}
	apart := stats.Result{
		Name:     "voids: by table and seat",
		Measures: "whether voids favour a seat at one table, or a player who moves with the button",
	}
	keep := func(test *stats.Result, more []Row) {
		slices.SortFunc(more, leastLikelyFirst)
		if len(more) > 0 && (test.Statistic == 0 || more[0].P < test.P) {
			test.P, test.Worst = more[0].P, more[0].String()
		}
		test.Statistic += float64(len(more))
		if rows = append(rows, more...); len(rows) > 2*MaxRows {
			slices.SortFunc(rows, leastLikelyFirst)
			rows = rows[:MaxRows]
		}
	}
	keep(&together, c.all.rows(""))
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		keep(&apart, c.tables[name].whole(c.strata).rows(name))
	}
	// Many rows make one test, so that thousands of tables do not blunt the rest of the battery.
	for _, test := range []stats.Result{together, apart} {
		if test.P = min(1, test.P*test.Statistic); test.Statistic > 0 {
			results = append(results, test)
		}
	}
	slices.SortFunc(rows, leastLikelyFirst)
	return results, rows[:min(len(rows), MaxRows)]
}

func leastLikelyFirst(a, b Row) int {
	return cmp.Or(cmp.Compare(a.P, b.P), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Place, b.Place))
}

func (r Row) String() string {
	return fmt.Sprintf("%s, %s: %s in %d of %d voided hands, and %d of %d played",
		cmp.Or(r.Table, "all tables"), r.Place, r.Trait, r.VoidedWith, r.Voided, r.PlayedWith, r.Played)
}

func (g *group) rows(table string) (rows []Row) {
	// In a fixed order, so that rounding gives the same report every time.
	likes := make([]stratum, 0, len(g.strata))
	for like, t := range g.strata {
		if t.hands.played > 0 && t.hands.voided > 0 {
			likes = append(likes, like)
		}
	}
	slices.SortFunc(likes, func(a, b stratum) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })

	byPlace := map[place]*[maxTraits][]twoByTwo{}
	for _, like := range likes {
		t := g.strata[like]
		for i := range t.with {
			where := like.placeOf(i)
			if byPlace[where] == nil {
				byPlace[where] = new([maxTraits][]twoByTwo)
			}
			for trait, with := range t.with[i] {
				byPlace[where][trait] = append(byPlace[where][trait], twoByTwo{t.hands, with})
			}
		}
	}
	for where, byTrait := range byPlace {
		row := compare(where.kind.traits, byTrait)
		row.Table, row.Place = table, where.String()
		rows = append(rows, row)
	}
	return rows
}

func compare(names []string, byTrait *[maxTraits][]twoByTwo) Row {
	worst, least := 0, 1.0
	for trait := range names {
		if p := exactTest(byTrait[trait]); p < least {
			worst, least = trait, p
		}
	}
	row := Row{Trait: names[worst], P: min(1, least*float64(len(names)))}
	for _, s := range byTrait[worst] {
		row.Voided, row.VoidedWith = row.Voided+int64(s.all.voided), row.VoidedWith+int64(s.with.voided)
		row.Played, row.PlayedWith = row.Played+int64(s.all.played), row.PlayedWith+int64(s.with.played)
	}
	return row
}
