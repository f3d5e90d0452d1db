package collect_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/collect"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

var holdem = shuffle.Game{Deck: shuffle.Standard, Decks: 1, Layout: shuffle.Holdem}

func seeded() collect.Source {
	r := rand.NewChaCha8([32]byte{1})
	return func() (seed shuffle.Seed, err error) {
		_, err = r.Read(seed[:])
		return seed, err
	}
}

func sample(game shuffle.Game, count uint64) string {
	var text strings.Builder
	if err := collect.Shuffles(&text, seeded(), game, count, ' '); err != nil {
		panic(err)
	}
	return text.String()
}

func TestCollectorsGiveTheProtocolsOutput(t *testing.T) {
	draw := seeded()
	first, second := must.Get(draw()), must.Get(draw())

	var raw bytes.Buffer
	if err := collect.Raw(&raw, seeded(), 35); err != nil || raw.String() != string(first[:])+string(second[:3]) {
		t.Errorf("raw: %x, %v", raw.Bytes(), err)
	}
	want := fmt.Sprintf("%v", must.Get(holdem.Shuffle(shuffle.DeckSeed(second, first, nil))))
	if got := strings.Split(sample(holdem, 2), "\n"); len(got) != 3 || "["+got[1]+"]" != want {
		t.Errorf("got %q, want the second to be %s", got, want)
	}
}

func TestACutDeckIsWhatItsLocksOpenTo(t *testing.T) {
	draw, game := seeded(), facedown.Game{Deck: shuffle.Short, Count: 2, Layout: facedown.Free}
	deck, seatSeed := must.Get(facedown.NewDeck(game, must.Get(draw()))), must.Get(draw())
	pledge := facedown.Pledge(seatSeed)
	cut := facedown.NewCut(game, sha256.Sum256(pledge[:]), []*shuffle.Seed{&seatSeed})

	var line strings.Builder
	err := collect.CutDecks(&line, seeded(), shuffle.Game{Deck: shuffle.Short, Decks: 2, Layout: shuffle.Shoe}, 1, ' ')
	cards := strings.Fields(line.String())
	if err != nil || len(cards) != 72 {
		t.Fatalf("%q, %v", cards, err)
	}
	for position, card := range cards {
		opening := deck.Open(cut, []int{position})[0]
		opening.Card = card
		if err := deck.Locks().Check(game, cut, opening); err != nil {
			t.Error(err)
		}
	}
}

func TestCollectorsStopWithTheirSource(t *testing.T) {
	halted := errors.New("halted")
	draw := func() (shuffle.Seed, error) { return shuffle.Seed{}, halted }
	var out bytes.Buffer
	for _, err := range []error{
		collect.Raw(&out, draw, collect.Endless), collect.Shuffles(&out, draw, holdem, collect.Endless, ','),
		collect.CutDecks(&out, draw, holdem, collect.Endless, ','),
	} {
		if !errors.Is(err, halted) || out.Len() > 0 {
			t.Errorf("%v after %d bytes", err, out.Len())
		}
	}
}
