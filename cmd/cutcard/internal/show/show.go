// Package show puts verdicts and cards into words for a terminal, and into JSON.
package show

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const developmentWarning = "Note: this is a development appliance. " +
	"Its key is not in real hardware, so do not play for money on it."

// Exit returns the error that ends a command with the verdict's exit code.
func Exit(verdict proof.Verdict) error {
	switch verdict {
	case proof.Valid:
		return nil
	case proof.Open:
		return cli.Open
	case proof.Invalid:
		return cli.Invalid
	case proof.Undecided:
	}
	return cli.Undecided
}

// A Deck is a shuffled deck, as its game deals it.
type Deck struct {
	Cards []shuffle.Card   `json:"cards,omitempty"`
	Seats [][]shuffle.Card `json:"seats,omitempty"`
	Board []shuffle.Card   `json:"board,omitempty"`
}

// print marks the seat that yours points to, if any.
func (d Deck) print(w io.Writer, yours *int) {
	for seat, cards := range d.Seats {
		mark := ""
		if yours != nil && *yours == seat {
			mark = "   <- your seed"
		}
		line(w, "  seat %-2d  %s%s", seat, words(cards), mark)
	}
	if len(d.Board) > 0 {
		line(w, "  board    %s", words(d.Board))
	}
	printDeck(w, d.Cards)
}

func printDeck[Card any](w io.Writer, cards []Card) {
	label := "deck"
	for row := range slices.Chunk(cards, 13) {
		line(w, "  %-7s  %s", label, words(row))
		label = ""
	}
}

func words[T any](list []T) string { return strings.Trim(fmt.Sprint(list), "[]") }

// oneLine keeps text from a file from making lines of its own.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", " ") }

func development(origin string) bool { return strings.HasPrefix(origin, proof.DevelopmentPrefix) }

func line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, cli.Printable(fmt.Sprintf(format, args...)))
}
