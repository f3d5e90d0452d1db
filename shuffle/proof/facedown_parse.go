package proof

import (
	"encoding/hex"
	"math"
	"strings"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// maxCount bounds a record's small numbers, so that they fit an int anywhere.
const maxCount = math.MaxInt32

// faceDown reads the rest of a version 2 record. It returns nil for any other first line.
func (f *fields) faceDown(first string) Record {
	switch first {
	case faceDownCommitLine:
		return f.faceDownCommit()
	case faceDownDealLine:
		return f.faceDownDeal()
	case drawLine:
		return f.draw()
	case closeLine:
		return f.close()
	}
	return nil
}

func (f *fields) faceDownCommit() *FaceDownCommit {
	newer := newerGame(f.rest)
	c := &FaceDownCommit{Step: f.step()}
	if newer != nil {
		f.err = newer
		return c
	}
	if c.Hand > 1 {
		c.After = f.after()
	}
	if f.next("ref ") {
		c.Ref = f.text("ref")
	}
	deck, count, _ := strings.Cut(f.text("deck"), " ")
	c.Game.Deck, c.Game.Count = shuffle.Deck(deck), f.count("deck", count)
	if f.next("jokers ") {
		c.Game.Jokers = f.count("jokers", f.text("jokers"))
	}
	layout, hole, _ := strings.Cut(f.text("layout"), " ")
	c.Game.Layout, c.Game.Hole = facedown.Layout(layout), f.count("layout", hole)
	c.LocksHash = f.hex("locks")
	for f.next("seat ") {
		pledge, key, _ := strings.Cut(f.text("seat"), " ")
		c.Seats = append(c.Seats, facedown.Ticket{
			Pledge: (*shuffle.Hash)(f.optional("seat", pledge)), Key: (*facedown.Key)(f.optional("seat", key)),
		})
	}
	for f.next("escrow ") {
		c.Escrow = append(c.Escrow, f.hex("escrow"))
	}
	c.Context = f.context()
	return c
}

// newerGame looks for an unknown deck or layout before anything else is read, since a later one may add lines.
func newerGame(lines string) error {
	name := func(key string, otherwise string) string {
		_, rest, _ := strings.Cut(lines, "\n"+key+" ")
		if end := strings.IndexAny(rest, " \n"); end >= 0 && checkName(key, rest[:end]) == nil {
			return rest[:end]
		}
		return otherwise // it is malformed, and so not newer
	}
	return unknownGame(facedown.Game{
		Deck:   shuffle.Deck(name("deck", string(shuffle.Standard))),
		Layout: facedown.Layout(name("layout", string(facedown.Free))),
		Count:  1,
	}.Check())
}

func (f *fields) faceDownDeal() *FaceDownDeal {
	d := &FaceDownDeal{Step: f.step(), After: f.after()}
	for f.next("seed ") {
		d.Seeds = append(d.Seeds, (*shuffle.Seed)(f.optional("seed", f.text("seed"))))
	}
	d.Context = f.context()
	return d
}

func (f *fields) draw() *Draw {
	d := &Draw{Step: f.step(), After: f.after(), Number: f.count("draw", f.text("draw"))}
	for f.next("up ") || f.next("down ") || f.next("show ") {
		kind, _, _ := strings.Cut(f.rest, " ")
		first, rest, _ := strings.Cut(f.text(kind), " ")
		count, seat, _ := strings.Cut(rest, " ")
		move := facedown.Move{Kind: facedown.MoveKind(kind), First: f.count(kind, first), Count: f.count(kind, count)}
		if move.Kind == facedown.Down && seat == "-" {
			move.Seat = facedown.Nobody
		} else if move.Kind == facedown.Down {
			move.Seat = f.count(kind, seat)
		}
		d.Moves = append(d.Moves, move)
	}
	d.Context = f.context()
	return d
}

func (f *fields) close() *Close {
	c := &Close{Step: f.step(), After: f.after()}
	c.Outcome, c.Reason = f.outcome()
	for f.next("missing ") {
		c.Missing = append(c.Missing, f.count("missing", f.text("missing")))
	}
	for f.next("escrow ") {
		var escrow facedown.Escrow
		decoded, err := hex.AppendDecode(escrow[:0], []byte(f.text("escrow")))
		f.require(err == nil && len(decoded) == len(escrow), "escrow", "160 hex digits")
		c.Escrow = append(c.Escrow, escrow)
	}
	c.Context = f.context()
	return c
}

func (f *fields) after() Link {
	digits, id, _ := strings.Cut(f.text("after"), " ")
	index, ok := parseDecimal(digits)
	f.require(ok, "after", "an index and an id")
	return Link{index, f.decode("the id of after", id)}
}

func (f *fields) count(key, digits string) int {
	n, ok := parseDecimal(digits)
	f.require(ok && n <= maxCount, key, "written with small decimal numbers, without leading zeros")
	return int(min(n, maxCount))
}

func (f *fields) optional(key, digits string) *[32]byte {
	if digits == "-" {
		return nil
	}
	return new(f.decode(key, digits))
}
