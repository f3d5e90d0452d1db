package lab_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

func seeded(key byte) func() (shuffle.Seed, error) {
	r := rand.NewChaCha8([32]byte{key})
	return func() (seed shuffle.Seed, err error) {
		_, err = r.Read(seed[:])
		return seed, err
	}
}

// sample is as the daemon's collector writes it.
func sample(game shuffle.Game, count uint64) string {
	var text strings.Builder
	draw, prev := seeded(1), shuffle.Genesis("cutcard.invalid/sample", "sample")
	for range count {
		seed := must.Get(draw())
		text.WriteString(strings.Trim(fmt.Sprintf("%v", must.Get(game.Shuffle(shuffle.DeckSeed(seed, prev, nil)))), "[]") + "\n")
		prev = seed
	}
	return text.String()
}

func test(text string) (*lab.Report, error) { return lab.TestSample("s.txt", strings.NewReader(text)) }

func TestSampleAsPeopleSaveIt(t *testing.T) {
	clean := sample(holdem, 1000)
	want := must.Get(test(clean))
	if want.Verdict != lab.Pass || want.TestCount != 27 || want.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(clean))) {
		t.Fatalf("%s, %s", want.Summary(), want.SHA256)
	}
	symbols := strings.NewReplacer("c", "♣", "d", "♦\ufe0f", "h", "♡", "s", "♠")
	for name, text := range map[string]string{
		"commas":           strings.ReplaceAll(clean, " ", ", "),
		"Windows":          "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           must.Get(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"no-break spaces":  strings.Replace(clean, " ", "\u00a0", 60),
		"no final newline": strings.TrimSpace(clean),
		"spreadsheet":      "Our shuffles\n\nfirst;second\n;;\n\"" + strings.NewReplacer(" ", `";"`, "\n", "\";\n\"").Replace(clean) + `"`,
		"title with as":    "Shuffles as dealt\nas saved\nc1,c2,c3,c4,c5,c6,c7,c8,c9,c10,c11,c12,c13,c14,c15,c16,c17,c18\n" + clean,
		"suit symbols":     symbols.Replace(clean),
		"ten with symbols": symbols.Replace(clean[:10*156]) + clean[10*156:],
		"suits first":      regexp.MustCompile(`(\S)(\S)`).ReplaceAllString(clean[:156], "$2$1") + clean[156:],
		"capitals and 10":  strings.ReplaceAll(strings.ToUpper(clean), "T", "10"),
	} {
		if got, err := test(text); err != nil || !reflect.DeepEqual(got.Samples, want.Samples) {
			t.Errorf("%s gives another result: %v", name, err)
		}
	}
}

func TestShoesOfOneSizeAreToldApart(t *testing.T) {
	for _, game := range []shuffle.Game{{Deck: shuffle.Spanish, Decks: 3}, {Deck: shuffle.Short, Decks: 4}} {
		game.Layout = shuffle.Shoe
		report := must.Get(test(sample(game, 1000)))
		if got := report.Samples[0]; got.Deck != game.Deck || got.Decks != game.Decks || report.Verdict != lab.Pass {
			t.Errorf("%v: %s: %s", game, got.Title(), report.Summary())
		}
	}
}

func TestUnreadableSamplesNameTheCause(t *testing.T) {
	line := sample(holdem, 1)
	for text, want := range map[string]string{
		"":                            "has no shuffles",
		sample(holdem, 999):           "it has 999 of the 1000 shuffles",
		strings.Repeat("3 4 5\n", 20): `line 11: "3" is not a card`,
		"1," + line:                   `line 1: "1" is not a card`,
		line + "\x1b[2J " + line:      `line 2: "\x1b[2J" is not a card`,
		"As Kd As\n":                  "line 1: its 3 cards, 2 of them different, are not a whole shuffle",
		line + "\n" + line[3:]:        "line 3: the shuffle has 51 cards, not 52",
		line + strings.Replace(line, "Kd", "As", 1):                                                   "is one As more than the deck holds",
		strings.Repeat(line[:155]+"\r", 3):                                                            "CR alone",
		strings.NewReplacer("c", "?", "d", "?", "h", "?", "s", "?").Replace(sample(holdem, 2)) + line: `line 2: "`,
		strings.Repeat("As ", 1<<20):                                                                  "line 1: it is longer than",
	} {
		if _, err := test(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestPageKeepsTextAsText(t *testing.T) {
	const hostile = `</title><script>alert("x")</script>`
	text := sample(holdem, 1000)
	report := must.Get(lab.TestSample(hostile, strings.NewReader(text+text[:156])))
	report.Checksums = []lab.Checksum{{Name: hostile, SHA256: "abc123"}}
	var page strings.Builder
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for want, times := range map[string]int{
		"<script": 0, "&lt;script&gt;": 3, `<td class="z`: 52 * 52, "abc123": 1, "FAIL at 99%": 1, "Failed: duplicates.": 1, `<tr class="fail"><td>duplicates`: 1,
	} {
		if got := strings.Count(page.String(), want); got != times {
			t.Errorf("%q appears %d times, want %d", want, got, times)
		}
	}
}

func TestReportsNameTheFaultAndSayWhatIsMeasured(t *testing.T) {
	lines := strings.SplitAfter(sample(holdem, 1000), "\n")
	for i := range 100 {
		lines[i] = "As " + strings.Replace(strings.TrimSpace(lines[i])+" ", "As ", "", 1) + "\n"
	}
	report := must.Get(test(strings.Join(lines, "")))
	var text, page strings.Builder
	report.Print(&text)
	if err := report.WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"Worst: As is card 1: ", "whether one card favours or avoids one position"} {
		if !strings.Contains(text.String(), want) || !strings.Contains(page.String(), want) {
			t.Errorf("no %q in the page, or in\n%s", want, &text)
		}
	}
}

func TestAPageReplacesNoInput(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(
		os.MkdirAll("log/tile", 0o777), os.WriteFile("log/tile/000", nil, 0o666), os.WriteFile("s.csv", nil, 0o666),
		os.WriteFile("old.html", nil, 0o666), os.Link("s.csv", "hard"), os.Symlink("s.csv", "soft"),
		os.Symlink("log/tile/000", "tile"), must.Get(test(sample(holdem, 1000))).SaveHTML("log/report.html"),
	); err != nil {
		t.Fatal(err)
	}
	for page, refused := range map[string]bool{
		"s.csv": true, "log/../s.csv": true, "hard": true, "soft": true, "log/tile/000": true, "tile": true,
		"": false, "new.html": false, "old.html": false, "log/report.html": false, os.DevNull: false,
	} {
		if err := lab.CheckPage(page, "s.csv", "log", "", "-"); (err != nil) != refused {
			t.Errorf("%q: %v", page, err)
		}
	}
}

func FuzzSample(f *testing.F) {
	line := sample(holdem, 1)
	for _, text := range []string{line, "\xff\xfeA\x00s\x00", "card\n10S,\"as\";\r\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		report, err := test(text)
		if err == nil && report.Samples[0].Shuffles > int64(strings.Count(text, "\n")+1) {
			t.Errorf("more shuffles than lines: %s", report.Samples[0].Title())
		}
	})
}
