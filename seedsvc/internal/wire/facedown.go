package wire

import (
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A FaceDownOp is a step within a batch of face-down steps.
type FaceDownOp struct {
	Op    Kind   `json:"op"`
	Table string `json:"table"`
	Hand  uint64 `json:"hand"`
	Draw  *int   `json:"draw,omitzero"`
	FaceDownParams
}

// FaceDownParams is the body of a face-down step. A nil member is absent.
type FaceDownParams struct {
	Deck    *shuffle.Deck    `json:"deck,omitzero"`
	Decks   *int             `json:"decks,omitzero"`
	Size    *int             `json:"size,omitzero"`
	Jokers  *int             `json:"jokers,omitzero"`
	Layout  *facedown.Layout `json:"layout,omitzero"`
	Hole    *int             `json:"hole,omitzero"`
	Ref     *string          `json:"ref,omitzero"`
	Seats   []FaceDownSeat   `json:"seats,omitzero"`
	Moves   []Move           `json:"moves,omitzero"`
	Void    *string          `json:"void,omitzero"`
	Missing []int            `json:"missing,omitempty"`
	Context *shuffle.Hash    `json:"context,omitzero"`
}

// A FaceDownSeat gives its ticket to a commit, and its seed to a deal.
type FaceDownSeat struct {
	facedown.Ticket
	Seed *shuffle.Seed `json:"seed,omitzero"`
}

// A Move is one move of a draw.
type Move struct {
	Move     facedown.MoveKind `json:"move"`
	Count    int               `json:"count"`
	Seat     *int              `json:"seat,omitzero"`
	Position *int              `json:"position,omitzero"`
}

// A FaceDownReply answers a face-down step. It holds that step's members, or else Error alone.
type FaceDownReply struct {
	Locks   facedown.Locks     `json:"locks,omitzero"`
	Draw    int                `json:"draw,omitzero"`
	Cards   []facedown.Opening `json:"cards,omitzero"` // turned face up
	Seats   []SeatCards        `json:"seats,omitzero"`
	Outcome proof.Outcome      `json:"outcome,omitzero"`

	Receipt proof.Receipt `json:"receipt,omitzero"`
	Error   *Error        `json:"error,omitzero"`
}

// SeatCards is what one step gave one seat: an envelope if it has a key, and otherwise the cards themselves.
type SeatCards struct {
	Envelope []byte             `json:"envelope,omitzero"`
	Cards    []facedown.Opening `json:"cards,omitzero"`
}
