package api

import (
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/revealed"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

// These are the routes of revealed hands.

func revealedStep(kind wire.Kind) parser {
	return func(c *call, body []byte) (hand.Step, error) {
		at, err := c.hand(state.Revealed)
		if err != nil {
			return nil, err
		}
		op := wire.Op{Op: kind, Table: at.Table, Hand: at.Hand}
		if err := decode(body, &op.Params); err != nil {
			return nil, err
		}
		return c.permit(revealed.Parse(&op))
	}
}

func revealedOp(c *call, body []byte) (hand.Step, error) {
	var op wire.Op
	if err := decode(body, &op); err != nil {
		return nil, err
	}
	return c.permit(revealed.Parse(&op))
}

func (s *Server) getHand(c *call) (any, error) {
	at, err := c.hand(state.Revealed)
	if err != nil {
		return nil, err
	}
	return readHand(s, c, at, revealed.File)
}
