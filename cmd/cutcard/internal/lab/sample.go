package lab

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/stats"
)

const (
	maxLine      = 64 << 10
	maxHeadings  = 10 // titles and column names, before the first shuffle
	smallestDeck = 36
)

// TestSample tests shuffles given one a line. The first tells the deck.
func TestSample(name string, in io.Reader) (*Report, error) {
	report := newReport(name)
	checksum := sha256.New()
	lines := bufio.NewScanner(transform.NewReader(
		bufio.NewReaderSize(io.TeeReader(in, checksum), maxLine), unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, maxLine), maxLine)

	var s sampleReader
	for s.line = 1; lines.Scan(); s.line++ {
		if err := s.read(lines.Bytes()); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", name, s.line, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s, line %d: it is longer than %d bytes; "+
			"give one shuffle a line, each ending in LF or CRLF", name, s.line, maxLine)
	case err != nil:
		return nil, err
	case s.battery == nil:
		return nil, fmt.Errorf("%s has no shuffles; "+
			"give one a line, as card names such as As or Tc, with spaces or commas between them", name)
	}
	if err := report.addPile(s.shoe, &pile{battery: s.battery}); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(s.headings) > 0 {
		report.notef("Lines skipped as headings: %d.", len(s.headings))
	}
	report.SHA256 = hex.EncodeToString(checksum.Sum(nil))
	report.judge()
	return report, nil
}

type sampleReader struct {
	line     int
	headings []string // each one's words, sorted
	cards    []shuffle.Card
	shoe     Shoe
	battery  *stats.Battery
}

func (s *sampleReader) read(line []byte) error {
	if slices.ContainsFunc(line, func(b byte) bool { return b >= utf8.RuneSelf }) {
		line = []byte(plainSpelling.Replace(string(line)))
	}
	s.cards = s.cards[:0]
	var stranger []byte
	for start, end := 0, 0; end <= len(line); end++ {
		if end < len(line) && !separates[line[end]] {
			continue
		}
		if word := line[start:end]; len(word) > 0 {
			if card, ok := cardNamed(word); ok {
				s.cards = append(s.cards, card)
			} else if stranger == nil {
				stranger = word
			}
		}
		start = end + 1
	}
	switch {
	case len(s.cards) == 0 && stranger == nil:
		return nil
	case s.battery == nil && s.skipHeading(string(line)):
		return nil
	case bytes.ContainsRune(stranger, '\r'):
		return errors.New("its lines end in CR alone; save it with LF or CRLF")
	case stranger != nil:
		return fmt.Errorf("%.16q is not a card: want a rank of 23456789TJQKA, then a suit of cdhs or ♣♦♥♠, "+
			"and nothing but cards on a line", stranger)
	case s.battery == nil:
		if err := s.begin(); err != nil {
			return err
		}
	}
	if err := s.battery.Add("", s.cards); err != nil {
		return fmt.Errorf("%w; every line must be a whole shuffle of %v", err, s.shoe)
	}
	return nil
}

// skipHeading takes a line for a heading if at most half its words are cards, as "as" is. But a
// line with a deck's worth of words, the same as an earlier one's, is a shuffle in another notation.
func (s *sampleReader) skipHeading(line string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return r < utf8.RuneSelf && separates[r] })
	slices.Sort(words)
	sorted := strings.Join(words, " ")
	if 2*len(s.cards) > len(words) || len(s.headings) == maxHeadings ||
		len(words) >= smallestDeck && slices.Contains(s.headings, sorted) {
		return false
	}
	s.headings = append(s.headings, sorted)
	return true
}

// begin finds the shoe that the first shuffle is of. Its size is not enough:
// 3 spanish decks have as many cards as 4 short ones.
func (s *sampleReader) begin() (err error) {
	sorted := slices.Sorted(slices.Values(s.cards))
	for _, deck := range []shuffle.Deck{shuffle.Standard, shuffle.Spanish, shuffle.Short} {
		for game := (shuffle.Game{Deck: deck, Decks: 1, Layout: shuffle.Shoe}); game.Check() == nil; game.Decks++ {
			cards, _ := game.Unshuffled() // checked above
			if slices.Sort(cards); slices.Equal(cards, sorted) {
				s.shoe = Shoe{Deck: deck, Decks: game.Decks}
				s.battery, err = stats.New(deck, game.Decks)
				return err
			}
		}
	}
	return fmt.Errorf("its %d cards, %d of them different, are not a whole shuffle: "+
		"want 1 to 8 decks of 52, 48 (no tens) or 36 (no twos to fives)",
		len(s.cards), len(slices.Compact(sorted)))
}

// Spreadsheets also separate with tabs or semicolons, and quote their cells.
var separates = [256]bool{' ': true, ',': true, '\t': true, ';': true, '"': true}

// Text from a web page or a chat has no-break spaces, and suit symbols with or without a variation selector.
var plainSpelling = strings.NewReplacer("\u00a0", " ", "\ufe0e", "", "\ufe0f", "",
	"♣", "c", "♦", "d", "♥", "h", "♠", "s", "♧", "c", "♢", "d", "♡", "h", "♤", "s")

// cardsByName holds each card's id plus one, under its name in either case and
// with the rank or the suit first. A million decks are 52 million look-ups.
var cardsByName = func() (table [256][256]uint8) {
	for card := range shuffle.Card(52) {
		lower, upper := strings.ToLower(card.String()), strings.ToUpper(card.String())
		for _, rank := range []byte{lower[0], upper[0]} {
			for _, suit := range []byte{lower[1], upper[1]} {
				table[rank][suit], table[suit][rank] = uint8(card)+1, uint8(card)+1
			}
		}
	}
	return table
}()

func cardNamed(word []byte) (card shuffle.Card, ok bool) {
	var entry uint8
	switch {
	case len(word) == 2:
		entry = cardsByName[word[0]][word[1]]
	case len(word) == 3 && string(word[:2]) == "10":
		entry = cardsByName['T'][word[2]]
	case len(word) == 3 && string(word[1:]) == "10":
		entry = cardsByName['T'][word[0]]
	}
	return shuffle.Card(entry - 1), entry != 0
}
