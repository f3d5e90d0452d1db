package state

import (
	"errors"
	"time"

	"golang.org/x/crypto/cryptobyte"

	"github.com/cutcard/cutcard/shuffle"
)

var errEncoding = errors.New("it is not in this release's format")

// kindShift puts a row's kind in its first byte, which no hand's number reaches.
const kindShift = 56

func (r *Row) encode() ([]byte, error) {
	b := cryptobyte.NewBuilder(make([]byte, 0, 576))
	b.AddUint64(uint64(r.Kind)<<kindShift | r.Committed)
	b.AddUint64(r.Closed)
	addSeed(b, r.PrevSeed)
	for i, hand := range r.Open {
		addSeed(b, r.Seeds[i])
		b.AddUint8(uint8(hand.Game.Decks))
		for _, text := range [...]string{string(hand.Game.Deck), string(hand.Game.Layout), hand.Client} {
			b.AddUint8(uint8(len(text)))
			b.AddBytes([]byte(text))
		}
		b.AddUint64(uint64(hand.Committed.UnixMilli()))
		b.AddUint64(uint64(hand.Touched.UnixMilli()))
	}
	addSteps(b, r.Recent)
	return b.Bytes()
}

func decodeRow(name string, in cryptobyte.String) (*Row, error) {
	r := &Row{Ledger: Ledger{Name: name}}
	ok := in.ReadUint64(&r.Committed) && in.ReadUint64(&r.Closed) && readSeed(&in, &r.PrevSeed)
	r.Kind, r.Committed = Kind(r.Committed>>kindShift), r.Committed&(1<<kindShift-1)
	if !ok || r.Kind != Revealed || r.Closed > r.Committed || r.Committed-r.Closed > 2 {
		return nil, errEncoding
	}
	r.Open, r.Seeds = make([]OpenHand, r.Committed-r.Closed, 2), make([]Seed, r.Committed-r.Closed, 2)
	for i := range r.Open {
		ok = ok && readSeed(&in, &r.Seeds[i]) && readOpenHand(&in, &r.Open[i])
	}
	recent, err := decodeSteps(in)
	if !ok || err != nil || len(recent) < len(r.Open) || uint64(len(recent)) > r.Committed {
		return nil, errEncoding
	}
	r.Recent = recent
	r.Dealt = len(r.Open) > 0 && r.StepsOf(r.Closed+1).Deal != 0
	return r, nil
}

func readOpenHand(in *cryptobyte.String, hand *OpenHand) bool {
	var decks uint8
	var deck, layout, client cryptobyte.String
	var committed, touched uint64
	ok := in.ReadUint8(&decks) && in.ReadUint8LengthPrefixed(&deck) && in.ReadUint8LengthPrefixed(&layout) &&
		in.ReadUint8LengthPrefixed(&client) && in.ReadUint64(&committed) && in.ReadUint64(&touched)
	game := shuffle.Game{Deck: shuffle.Deck(deck), Decks: int(decks), Layout: shuffle.Layout(layout)}
	*hand = OpenHand{game, string(client), time.UnixMilli(int64(committed)), time.UnixMilli(int64(touched))}
	return ok
}

func addSeed(b *cryptobyte.Builder, hidden Seed) { b.AddBytes(new(hidden.Expose())[:]) }

func readSeed(in *cryptobyte.String, hidden *Seed) bool {
	var seed shuffle.Seed
	ok := in.CopyBytes(seed[:])
	*hidden = Hide(seed)
	return ok
}

func addSteps(b *cryptobyte.Builder, hands []Steps) {
	for _, steps := range hands {
		b.AddUint48(uint64(steps.Commit))
		b.AddUint48(uint64(steps.Deal))
		b.AddUint48(uint64(steps.Last))
	}
}

func decodeSteps(in cryptobyte.String) ([]Steps, error) {
	hands := make([]Steps, 0, len(in)/18+1)
	for !in.Empty() {
		var commit, deal, last uint64
		if !in.ReadUint48(&commit) || !in.ReadUint48(&deal) || !in.ReadUint48(&last) {
			return nil, errEncoding
		}
		hands = append(hands, Steps{int64(commit), int64(deal), int64(last)})
	}
	return hands, nil
}
