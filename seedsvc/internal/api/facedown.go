package api

import (
	"math"

	"github.com/cutcard/cutcard/seedsvc/internal/dealer"
	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// These are the routes of face-down hands.

func (s *Server) faceDownStep(kind wire.Kind) parser {
	return func(c *call, body []byte) (hand.Step, error) {
		at, err := c.hand(state.FaceDown)
		if err != nil {
			return nil, err
		}
		op := wire.FaceDownOp{Op: kind, Table: at.Table, Hand: at.Hand}
		if kind == wire.Draw {
			number, err := c.draw()
			if op.Draw = &number; err != nil {
				return nil, err
			}
		}
		if err := decode(body, &op.FaceDownParams); err != nil {
			return nil, err
		}
		return c.permit(dealer.Parse(&op, *s.escrow.Load()))
	}
}

func (s *Server) faceDownOp(c *call, body []byte) (hand.Step, error) {
	if len(body) > wire.MaxBody {
		return nil, wire.TooLarge.Errorf("the op is over its limit of %d KiB", wire.MaxBody>>10)
	}
	var op wire.FaceDownOp
	if err := decode(body, &op); err != nil {
		return nil, err
	}
	return c.permit(dealer.Parse(&op, *s.escrow.Load()))
}

// draw reads a draw's number from the path.
func (c *call) draw() (int, error) {
	number, err := proof.ParseHandNumber(c.PathValue("draw"))
	if err != nil || number > math.MaxInt {
		return 0, wire.BadRequest.Errorf("a draw's number counts from 1, in decimal without leading zeros")
	}
	return int(number), nil
}

func (s *Server) getDraw(c *call) (any, error) {
	number, err := c.draw()
	if err != nil {
		return nil, err
	}
	return s.again(state.FaceDown, func(h *hand.Logged) (hand.Answer, error) { return dealer.Drawn(h, number) })(c)
}

func (s *Server) getFaceDownHand(c *call) (any, error) {
	at, err := c.hand(state.FaceDown)
	if err != nil {
		return nil, err
	}
	shown := []sequencer.Result{{Repeat: true}}
	file, err := readHand(s, c, at, func(h *hand.Logged) (file proof.FaceDownFile, err error) {
		file, shown[0].Access, err = dealer.File(h, c.client.Plays(at.Table))
		return file, err
	})
	if err != nil {
		return nil, err
	}
	s.logCards(c, shown)
	return file, shown[0].Err
}
