package proof

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

const (
	faceDownCommitLine = "cutcard/v2 commit"
	faceDownDealLine   = "cutcard/v2 deal"
	drawLine           = "cutcard/v2 draw"
	closeLine          = "cutcard/v2 close"
)

// MaxEscrowKeys is the most escrow keys that a commit names.
const MaxEscrowKeys = 2

// A Link names one record of a log.
type Link struct {
	Index int64
	ID    shuffle.Hash
}

// RecordID returns the id of an encoded record, which is its RFC 6962 leaf hash.
func RecordID(text []byte) shuffle.Hash { return shuffle.Hash(tlog.RecordHash(text)) }

// A FaceDownCommit fixes a face-down hand's game, locks and seats.
type FaceDownCommit struct {
	Step
	After     Link   // the table's commit before; zero for hand 1
	Ref       string // the game's own name for the hand, if it gave one
	Game      facedown.Game
	LocksHash shuffle.Hash
	Seats     []facedown.Ticket
	Escrow    []facedown.Key
}

// A FaceDownDeal discloses the seeds, which fix the cut.
type FaceDownDeal struct {
	Step
	After Link
	Seeds []*shuffle.Seed // nil for a seat that gave no pledge
}

// A Draw gives out cards after the deal.
type Draw struct {
	Step
	After  Link
	Number int // from 1
	Moves  []facedown.Move
}

// A Close ends a face-down hand.
type Close struct {
	Step
	After   Link
	Outcome Outcome
	Reason  string            // empty exactly when the hand was played
	Missing []int             // seats whose pledged seeds did not come
	Escrow  []facedown.Escrow // one for each key of the commit
}

// CheckRef reports whether ref may be a game's own name for a hand.
func CheckRef(ref string) error { return checkLabel("ref", ref) }

func (l Link) check() error {
	return require(l.Index >= 0 && l.Index <= maxNumber, "the index of an after line is 0 to 2^53-1")
}

func (c *FaceDownCommit) check() error {
	switch {
	case (c.Hand == 1) != (c.After == Link{}):
		return errors.New("every commit but hand 1's has an after line")
	case len(c.Escrow) > MaxEscrowKeys:
		return fmt.Errorf("a commit names at most %d escrow keys", MaxEscrowKeys)
	case c.Ref != "" && CheckRef(c.Ref) != nil:
		return CheckRef(c.Ref)
	}
	return cmp.Or(c.Step.check(), c.After.check(), c.Game.CheckSeats(len(c.Seats)))
}

func (d *FaceDownDeal) check() error { return cmp.Or(d.Step.check(), d.After.check()) }

func (d *Draw) check() error {
	if d.Number < 1 || d.Number > maxCount || len(d.Moves) < 1 || len(d.Moves) > facedown.MaxMoves {
		return fmt.Errorf("a draw has a number from 1, and 1 to %d moves", facedown.MaxMoves)
	}
	for _, m := range d.Moves {
		known := m.Kind == facedown.Up || m.Kind == facedown.Down || m.Kind == facedown.Show
		small := max(m.First, m.Count, m.Seat) <= maxCount
		if !known || !small || m.First < 0 || m.Count < 1 || m.Seat < facedown.Nobody {
			return errors.New("a move is up, down or show, with a position and at least one card")
		}
	}
	return cmp.Or(d.Step.check(), d.After.check())
}

func (c *Close) check() error {
	if len(c.Missing) > 0 && c.Outcome != Unused {
		return errors.New("only a hand that was never dealt has missing seats")
	}
	for _, seat := range c.Missing {
		if seat < 0 || seat >= facedown.MaxSeats {
			return fmt.Errorf("no hand has a seat %d", seat)
		}
	}
	return cmp.Or(c.Step.check(), c.After.check(), checkOutcome(c.Outcome, c.Reason))
}

func (c *FaceDownCommit) appendLines(b []byte) []byte {
	b = c.appendHead(b, faceDownCommitLine)
	if c.Hand > 1 {
		b = c.After.appendLine(b)
	}
	if c.Ref != "" {
		b = appendLine(b, "ref", c.Ref)
	}
	b = appendLine(b, "deck", string(c.Game.Deck)+" "+strconv.Itoa(c.Game.Count))
	if c.Game.Jokers > 0 {
		b = appendLine(b, "jokers", strconv.Itoa(c.Game.Jokers))
	}
	b = appendLine(b, "layout", string(c.Game.Layout)+" "+strconv.Itoa(c.Game.Hole))
	b = appendHex(b, "locks", c.LocksHash)
	for _, seat := range c.Seats {
		b = appendOptional(append(b, "seat"...), (*[32]byte)(seat.Pledge))
		b = append(appendOptional(b, (*[32]byte)(seat.Key)), '\n')
	}
	for _, key := range c.Escrow {
		b = appendHex(b, "escrow", key)
	}
	return c.appendContext(b)
}

func (d *FaceDownDeal) appendLines(b []byte) []byte {
	b = d.After.appendLine(d.appendHead(b, faceDownDealLine))
	for _, seed := range d.Seeds {
		b = append(appendOptional(append(b, "seed"...), (*[32]byte)(seed)), '\n')
	}
	return d.appendContext(b)
}

func (d *Draw) appendLines(b []byte) []byte {
	b = d.After.appendLine(d.appendHead(b, drawLine))
	b = appendLine(b, "draw", strconv.Itoa(d.Number))
	for _, move := range d.Moves {
		value := strconv.Itoa(move.First) + " " + strconv.Itoa(move.Count)
		if move.Kind == facedown.Down && move.Seat == facedown.Nobody {
			value += " -"
		} else if move.Kind == facedown.Down {
			value += " " + strconv.Itoa(move.Seat)
		}
		b = appendLine(b, string(move.Kind), value)
	}
	return d.appendContext(b)
}

func (c *Close) appendLines(b []byte) []byte {
	b = c.After.appendLine(c.appendHead(b, closeLine))
	b = appendOutcome(b, c.Outcome, c.Reason)
	for _, seat := range c.Missing {
		b = appendLine(b, "missing", strconv.Itoa(seat))
	}
	for _, escrow := range c.Escrow {
		b = append(hex.AppendEncode(append(b, "escrow "...), escrow[:]), '\n')
	}
	return c.appendContext(b)
}

func (l Link) appendLine(b []byte) []byte {
	return appendHex(append(b, "after "...), strconv.FormatInt(l.Index, 10), l.ID)
}

func appendOptional(b []byte, value *[32]byte) []byte {
	if value == nil {
		return append(b, " -"...)
	}
	return hex.AppendEncode(append(b, ' '), value[:])
}
