// Package collect streams samples of seeds and shuffles for a test lab. It
// knows no table and no log.
package collect

import (
	"bufio"
	"io"

	"github.com/cutcard/cutcard/shuffle"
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
	out := bufio.NewWriterSize(w, bufferSize)
	prevSeed := shuffle.Genesis("cutcard.invalid/sample", "sample")
	var line []byte
	for done := uint64(0); done < count || count == Endless; done++ {
		seed, err := draw()
		if err != nil {
			return err
		}
		cards, err := game.Shuffle(shuffle.DeckSeed(seed, prevSeed, nil))
		if err != nil {
			return err
		}
		prevSeed, line = seed, line[:0]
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
