package shuffle

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"iter"
)

// A Swap is one step of the Fisher–Yates shuffle.
type Swap struct {
	I, J     int    // the positions swapped; J = Word mod (I+1)
	Word     uint32 // the word of the stream that chose J
	Rejected int    // words skipped before it, because they would bias J
}

// Swaps returns the steps that shuffle n cards, for showing the work.
// Game.Shuffle applies them.
func Swaps(deckSeed Seed, n int) iter.Seq[Swap] {
	return func(yield func(Swap) bool) {
		words := stream{mac: hmac.New(sha256.New, deckSeed[:])}
		for i := n - 1; i >= 1; i-- {
			choices := uint64(i + 1)
			unbiased := 1<<32 - 1<<32%choices
			swap := Swap{I: i, Word: words.next()}
			for uint64(swap.Word) >= unbiased {
				swap.Word = words.next()
				swap.Rejected++
			}
			swap.J = int(uint64(swap.Word) % choices)
			if !yield(swap) {
				return
			}
		}
	}
}

// A stream reads HMAC-SHA256(deckSeed, k), for k = 0, 1, 2, …, as words.
type stream struct {
	mac    hash.Hash
	k      uint64
	block  [sha256.Size]byte
	unread []byte
}

func (s *stream) next() uint32 {
	if len(s.unread) == 0 {
		s.mac.Reset()
		s.mac.Write(binary.BigEndian.AppendUint64(s.block[:0], s.k))
		s.unread = s.mac.Sum(s.block[:0])
		s.k++
	}
	word := binary.BigEndian.Uint32(s.unread)
	s.unread = s.unread[4:]
	return word
}
