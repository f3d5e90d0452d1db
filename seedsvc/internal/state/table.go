// Package state is what the appliance knows beyond its log: each table's open
// hands and their seeds, and a summary of the whole. It reaches the store only
// sealed, under keys that come from the token.
package state

import (
	"errors"
	"time"

	"golang.org/x/crypto/cryptobyte"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// PageSize is how many closed hands move from a table's row into a page at once.
// A row for each hand would cost a random disk write for each hand.
const PageSize = 16

// A Table is one table's state.
type Table struct {
	proof.Progress
	PrevSeed shuffle.Seed // the seed of hand Closed, or the genesis
	Open     []OpenHand   // hands Closed+1 to Committed
	Recent   []Steps      // the hands after the last full page, to Committed
}

// An OpenHand is a hand that is not yet revealed.
type OpenHand struct {
	Seed      shuffle.Seed
	Game      shuffle.Game
	Client    string // who committed it
	Committed time.Time
	Touched   time.Time // when it last took a step
}

// Steps holds the indexes of a hand's records. Zero means a step not taken:
// record 0 is always the log's init event.
type Steps struct{ Commit, Deal, Reveal int64 }

// Paged returns how many of the table's hands are in pages.
func (t *Table) Paged() uint64 { return t.Committed - uint64(len(t.Recent)) }

// StepsOf returns the steps of hand n, which is committed and not in a page.
func (t *Table) StepsOf(n uint64) *Steps { return &t.Recent[n-t.Paged()-1] }

// StateOf says whether open hand n is "committed" or "dealt".
func (t *Table) StateOf(n uint64) string {
	if t.StepsOf(n).Deal != 0 {
		return "dealt"
	}
	return "committed"
}

// Latest returns the index of the table's latest record.
func (t *Table) Latest() (index int64) {
	for _, steps := range t.Recent {
		index = max(index, steps.Commit, steps.Deal, steps.Reveal)
	}
	return index
}

// openSince is the row's store.Table.OpenSince.
func (t *Table) openSince() int64 {
	if len(t.Open) == 0 {
		return 0
	}
	return max(t.Open[0].Committed.UnixMilli(), 1)
}

// TakePage removes a full page of closed hands, if there is one. The latest
// closed hand always stays, so that Latest sees its reveal.
func (t *Table) TakePage() (n uint64, page []Steps) {
	if t.Closed <= t.Paged()+PageSize {
		return 0, nil
	}
	n, page = t.Paged()/PageSize, t.Recent[:PageSize]
	t.Recent = t.Recent[PageSize:]
	return n, page
}

func (t *Table) encode() ([]byte, error) {
	b := cryptobyte.NewBuilder(make([]byte, 0, 576))
	b.AddUint64(t.Committed)
	b.AddUint64(t.Closed)
	b.AddBytes(t.PrevSeed[:])
	for _, hand := range t.Open {
		b.AddBytes(hand.Seed[:])
		b.AddUint8(uint8(hand.Game.Decks))
		for _, text := range [...]string{string(hand.Game.Deck), string(hand.Game.Layout), hand.Client} {
			b.AddUint8(uint8(len(text)))
			b.AddBytes([]byte(text))
		}
		b.AddUint64(uint64(hand.Committed.UnixMilli()))
		b.AddUint64(uint64(hand.Touched.UnixMilli()))
	}
	addSteps(b, t.Recent)
	return b.Bytes()
}

var errEncoding = errors.New("it is not in this release's format")

func decodeTable(in cryptobyte.String) (*Table, error) {
	t := new(Table)
	ok := in.ReadUint64(&t.Committed) && in.ReadUint64(&t.Closed) && in.CopyBytes(t.PrevSeed[:])
	if !ok || t.Closed > t.Committed || t.Committed-t.Closed > 2 {
		return nil, errEncoding
	}
	t.Open = make([]OpenHand, t.Committed-t.Closed, 2)
	for i := range t.Open {
		hand := &t.Open[i]
		var decks uint8
		var deck, layout, client cryptobyte.String
		var committed, touched uint64
		ok = ok && in.CopyBytes(hand.Seed[:]) && in.ReadUint8(&decks) &&
			in.ReadUint8LengthPrefixed(&deck) && in.ReadUint8LengthPrefixed(&layout) && in.ReadUint8LengthPrefixed(&client) &&
			in.ReadUint64(&committed) && in.ReadUint64(&touched)
		hand.Game = shuffle.Game{Deck: shuffle.Deck(deck), Decks: int(decks), Layout: shuffle.Layout(layout)}
		hand.Client, hand.Committed, hand.Touched = string(client), time.UnixMilli(int64(committed)), time.UnixMilli(int64(touched))
	}
	recent, err := decodeSteps(in)
	if !ok || err != nil || len(recent) < len(t.Open) || uint64(len(recent)) > t.Committed {
		return nil, errEncoding
	}
	t.Recent = recent
	t.Dealt = len(t.Open) > 0 && t.StepsOf(t.Closed+1).Deal != 0
	return t, nil
}

func addSteps(b *cryptobyte.Builder, hands []Steps) {
	for _, steps := range hands {
		b.AddUint48(uint64(steps.Commit))
		b.AddUint48(uint64(steps.Deal))
		b.AddUint48(uint64(steps.Reveal))
	}
}

func decodeSteps(in cryptobyte.String) ([]Steps, error) {
	hands := make([]Steps, 0, len(in)/18+1)
	for !in.Empty() {
		var commit, deal, reveal uint64
		if !in.ReadUint48(&commit) || !in.ReadUint48(&deal) || !in.ReadUint48(&reveal) {
			return nil, errEncoding
		}
		hands = append(hands, Steps{int64(commit), int64(deal), int64(reveal)})
	}
	return hands, nil
}
