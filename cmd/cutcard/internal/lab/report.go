// Package lab tests samples and logs, and writes the evidence for a test lab.
package lab

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/hands"
	"github.com/cutcard/cutcard/cmd/cutcard/internal/lab/voids"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/stats"
)

// A Verdict judges a whole report.
type Verdict string

// The verdicts.
const (
	Pass     Verdict = "pass"
	Fail     Verdict = "fail"
	TooSmall Verdict = "too-small" // a log without enough hands of any one deck
)

// A Report is what `cutcard stats` found. Its JSON form is a stored format.
type Report struct {
	Format    string     `json:"format"`
	Verdict   Verdict    `json:"verdict"`
	Alpha     float64    `json:"alpha"`
	TestCount int        `json:"test_count"`
	AdjustedP float64    `json:"adjusted_p"`
	Failed    []string   `json:"failed"`           // the names of the tests that fail
	Source    string     `json:"source"`           // a file's name or a log's origin
	SHA256    string     `json:"sha256,omitempty"` // of the file
	Made      time.Time  `json:"made"`
	Version   string     `json:"version"`
	Checksums []Checksum `json:"checksums"`
	Notes     []string   `json:"notes"`
	Samples   []Sample   `json:"samples"`
	Log       *Log       `json:"log,omitzero"`
}

// A Shoe is a deck or shoe whose shuffles are tested together.
type Shoe struct {
	Deck     shuffle.Deck `json:"deck"`
	Decks    int          `json:"decks"` // or how many numbers
	Jokers   int          `json:"jokers,omitzero"`
	FaceDown bool         `json:"face_down,omitzero"`
}

// A Sample is the battery's findings for one deck or shoe.
type Sample struct {
	Shoe
	Shuffles int64          `json:"shuffles"`
	Tests    []stats.Result `json:"tests"`
	Cards    []CardCounts   `json:"card_by_position"`
}

// CardCounts says how often a card was dealt first, second, and so on.
type CardCounts struct {
	Card   shuffle.Card `json:"card"`
	Counts []int64      `json:"counts"`
}

// A Log is what only a real log can show.
type Log struct {
	Checkpoint string              `json:"checkpoint"`
	Total      proof.Counts        `json:"total"`
	Tables     []proof.TableReport `json:"tables"`
	Tests      []stats.Result      `json:"tests"`
	Voids      []voids.Row         `json:"voids"` // the least likely, up to voids.MaxRows
	FaceDown   FaceDown            `json:"face_down,omitzero"`
}

// FaceDown says what became of a log's closed face-down hands.
type FaceDown struct {
	Checked int64                 `json:"checked"`  // their decks came out of escrow, and match their locks
	Sealed  int64                 `json:"left_out"` // they were dealt, but no key that was given opens them
	Spoiled hands.Spoiled         `json:"spoiled,omitzero"`
	Tables  []proof.FaceDownTable `json:"tables"`
}

// A Checksum identifies a file.
type Checksum struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
}

func newReport(source string) *Report {
	return &Report{
		Format: "cutcard/v1 stats", Alpha: stats.Alpha, Source: source,
		Made: time.Now().UTC().Truncate(time.Second), Version: cli.Version,
	}
}

func (r *Report) notef(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (s *Sample) take(battery *stats.Battery) (err error) {
	if s.Tests, err = battery.Results(); err != nil {
		return err
	}
	s.Shuffles = battery.Shuffles()
	cards, err := shuffle.Game{Deck: s.Deck, Decks: 1, Layout: shuffle.Shoe}.Unshuffled()
	for _, card := range cards {
		s.Cards = append(s.Cards, CardCounts{card, battery.Counts(card)})
	}
	return err
}

func (r *Report) judge() {
	var results []stats.Result
	for _, sample := range r.Samples {
		results = append(results, sample.Tests...)
	}
	if r.Log != nil {
		results = append(results, r.Log.Tests...)
	}
	r.TestCount, r.AdjustedP = len(results), stats.Adjust(results)
	for _, result := range results {
		if r.Fails(result.P) && !slices.Contains(r.Failed, result.Name) {
			r.Failed = append(r.Failed, result.Name)
		}
	}
	switch {
	case r.spoiled(): // or a house could hide the decks that it rigged, and pass on the rest
		r.Verdict, r.Failed = Fail, append(r.Failed, "escrow")
	case r.AdjustedP >= r.Alpha && len(r.Samples) > 0:
		r.Verdict = Pass
	case r.AdjustedP >= r.Alpha:
		r.Verdict = TooSmall
	default:
		r.Verdict = Fail
	}
}

func (r *Report) spoiled() bool { return r.Log != nil && r.Log.FaceDown.Spoiled.Hands > 0 }

// Fails reports whether one test's p-value is enough to fail the report.
func (r *Report) Fails(p float64) bool { return p*float64(r.TestCount) < r.Alpha }

// Summary puts the verdict into a sentence, and says if it leaves hands out.
func (r *Report) Summary() string {
	summary := fmt.Sprintf("%s at %g%% confidence: p = %.3g, allowing for %d tests.",
		strings.ToUpper(string(r.Verdict)), 100*(1-r.Alpha), r.AdjustedP, r.TestCount)
	if r.Verdict == TooSmall {
		summary = fmt.Sprintf("NO VERDICT: the sample is too small. The tests need %d readable hands of one deck.",
			stats.MinShuffles)
	}
	if r.spoiled() {
		summary = fmt.Sprintf("FAIL. %v The decks that could be read give p = %.3g, allowing for %d tests.",
			r.Log.FaceDown.Spoiled, r.AdjustedP, r.TestCount)
	}
	if r.Log != nil && r.Log.FaceDown.Sealed > 0 {
		summary += fmt.Sprintf(" This leaves out %d face-down hands that no key opened.", r.Log.FaceDown.Sealed)
	}
	return summary
}

// Title names the sample.
func (s Sample) Title() string {
	return fmt.Sprintf("%d shuffles of %v", s.Shuffles, s.Shoe)
}

func (s Shoe) String() string {
	text := fmt.Sprintf("a %s deck", s.Deck)
	if s.Deck == facedown.Numbers {
		text = fmt.Sprintf("a deck of %d numbers", s.Decks)
	} else if s.Decks > 1 {
		text = fmt.Sprintf("a shoe of %d %s decks", s.Decks, s.Deck)
	}
	if s.Jokers == 1 {
		text += " with a joker"
	} else if s.Jokers > 1 {
		text += fmt.Sprintf(" with %d jokers", s.Jokers)
	}
	if s.FaceDown {
		text += " (face down)"
	}
	return text
}

// Comparisons counts those of voided against played hands.
func (l *Log) Comparisons() (count int) {
	for _, test := range l.Tests {
		count += int(test.Statistic)
	}
	return count
}

// LeastLikely returns the first few comparisons.
func (l *Log) LeastLikely(n int) []voids.Row { return l.Voids[:min(n, len(l.Voids))] }

// Checksums returns those of the running program and of the files at paths.
func Checksums(paths ...string) ([]Checksum, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, fmt.Errorf("cannot find this program, to take its checksum: %w", err)
	}
	var sums []Checksum
	for _, path := range slices.Concat([]string{self}, paths) {
		sum, err := checksum(path)
		if err != nil {
			return nil, fmt.Errorf("cannot take a checksum: %w", err)
		}
		sums = append(sums, Checksum{filepath.Base(path), sum})
	}
	return sums, nil
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}
