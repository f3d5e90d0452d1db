package entropy

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

const (
	blockSize = 32

	// SP 800-90B's cutoffs for full-entropy bytes at α = 2⁻⁶⁴. Those for the
	// usual 2⁻²⁰ would stop a healthy appliance within seconds.
	repetitionCutoff = 9
	proportionCutoff = 26
	proportionWindow = 512

	rememberedBlocks = 4096
)

// A fingerprint stands in for a block, so that no draw stays in memory.
type fingerprint [16]byte

// health tests one source's output as a single stream, across draws.
// Its errors never quote that output.
type health struct {
	last byte // the repetition count test
	run  int

	first   byte // the adaptive proportion test
	matches int
	sampled int

	seen   map[fingerprint]struct{} // the repeated block test
	recent [rememberedBlocks]fingerprint
	oldest int
}

// check takes the next whole blocks of output. After a failure the byte tests
// start afresh, but old blocks are remembered: a source that replays them has
// not recovered.
func (h *health) check(output []byte) error {
	for block := range slices.Chunk(output, blockSize) {
		if err := h.checkBytes(block); err != nil {
			h.run, h.sampled = 0, 0
			return err
		}
		if err := h.checkBlock(block); err != nil {
			return err
		}
	}
	return nil
}

func (h *health) checkBytes(block []byte) error {
	for _, b := range block {
		if b != h.last {
			h.last, h.run = b, 0
		}
		if h.run++; h.run >= repetitionCutoff {
			return fmt.Errorf("repetition count test: one byte came %d times in a row", repetitionCutoff)
		}
		if h.sampled == 0 {
			h.first, h.matches = b, 0
		}
		h.sampled = (h.sampled + 1) % proportionWindow
		if b == h.first {
			h.matches++
		}
		if h.matches >= proportionCutoff {
			return fmt.Errorf("adaptive proportion test: one byte came %d times within %d", h.matches, proportionWindow)
		}
	}
	return nil
}

func (h *health) checkBlock(block []byte) error {
	sum := sha256.Sum256(block)
	id := fingerprint(sum[:])
	if _, repeated := h.seen[id]; repeated {
		return fmt.Errorf("repeated block test: the same %d bytes came twice", blockSize)
	}
	delete(h.seen, h.recent[h.oldest])
	h.seen[id] = struct{}{}
	h.recent[h.oldest] = id
	h.oldest = (h.oldest + 1) % rememberedBlocks
	return nil
}
