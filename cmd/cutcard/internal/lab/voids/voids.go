// Package voids compares voided hands with played ones. A game server sees each
// deck before it decides to void, so a dishonest one can drop those it dislikes.
// The null hypothesis is that voiding does not depend on the cards.
package voids

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// A Hand is a dealt hand that has closed.
type Hand struct {
	Table  string
	Number uint64
	Game   shuffle.Game
	Seats  int
	Cards  []shuffle.Card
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

// A Comparison tallies hands as they stream past. The zero value is ready.
type Comparison struct {
	tables  map[string]*group
	all     group
	scratch []observation
}

type group struct {
	played uint64
	strata map[stratum]*tally
}

// Hands are compared only with their like. A full table may honestly void more
// often than an empty one, and each of its seats wins less often.
type stratum struct {
	game  shuffle.Game
	seats int
}

type tally struct {
	hands  counts
	places []place
	with   [][maxTraits]counts // by place, then trait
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
	table := c.tables[h.Table]
	if table == nil {
		if c.tables == nil {
			c.tables = map[string]*group{}
		}
		table = &group{}
		c.tables[strings.Clone(h.Table)] = table
	}
	if h.Game.Layout == shuffle.Shoe {
		seen := observeShoe(h.Cards)
		c.all.add(stratum{game: h.Game}, h.Voided, seen)
		table.add(stratum{game: h.Game}, h.Voided, seen)
		return nil
	}
	hole, board, err := h.Game.Split(h.Cards, h.Seats)
	if err != nil {
		return err
	}
	seats, like := observePoker(hole, board), stratum{h.Game, h.Seats}
	c.all.add(like, h.Voided, seats)
	c.scratch = append(c.scratch[:0], seats...)
	c.scratch = appendChairs(c.scratch, seats, chairByPlayed, table.played)
	c.scratch = appendChairs(c.scratch, seats, chairByNumber, h.Number-1)
	table.add(like, h.Voided, c.scratch)
	return nil
}

// appendChairs undoes that many moves of the button. Seat 0 is the small blind,
// so a favoured player has another seat in each hand, but stays in one chair.
func appendChairs(to, seats []observation, kind *placeKind, moves uint64) []observation {
	n := len(seats)
	for chair := range n {
		seat := (chair + n - int(moves%uint64(n))) % n
		to = append(to, observation{place{kind, chair}, seats[seat].traits})
	}
	return to
}

func (g *group) add(like stratum, voided bool, seen []observation) {
	t := g.strata[like]
	if t == nil {
		if g.strata == nil {
			g.strata = map[stratum]*tally{}
		}
		t = &tally{with: make([][maxTraits]counts, len(seen))}
		for _, o := range seen {
			t.places = append(t.places, o.place)
		}
		g.strata[like] = t
	}
	if !voided {
		g.played++
	}
	t.hands.add(voided)
	for i, o := range seen {
		for trait, has := range o.traits {
			if has {
				t.with[i][trait].add(voided)
			}
		}
	}
}

// Results returns a test of all tables together and one of each table apart,
// and their rows, the least likely first. There are none without both voided
// and played hands of one kind.
func (c *Comparison) Results() (results []stats.Result, rows []Row) {
	together := c.all.rows("")
	var apart []Row
	for name, table := range c.tables {
		apart = append(apart, table.rows(name)...)
	}
	results = judge("voids: by seat, all tables together", together)
	results = append(results, judge("voids: by table and seat", apart)...)
	rows = slices.Concat(together, apart)
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.P, b.P), cmp.Compare(a.Table, b.Table), cmp.Compare(a.Place, b.Place))
	})
	return results, rows
}

// judge makes one test of many rows, so that thousands of tables do not blunt
// the rest of the battery. Its statistic is the number of rows.
func judge(name string, rows []Row) []stats.Result {
	if len(rows) == 0 {
		return nil
	}
	result := stats.Result{Name: name, Statistic: float64(len(rows)), P: 1}
	for _, row := range rows {
		result.P = min(result.P, row.P*float64(len(rows)))
	}
	return []stats.Result{result}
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
		for i, where := range t.places {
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

func compare(traits []string, byTrait *[maxTraits][]twoByTwo) Row {
	worst, least := 0, 1.0
	for trait := range traits {
		if p := exactTest(byTrait[trait]); p < least {
			worst, least = trait, p
		}
	}
	row := Row{Trait: traits[worst], P: min(1, least*float64(len(traits)))}
	for _, s := range byTrait[worst] {
		row.Voided, row.VoidedWith = row.Voided+int64(s.all.voided), row.VoidedWith+int64(s.with.voided)
		row.Played, row.PlayedWith = row.Played+int64(s.all.played), row.PlayedWith+int64(s.with.played)
	}
	return row
}
