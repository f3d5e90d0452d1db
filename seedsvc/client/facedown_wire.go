package client

import (
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

type faceDownOp struct {
	Op    string `json:"op"`
	Table string `json:"table"`
	Hand  uint64 `json:"hand"`
	Draw  int    `json:"draw,omitzero"`

	Deck    shuffle.Deck    `json:"deck,omitzero"`
	Decks   *int            `json:"decks,omitzero"`
	Size    *int            `json:"size,omitzero"`
	Jokers  int             `json:"jokers,omitzero"`
	Layout  facedown.Layout `json:"layout,omitzero"`
	Hole    *int            `json:"hole,omitzero"`
	Ref     string          `json:"ref,omitzero"`
	Seats   []faceDownSeat  `json:"seats,omitzero"`
	Moves   []faceDownMove  `json:"moves,omitzero"`
	Void    *string         `json:"void,omitzero"`
	Missing []int           `json:"missing,omitempty"`
	Context *shuffle.Hash   `json:"context,omitzero"`
}

type faceDownSeat struct {
	facedown.Ticket
	Seed *shuffle.Seed `json:"seed,omitzero"`
}

type faceDownMove struct {
	Move     facedown.MoveKind `json:"move"`
	Count    int               `json:"count"`
	Seat     *int              `json:"seat,omitzero"`
	Position *int              `json:"position,omitzero"`
}

type faceDownReply struct {
	Receipt proof.Receipt      `json:"receipt"`
	Locks   facedown.Locks     `json:"locks"`
	Cards   []facedown.Opening `json:"cards"`
	Seats   []seatCards        `json:"seats"`
	Error   *wire.Error        `json:"error"`
}

type seatCards struct {
	Envelope []byte             `json:"envelope"`
	Cards    []facedown.Opening `json:"cards"`
}
