package entropy

import (
	"slices"
	"testing"
)

func passes(output []byte) bool { return newSource("", nil).health.check(output) == nil }

func TestCutoffsAreExact(t *testing.T) {
	// plant puts count copies of a byte, step apart, among bytes that lack it.
	plant := func(from, step, count int) []byte {
		output := goodBytes(1, 1024)
		for i := range output {
			output[i] |= 1
		}
		for i := range count {
			output[from+i*step] = 0
		}
		return output
	}
	if !passes(plant(28, 1, 8)) || passes(plant(28, 1, 9)) {
		t.Error("the repetition cutoff, across two blocks, is not 9")
	}
	if !passes(plant(512, 20, 25)) || passes(plant(512, 20, 26)) {
		t.Error("the proportion cutoff is not 26")
	}
	if !passes(plant(0, 21, 26)) {
		t.Error("the proportion window is longer than 512")
	}
}

func TestBlocksAreRememberedWithinABound(t *testing.T) {
	output := goodBytes(1, (rememberedBlocks+1)*blockSize)
	if passes(slices.Concat(output, output[blockSize:2*blockSize])) {
		t.Error("the oldest remembered block passed again")
	}
	if !passes(slices.Concat(output, output[:blockSize])) {
		t.Error("the memory of blocks is not bounded")
	}
}
