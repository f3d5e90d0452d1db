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

func (r *Row) encode(buffer []byte) ([]byte, error) {
	b := cryptobyte.NewBuilder(buffer)
	b.AddUint64(uint64(r.Kind)<<kindShift | r.Committed)
	b.AddUint64(r.Closed)
	addSeed(b, r.PrevSeed)
	if r.Kind == FaceDown {
		b.AddBytes(r.LastCommit[:])
	}
	for i, hand := range r.Open {
		addSeed(b, r.Secrets[i].Seed)
		switch r.Kind {
		case Revealed:
			b.AddUint8(uint8(hand.Game.Decks))
			addText(b, string(hand.Game.Deck))
			addText(b, string(hand.Game.Layout))
		case FaceDown:
			addFaceDown(b, hand.FaceDown, r.Secrets[i].Escrow)
		}
		addText(b, hand.Client)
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
	if r.Kind == FaceDown {
		ok = ok && in.CopyBytes(r.LastCommit[:])
	}
	if !ok || r.Kind > FaceDown || r.Closed > r.Committed || r.Committed-r.Closed > 2 {
		return nil, errEncoding
	}
	r.Open, r.Secrets = make([]OpenHand, r.Committed-r.Closed, 2), make([]Secret, r.Committed-r.Closed, 2)
	for i := range r.Open {
		ok = ok && readOpenHand(&in, r.Kind, &r.Open[i], &r.Secrets[i])
	}
	recent, err := decodeSteps(in)
	if !ok || err != nil || len(recent) < len(r.Open) || uint64(len(recent)) > r.Committed {
		return nil, errEncoding
	}
	r.Recent = recent
	r.Dealt = len(r.Open) > 0 && r.StepsOf(r.Closed+1).Deal != 0
	return r, nil
}

func readOpenHand(in *cryptobyte.String, kind Kind, hand *OpenHand, secret *Secret) (ok bool) {
	if !readSeed(in, &secret.Seed) {
		return false
	}
	switch kind {
	case Revealed:
		var decks uint8
		ok = in.ReadUint8(&decks) && readText(in, &hand.Game.Deck) && readText(in, &hand.Game.Layout)
		hand.Game.Decks = int(decks)
	case FaceDown:
		hand.FaceDown, secret.Escrow, ok = readFaceDown(in)
	}
	var committed, touched uint64
	ok = ok && readText(in, &hand.Client) && in.ReadUint64(&committed) && in.ReadUint64(&touched)
	hand.Committed, hand.Touched = time.UnixMilli(int64(committed)), time.UnixMilli(int64(touched))
	return ok
}

func addText(b *cryptobyte.Builder, text string) {
	b.AddUint8(uint8(len(text)))
	b.AddBytes([]byte(text))
}

func readText[T ~string](in *cryptobyte.String, text *T) bool {
	var stored cryptobyte.String
	ok := in.ReadUint8LengthPrefixed(&stored)
	*text = T(stored)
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
