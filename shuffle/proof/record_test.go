package proof

import (
	"errors"
	"flag"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestMain(m *testing.M) {
	must.Do(flag.Set("rapid.seed", "1")) // the command line can still choose another
	os.Exit(m.Run())
}

func anyRecord(t *rapid.T) Record {
	name := rapid.StringMatching(`[a-z0-9-]{1,32}`)
	hash := rapid.Map(rapid.SliceOfN(rapid.Byte(), 32, 32), func(b []byte) shuffle.Hash { return shuffle.Hash(b) })
	step := Step{
		Time:    time.UnixMilli(rapid.Int64Range(0, 253402300799999).Draw(t, "time")).UTC(),
		Table:   rapid.StringMatching(`[A-Za-z0-9][A-Za-z0-9._:-]{0,63}`).Draw(t, "table"),
		Hand:    rapid.Uint64Range(1, 1<<53-1).Draw(t, "hand"),
		Context: rapid.Ptr(hash, true).Draw(t, "context"),
	}
	a, b := hash.Draw(t, "a"), hash.Draw(t, "b")
	switch rapid.IntRange(0, 4).Draw(t, "kind") {
	case 0:
		game := shuffle.Game{Deck: shuffle.Deck(name.Draw(t, "deck")), Decks: rapid.IntRange(1, 99).Draw(t, "decks"), Layout: shuffle.Layout(name.Draw(t, "layout"))}
		return &Commit{step, game, a, b}
	case 1:
		seats := rapid.SliceOfN(rapid.OneOf(hash, rapid.Just(shuffle.Hash{})), 0, 64).Draw(t, "seats")
		return &Deal{step, a, append([]shuffle.Hash(nil), seats...)}
	case 2:
		return &Reveal{step, Played, "", shuffle.Seed(a), shuffle.Seed(b)}
	case 3:
		return &Reveal{step, rapid.SampledFrom([]Outcome{Voided, Unused}).Draw(t, "outcome"), name.Draw(t, "reason"), shuffle.Seed(a), shuffle.Seed(b)}
	}
	event := &Event{Time: step.Time, Name: name.Draw(t, "event")}
	for range rapid.IntRange(0, 4).Draw(t, "fields") {
		event.Fields = append(event.Fields, Field{name.Draw(t, "key"), rapid.StringMatching(`[ -~]{1,256}`).Draw(t, "value")})
	}
	return event
}

func TestRecordsRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		record := anyRecord(t)
		text := must.Get(EncodeRecord(record))
		if got, err := ParseRecord(text); err != nil || !reflect.DeepEqual(got, record) {
			t.Fatalf("%q reads as %+v, %v", text, got, err)
		}
		text[rapid.IntRange(0, len(text)-1).Draw(t, "at")] ^= rapid.ByteRange(1, 255).Draw(t, "flip")
		if got, err := ParseRecord(text); err == nil && reflect.DeepEqual(got, record) {
			t.Fatalf("%q is a second encoding", text)
		}
	})
}

func TestMalformedRecords(t *testing.T) {
	c, d, r := newTestLog("a").honest("t", 1)
	commit, deal, reveal := string(c.appendLines(nil)), string(d.appendLines(nil)), string(r.appendLines(nil))
	event := "cutcard/v1 event\ntime 2026-01-01T00:00:00.000Z\nevent start\nkey a value\n"
	must.Get(ParseRecord([]byte(event)))
	for _, edit := range [][3]string{
		{commit, "\n", "\r\n"}, {commit, "cutcard/v1 commit", ""}, {commit, "table t", "table  t"}, {commit, "table t", "table -t"},
		{commit, "table t", "table " + strings.Repeat("t", 65)}, {commit, "hand 1", "hand 01"}, {commit, "hand 1", "hand 0"},
		{commit, "hand 1", "hand 9007199254740992"}, {commit, "00.000Z", "60.000Z"}, {commit, ".000Z", "Z"}, {commit, ".000Z", ",000Z"},
		{commit, "000Z", "000+00:00"}, {commit, "standard 1", "standard 0"}, {commit, "standard 1", "standard"}, {commit, "standard", "Standard"},
		{commit, "holdem", "hold em"}, {commit, "seed-hash ", "seed-hash 00"}, {commit + "\n", "", ""}, {commit + "context -\n", "", ""},
		{commit[:len(commit)-1], "", ""}, {deal, "seat -", "seat " + strings.Repeat("0", 64)}, {deal + strings.Repeat("seat -\n", 2400), "", ""},
		{reveal, "played", "played x"}, {reveal, "played", "played "}, {reveal, "played", "voided"}, {reveal, "played", "unused No"}, {reveal, "played", "lost x"},
		{event, " a value", ""}, {event, "a value", "é"}, {event, "a value", strings.Repeat("v", 257)}, {event, "key", "Key"}, {event, "start", "Start"},
	} {
		text := strings.Replace(edit[0], edit[1], edit[2], 1)
		if _, err := ParseRecord([]byte(text)); err == nil || errors.Is(err, ErrNewerVersion) {
			t.Errorf("%.300q: %v", text, err)
		}
	}
}

func TestEncodeRefusesWhatWouldReadDifferently(t *testing.T) {
	for _, record := range []Record{
		&Event{epoch, "start", []Field{{"key", "value\nother line"}}},
		&Event{epoch.AddDate(8000, 0, 0), "start", nil},
		&Deal{Step: Step{Time: epoch, Table: "t\nhand 2", Hand: 1}},
		&Deal{Step: Step{Time: epoch, Table: "t", Hand: 1}, Seats: make([]shuffle.Hash, 2400)},
	} {
		if text, err := EncodeRecord(record); err == nil {
			t.Errorf("encoded %.100q", text)
		}
	}
}

func FuzzRecord(f *testing.F) {
	c, d, r := newTestLog("a").honest("t", 1)
	for _, record := range []Record{c, d, r, &Event{epoch, "start", []Field{{"k", "v"}}}} {
		f.Add(record.appendLines(nil))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if record, err := ParseRecord(text); err == nil && string(must.Get(EncodeRecord(record))) != string(text) {
			t.Errorf("a second encoding: %q", text)
		}
	})
}

// The model is the protocol's sentences, over a set of hands.
func TestProgressAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var p Progress
		committed, wasDealt, closed := map[int]bool{-1: true, 0: true}, map[int]bool{}, map[int]bool{-1: true, 0: true}
		for range 200 {
			n := max(1, int(p.Closed)+rapid.IntRange(-1, 4).Draw(t, "offset"))
			turn := committed[n] && !closed[n] && closed[n-1]
			var allowed bool
			var effect map[int]bool
			var err error
			switch step := rapid.SampledFrom([]Outcome{"commit", "deal", Played, Voided, Unused}).Draw(t, "step"); step {
			case "commit":
				allowed, effect = !committed[n] && committed[n-1] && closed[n-2], committed
				p, err = p.Commit(uint64(n))
			case "deal":
				allowed, effect = turn && !wasDealt[n], wasDealt
				p, err = p.Deal(uint64(n))
			default:
				allowed, effect = turn && wasDealt[n] == (step != Unused), closed
				p, err = p.Reveal(uint64(n), step)
			}
			if allowed != (err == nil) {
				t.Fatalf("hand %d at %+v: allowed %v, got %v", n, p, allowed, err)
			}
			effect[n] = effect[n] || allowed
		}
	})
}
