// Package collect streams samples of seeds and shuffles for a test lab. It
// knows no table and no log.
package collect

import (
	"bufio"
	"crypto/sha256"
	"io"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// A Source draws a server seed.
type Source func() (shuffle.Seed, error)

// Endless is a count that goes on until the writer or the source fails.
const Endless = 0

const bufferSize = 64 << 10

// Raw writes that many bytes of server seeds, one after another.
func Raw(w io.Writer, draw Source, size uint64) error {
	out := bufio.NewWriterSize(w, bufferSize)
	for left := size; left > 0 || size == Endless; {
		seed, err := draw()
		if err != nil {
			return err
		}
		part := seed[:]
		if size != Endless {
			part = part[:min(left, uint64(len(part)))]
			left -= uint64(len(part))
		}
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	return out.Flush()
}

// Shuffles writes that many shuffles in dealing order, one a line. They are
// derived as a table's are when no player gives a seed: each from a fresh server
// seed and the one before it.
func Shuffles(w io.Writer, draw Source, game shuffle.Game, count uint64, separator byte) error {
	prevSeed := shuffle.Genesis("cutcard.invalid/sample", "sample")
	return writeLines(w, count, separator, func() ([]shuffle.Card, error) {
		seed, err := draw()
		if err != nil {
			return nil, err
		}
		deckSeed := shuffle.DeckSeed(seed, prevSeed, nil)
		prevSeed = seed
		return game.Shuffle(deckSeed)
	})
}

// CutDecks is Shuffles for face-down hands. Each deck is shuffled from a fresh server seed, and cut
// by one seat with another. Nothing is logged, so the hash of that seat's pledge stands in for the commit's id.
func CutDecks(w io.Writer, draw Source, shoe shuffle.Game, count uint64, separator byte) error {
	unshuffled, err := shoe.Unshuffled()
	if err != nil {
		return err
	}
	game := facedown.Game{Deck: shoe.Deck, Count: shoe.Decks, Layout: facedown.Free}
	cards := make([]shuffle.Card, len(unshuffled))
	return writeLines(w, count, separator, func() ([]shuffle.Card, error) {
		serverSeed, err := draw()
		if err != nil {
			return nil, err
		}
		seatSeed, err := draw()
		if err != nil {
			return nil, err
		}
		deck, err := facedown.NewDeck(game, serverSeed)
		if err != nil {
			return nil, err
		}
		pledge := facedown.Pledge(seatSeed)
		cut := facedown.NewCut(game, sha256.Sum256(pledge[:]), []*shuffle.Seed{&seatSeed})
		for position, piece := range deck.Pieces(cut) {
			cards[position] = unshuffled[piece]
		}
		return cards, nil
	})
}

func writeLines(w io.Writer, count uint64, separator byte, next func() ([]shuffle.Card, error)) error {
	out := bufio.NewWriterSize(w, bufferSize)
	var line []byte
	for done := uint64(0); done < count || count == Endless; done++ {
		cards, err := next()
		if err != nil {
			return err
		}
		line = line[:0]
		for _, card := range cards {
			if line, err = card.AppendText(line); err != nil {
				return err
			}
			line = append(line, separator)
		}
		line[len(line)-1] = '\n'
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}
