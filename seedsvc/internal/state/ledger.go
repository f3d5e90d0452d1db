// Package state is what the appliance knows beyond its log: each table's open
// hands and their seeds, and a summary of the whole. It reaches the store only
// sealed, under keys that come from the token.
package state

import (
	"time"

	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// PageSize is how many closed hands move from a table's row into a page at once.
// A row for each hand would cost a random disk write for each hand.
const PageSize = 16

// A Kind is the kind of hand that a table plays for life. Its values are stored.
type Kind uint8

// The kinds of hand.
const (
	Revealed Kind = 0 // protocol version 1
	FaceDown Kind = 1 // protocol version 2
)

// A Row is all that is kept of one table.
type Row struct {
	Ledger
	PrevSeed Seed     // of hand Closed; before the first, whatever the kind begins with
	Secrets  []Secret // of the open hands
}

// A Secret is what must not leave the box while its hand is open.
type Secret struct {
	Seed
	Escrow []facedown.Escrow // the seed, encrypted for a face-down hand's close
}

// A Ledger says where a table stands. It holds no secret.
type Ledger struct {
	Name string
	Kind Kind
	proof.Progress
	Open   []OpenHand // hands Closed+1 to Committed
	Recent []Steps    // the hands after the last full page, to Committed

	LastCommit shuffle.Hash // the id of a face-down table's latest commit
}

// An OpenHand is a hand that is not yet closed.
type OpenHand struct {
	Game      shuffle.Game  // of a revealed hand
	FaceDown  *FaceDownHand // nil for a revealed hand
	Client    string        // who committed it
	Committed time.Time
	Touched   time.Time // when it last took a step
}

// Steps holds the indexes of a hand's records. Last is the latest that is neither
// of the others. Zero means a step not taken: record 0 is the log's init event.
type Steps struct{ Commit, Deal, Last int64 }

// Latest returns the index of the hand's latest record.
func (s Steps) Latest() int64 { return max(s.Commit, s.Deal, s.Last) }

// Paged returns how many of the table's hands are in pages.
func (l *Ledger) Paged() uint64 { return l.Committed - uint64(len(l.Recent)) }

// StepsOf returns the steps of hand n, which is committed and not in a page.
func (l *Ledger) StepsOf(n uint64) *Steps { return &l.Recent[n-l.Paged()-1] }

// StateOf says whether open hand n is "committed" or "dealt".
func (l *Ledger) StateOf(n uint64) string {
	if l.StepsOf(n).Deal != 0 {
		return "dealt"
	}
	return "committed"
}

// Latest returns the index of the table's latest record.
func (l *Ledger) Latest() (index int64) {
	for _, steps := range l.Recent {
		index = max(index, steps.Latest())
	}
	return index
}

// openSince is the row's store.Table.OpenSince.
func (l *Ledger) openSince() int64 {
	if len(l.Open) == 0 {
		return 0
	}
	return max(l.Open[0].Committed.UnixMilli(), 1)
}

// TakePage removes a full page of closed hands, if there is one. The latest
// closed hand always stays, so that Latest sees its close.
func (l *Ledger) TakePage() (n uint64, page []Steps) {
	if l.Closed <= l.Paged()+PageSize {
		return 0, nil
	}
	n, page = l.Paged()/PageSize, l.Recent[:PageSize]
	l.Recent = l.Recent[PageSize:]
	return n, page
}
