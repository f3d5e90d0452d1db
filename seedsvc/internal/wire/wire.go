// Package wire holds the game socket's JSON, for both of its ends.
package wire

import (
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// The protocol's limits.
const (
	MaxBody       = 128 << 10
	MaxBatchBody  = 4 << 20
	MaxBatchOps   = 1024
	MaxPlayerSeed = 256
)

// A Kind is a step of a hand.
type Kind string

// The steps of a hand.
const (
	Commit Kind = "commit"
	Deal   Kind = "deal"
	Reveal Kind = "reveal" // of a revealed hand
	Draw   Kind = "draw"   // of a face-down hand
	Close  Kind = "close"  // of a face-down hand
)

// Params is the body of a step. A nil member is absent.
type Params struct {
	Deck    *shuffle.Deck   `json:"deck,omitzero"`
	Decks   *int            `json:"decks,omitzero"`
	Layout  *shuffle.Layout `json:"layout,omitzero"`
	Seats   []Seat          `json:"seats,omitzero"`
	Void    *string         `json:"void,omitzero"`
	Context *shuffle.Hash   `json:"context,omitzero"`
}

// A Seat is a player dealt in.
type Seat struct {
	Seed *string `json:"seed,omitzero"`
}

// An Op is a step within a batch.
type Op struct {
	Op    Kind   `json:"op"`
	Table string `json:"table"`
	Hand  uint64 `json:"hand"`
	Params
}

// A Reply answers a step. It holds that step's members, or else Error alone.
type Reply struct {
	Table string `json:"table,omitzero"`
	Hand  uint64 `json:"hand,omitzero"`

	SeedHash *shuffle.Hash `json:"seed_hash,omitzero"`

	DeckSeed *shuffle.Seed    `json:"deck_seed,omitzero"`
	Cards    []shuffle.Card   `json:"cards,omitzero"`
	Seats    [][]shuffle.Card `json:"seats,omitzero"`
	Board    []shuffle.Card   `json:"board,omitzero"`

	Outcome    proof.Outcome `json:"outcome,omitzero"`
	ServerSeed *shuffle.Seed `json:"server_seed,omitzero"`
	PrevSeed   *shuffle.Seed `json:"prev_seed,omitzero"`

	Receipt proof.Receipt `json:"receipt,omitzero"`
	Error   *Error        `json:"error,omitzero"`
}

// A Table says where a table stands.
type Table struct {
	Table    string     `json:"table"`
	FaceDown bool       `json:"face_down,omitzero"`
	NextHand uint64     `json:"next_hand"`
	Open     []OpenHand `json:"open"`
}

// An OpenHand is a hand that is "committed" or "dealt".
type OpenHand struct {
	Hand  uint64 `json:"hand"`
	State string `json:"state"`
	Draws *int   `json:"draws,omitzero"` // of a face-down hand
}

// Tables is a page of tables. Next, if set, is the next page's "after".
type Tables struct {
	Tables []Table `json:"tables"`
	Next   string  `json:"next,omitzero"`
}

// Key names the log.
type Key struct {
	Origin string `json:"origin"`
	VKey   string `json:"vkey"`
}

// An Extent says which records the appliance holds: those from Pruned up to Size.
type Extent struct {
	Size   int64 `json:"size"`
	Pruned int64 `json:"pruned"`
}

// Copied is a publisher's word that it holds the log's first Size records.
type Copied struct {
	Size *int64 `json:"size"`
}

// Or returns a member's value, or its default.
func Or[T any](given *T, otherwise T) T {
	if given == nil {
		return otherwise
	}
	return *given
}
