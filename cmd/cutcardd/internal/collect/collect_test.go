package collect_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/collect"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

func seeded(key byte) collect.Source {
	r := rand.NewChaCha8([32]byte{key})
	return func() (seed shuffle.Seed, err error) {
		_, err = r.Read(seed[:])
		return seed, err
	}
}

func sample(game shuffle.Game, count uint64) string {
	var text strings.Builder
	if err := collect.Shuffles(&text, seeded(1), game, count, ' '); err != nil {
		panic(err)
	}
	return text.String()
}

func TestCollectorsGiveTheProtocolsOutput(t *testing.T) {
	draw := seeded(1)
	first, second := must.Get(draw()), must.Get(draw())

	var raw bytes.Buffer
	if err := collect.Raw(&raw, seeded(1), 35); err != nil || raw.String() != string(first[:])+string(second[:3]) {
		t.Errorf("raw: %x, %v", raw.Bytes(), err)
	}
	want := fmt.Sprintf("%v", must.Get(holdem.Shuffle(shuffle.DeckSeed(second, first, nil))))
	if got := strings.Split(sample(holdem, 2), "\n"); len(got) != 3 || "["+got[1]+"]" != want {
		t.Errorf("got %q, want the second to be %s", got, want)
	}
}

func TestCollectorsStopWithTheirSource(t *testing.T) {
	halted := errors.New("halted")
	draw := func() (shuffle.Seed, error) { return shuffle.Seed{}, halted }
	var out bytes.Buffer
	for _, err := range []error{collect.Raw(&out, draw, collect.Endless), collect.Shuffles(&out, draw, holdem, collect.Endless, ',')} {
		if !errors.Is(err, halted) || out.Len() > 0 {
			t.Errorf("%v after %d bytes", err, out.Len())
		}
	}
}
