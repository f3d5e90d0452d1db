package proof

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/shuffle"
)

// ErrNewerVersion marks a record, deck or layout that this version does not know.
var ErrNewerVersion = errors.New("needs a newer version of Cutcard")

// ParseRecord reads a record of version 1, refusing all but its one encoding. It returns only a *Commit, *Deal,
// *Reveal or *Event. Any other first line gives ErrNewerVersion, a face-down hand's included.
func ParseRecord(text []byte) (Record, error) {
	record, err := parseRecord(text, make([]byte, 0, min(len(text), maxRecordSize)))
	if _, _, faceDown := faceDownHead(record); faceDown {
		return nil, fmt.Errorf("the record belongs to a face-down hand, so this program %w", ErrNewerVersion)
	}
	if err != nil {
		return nil, err
	}
	return record, nil
}

// ParseAnyRecord reads a record of either version, refusing all but its one encoding. An unknown first line gives
// ErrNewerVersion, and so does a face-down commit with an unknown deck or layout.
func ParseAnyRecord(text []byte) (Record, error) {
	record, err := parseRecord(text, make([]byte, 0, min(len(text), maxRecordSize)))
	if err != nil {
		return nil, err
	}
	return record, nil
}

// parseRecord returns, with an error, as much of the record as it read.
func parseRecord(text, scratch []byte) (Record, error) {
	if len(text) > maxRecordSize {
		return nil, errRecordSize
	}
	first, rest, ended := strings.Cut(string(text), "\n")
	if !ended || first == "" || strings.ContainsFunc(first, unprintable) {
		return nil, errors.New("the first line is not printable ASCII ending in a line feed")
	}
	in := fields{rest: rest}
	var record Record
	switch first {
	case commitLine:
		record = in.commit()
	case dealLine:
		record = in.deal()
	case revealLine:
		record = in.reveal()
	case eventLine:
		record = in.event()
	default:
		if record = in.faceDown(first); record == nil {
			return nil, fmt.Errorf("a record of kind %.64q %w", first, ErrNewerVersion)
		}
	}
	if in.err != nil {
		return record, in.err
	}
	if err := record.check(); err != nil {
		return record, err
	}
	// One comparison refuses every other spelling: upper-case hex, 64 zeros for
	// a seat, a stray space, a line too many.
	if canonical := record.appendLines(scratch[:0]); !bytes.Equal(text, canonical) {
		return record, fmt.Errorf("line %d is not in its one encoding", firstDifferentLine(text, canonical))
	}
	return record, nil
}

func firstDifferentLine(a, b []byte) int {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return 1 + bytes.Count(a[:same], []byte("\n"))
}

// fields reads "key value" lines in order, and keeps the first error.
type fields struct {
	rest string
	err  error
}

func (f *fields) commit() *Commit {
	c := &Commit{Step: f.step()}
	deck, count, _ := strings.Cut(f.text("deck"), " ")
	decks, ok := parseDecimal(count)
	f.require(ok && decks <= maxCount, "deck", "a name and a number")
	c.Game = shuffle.Game{Deck: shuffle.Deck(deck), Decks: int(decks), Layout: shuffle.Layout(f.text("layout"))}
	c.SeedHash, c.PrevHash = f.hex("seed-hash"), f.hex("prev-hash")
	c.Context = f.context()
	return c
}

func (f *fields) deal() *Deal {
	d := &Deal{Step: f.step(), SeedHash: f.hex("seed-hash")}
	d.Seats = slices.Grow(d.Seats, strings.Count(f.rest, "seat "))
	for f.next("seat ") {
		var seat shuffle.Hash
		if value := f.text("seat"); value != "-" {
			seat = f.decode("seat", value)
		}
		d.Seats = append(d.Seats, seat)
	}
	d.Context = f.context()
	return d
}

func (f *fields) reveal() *Reveal {
	r := &Reveal{Step: f.step()}
	r.Outcome, r.Reason = f.outcome()
	r.ServerSeed, r.PrevSeed = f.hex("server-seed"), f.hex("prev-seed")
	r.Context = f.context()
	return r
}

func (f *fields) outcome() (Outcome, string) {
	outcome, reason, _ := strings.Cut(f.text("outcome"), " ")
	return Outcome(outcome), reason
}

func (f *fields) event() *Event {
	e := &Event{Time: f.time(), Name: f.text("event")}
	for line := range strings.Lines(f.rest) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		e.Fields = append(e.Fields, Field{key, value})
	}
	return e
}

func (f *fields) step() Step {
	s := Step{Time: f.time(), Table: f.text("table")}
	hand, err := ParseHandNumber(f.text("hand"))
	f.require(err == nil, "hand", "a number from 1 to 2^53-1 without leading zeros")
	s.Hand = hand
	return s
}

func (f *fields) context() *shuffle.Hash {
	if !f.next("context ") {
		return nil
	}
	return new(shuffle.Hash(f.hex("context")))
}

func (f *fields) time() time.Time {
	t, err := time.Parse(time.RFC3339, f.text("time"))
	f.require(err == nil, "time", "a real time such as 2026-12-25T17:00:00.000Z")
	return t
}

func (f *fields) hex(key string) [32]byte { return f.decode(key, f.text(key)) }

func (f *fields) decode(key, digits string) (value [32]byte) {
	decoded, err := hex.AppendDecode(value[:0], []byte(digits))
	f.require(err == nil && len(decoded) == len(value), key, "64 hex digits")
	return value
}

func (f *fields) text(key string) string {
	line, rest, ended := strings.Cut(f.rest, "\n")
	found, value, _ := strings.Cut(line, " ")
	if f.err == nil && (found != key || !ended) {
		f.err = fmt.Errorf("the %s line is missing, out of place or unfinished", key)
	}
	f.rest = rest
	return value
}

func (f *fields) next(prefix string) bool { return f.err == nil && strings.HasPrefix(f.rest, prefix) }

func (f *fields) require(ok bool, key, want string) {
	if !ok && f.err == nil {
		f.err = fmt.Errorf("%s must be %s", key, want)
	}
}
