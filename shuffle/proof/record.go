// Package proof checks what a Cutcard appliance says: its records, the rules
// of a hand's life, receipts, hand files and whole logs. These are sections 2
// to 4 of the protocol. The package does no I/O of its own.
//
// A player or auditor starts from a trust file that they pinned themselves:
//
//	trust, err := proof.ParseTrust(trustText)
//	file, err := proof.ParseHandFile(handText)
//	result := trust.Verify(file)
//
// A face-down hand, which is version 2, has types of its own beside these. If [HandFile.IsFaceDown] says so, use
// [ParseFaceDownFile] and [Trust.VerifyFaceDown].
package proof

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle"
)

const (
	maxRecordSize = 16 << 10
	maxNumber     = 1<<53 - 1 // what every language's JSON holds exactly

	commitLine = "cutcard/v1 commit"
	dealLine   = "cutcard/v1 deal"
	revealLine = "cutcard/v1 reveal"
	eventLine  = "cutcard/v1 event"
)

// A Record is an entry of the log: a *Commit, *Deal, *Reveal or *Event, or for a face-down hand a *FaceDownCommit,
// *FaceDownDeal, *Draw or *Close.
//
//sumtype:decl
type Record interface {
	loggedAt() time.Time
	check() error
	appendLines(b []byte) []byte
}

// A Step holds what the records of a hand share.
type Step struct {
	Time    time.Time
	Table   string
	Hand    uint64
	Context *shuffle.Hash // the game server's own hash, if it gave one
}

// A Commit fixes a hand's seed and game.
type Commit struct {
	Step
	Game     shuffle.Game
	SeedHash shuffle.Hash
	PrevHash shuffle.Hash
}

// A Deal fixes a hand's seats.
type Deal struct {
	Step
	SeedHash shuffle.Hash
	Seats    []shuffle.Hash // zero for a seat that gave no seed
}

// A Reveal closes a hand and shows its seeds.
type Reveal struct {
	Step
	Outcome    Outcome
	Reason     string // empty exactly when the hand was played
	ServerSeed shuffle.Seed
	PrevSeed   shuffle.Seed
}

// An Outcome is how a hand closed.
type Outcome string

// The ways in which a hand closes.
const (
	Played Outcome = "played" // dealt
	Voided Outcome = "voided" // dealt, then given up
	Unused Outcome = "unused" // never dealt
)

// An Event is a moment in the appliance's own life.
type Event struct {
	Time   time.Time
	Name   string
	Fields []Field
}

// A Field is one line of an Event. Keys may repeat.
type Field struct{ Key, Value string }

// EncodeRecord returns the one encoding of r. It keeps times to the millisecond.
func EncodeRecord(r Record) ([]byte, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	if year := r.loggedAt().UTC().Year(); year < 0 || year > 9999 {
		return nil, errors.New("a record's year must have four digits")
	}
	text := r.appendLines(make([]byte, 0, sizeHint(r)))
	if len(text) > maxRecordSize {
		return nil, errRecordSize
	}
	return text, nil
}

func sizeHint(r Record) int {
	switch r := r.(type) {
	case *Deal:
		return 192 + 70*len(r.Seats)
	case *FaceDownCommit:
		return 512 + 135*len(r.Seats)
	case *FaceDownDeal:
		return 288 + 70*len(r.Seeds)
	case *Close:
		return 288 + 168*len(r.Escrow)
	case *Commit, *Reveal, *Event, *Draw:
	}
	return 288
}

var errRecordSize = errors.New("a record is at most 16 KiB")

func (s *Step) loggedAt() time.Time  { return s.Time }
func (e *Event) loggedAt() time.Time { return e.Time }

func (s *Step) check() error {
	if s.Hand < 1 || s.Hand > maxNumber {
		return errHandNumber
	}
	return CheckTable(s.Table)
}

// An unknown deck or layout is well formed: it may come from a newer version.
func (c *Commit) check() error {
	if c.Game.Decks < 1 {
		return errors.New("a game has at least one deck")
	}
	deck, layout := string(c.Game.Deck), string(c.Game.Layout)
	return cmp.Or(c.Step.check(), checkName("deck", deck), checkName("layout", layout))
}

func (r *Reveal) check() error { return cmp.Or(r.Step.check(), checkOutcome(r.Outcome, r.Reason)) }

func checkOutcome(outcome Outcome, reason string) error {
	switch {
	case outcome == Played && reason == "":
		return nil
	case outcome == Voided || outcome == Unused:
		return CheckReason(reason)
	}
	return errors.New("the outcome must be played, or voided or unused with a reason")
}

func (e *Event) check() error {
	for _, field := range e.Fields {
		if err := checkName("key", field.Key); err != nil {
			return err
		}
		if len(field.Value) < 1 || len(field.Value) > 256 || strings.ContainsFunc(field.Value, unprintable) {
			return fmt.Errorf("the value of %s must be 1 to 256 printable ASCII characters", field.Key)
		}
	}
	return checkName("event", e.Name)
}

func (c *Commit) appendLines(b []byte) []byte {
	b = c.appendHead(b, commitLine)
	b = appendLine(b, "deck", string(c.Game.Deck)+" "+strconv.Itoa(c.Game.Decks))
	b = appendLine(b, "layout", string(c.Game.Layout))
	b = appendHex(b, "seed-hash", c.SeedHash)
	b = appendHex(b, "prev-hash", c.PrevHash)
	return c.appendContext(b)
}

func (d *Deal) appendLines(b []byte) []byte {
	b = d.appendHead(b, dealLine)
	b = appendHex(b, "seed-hash", d.SeedHash)
	for _, seat := range d.Seats {
		if seat == (shuffle.Hash{}) {
			b = appendLine(b, "seat", "-")
		} else {
			b = appendHex(b, "seat", seat)
		}
	}
	return d.appendContext(b)
}

func (r *Reveal) appendLines(b []byte) []byte {
	b = r.appendHead(b, revealLine)
	b = appendOutcome(b, r.Outcome, r.Reason)
	b = appendHex(b, "server-seed", r.ServerSeed)
	b = appendHex(b, "prev-seed", r.PrevSeed)
	return r.appendContext(b)
}

func (e *Event) appendLines(b []byte) []byte {
	b = appendKindAndTime(b, eventLine, e.Time)
	b = appendLine(b, "event", e.Name)
	for _, field := range e.Fields {
		b = appendLine(b, field.Key, field.Value)
	}
	return b
}

func (s *Step) appendHead(b []byte, kind string) []byte {
	b = appendKindAndTime(b, kind, s.Time)
	b = appendLine(b, "table", s.Table)
	return appendLine(b, "hand", strconv.FormatUint(s.Hand, 10))
}

func (s *Step) appendContext(b []byte) []byte {
	if s.Context == nil {
		return b
	}
	return appendHex(b, "context", *s.Context)
}

func appendOutcome(b []byte, outcome Outcome, reason string) []byte {
	return appendLine(b, "outcome", strings.TrimSuffix(string(outcome)+" "+reason, " "))
}

func appendKindAndTime(b []byte, kind string, t time.Time) []byte {
	// RFC3339 is formatted several times faster than a layout with milliseconds.
	b = t.UTC().AppendFormat(append(append(b, kind...), "\ntime "...), time.RFC3339)
	ms := t.Nanosecond() / 1e6
	return append(b[:len(b)-len("Z")], '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10), 'Z', '\n')
}

func appendLine(b []byte, key, value string) []byte {
	b = append(append(b, key...), ' ')
	return append(append(b, value...), '\n')
}

func appendHex(b []byte, key string, value [32]byte) []byte {
	b = append(append(b, key...), ' ')
	return append(hex.AppendEncode(b, value[:]), '\n')
}
