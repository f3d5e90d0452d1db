package dealer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A Deal cuts the deck with the seats' seeds, and gives each seat its hole cards.
type Deal struct {
	hand.Request
	Seeds []*shuffle.Seed
}

// Apply logs the seeds, if every pledged one is there.
func (d Deal) Apply(t *hand.Turn) (hand.Answer, error) {
	if err := t.MayDeal(); err != nil {
		return hand.Answer{}, err
	}
	open := t.Open[0].FaceDown
	if err := facedown.CheckSeeds(open.Tickets, d.Seeds); err != nil {
		return hand.Answer{}, wire.BadRequest.Errorf("%v", err)
	}
	play, moves, err := open.Play.Game.Deal(len(d.Seeds))
	if err != nil {
		return hand.Answer{}, err
	}
	entry, err := t.LogDeal(&proof.FaceDownDeal{Step: t.Step, After: after(t), Seeds: d.Seeds})
	if err != nil {
		return hand.Answer{}, err
	}
	open.Seeds, open.Play, open.LastID = d.Seeds, play, proof.RecordID(entry.Text)
	return cutDeckOf(t).give(entry, 0, moves), nil
}

// Repeat gives the same cards again, but only for the same seeds.
func (d Deal) Repeat(h *hand.Logged) (hand.Answer, error) {
	if h.Steps.Deal == 0 {
		err := fmt.Errorf("hand %d closed without a deal; go on with the next hand", d.Hand)
		return hand.Answer{}, d.OutOfOrder(err)
	}
	answer, err := Dealt(h)
	if err != nil {
		return hand.Answer{}, err
	}
	record := answer.Record.(*proof.FaceDownDeal)
	return answer, d.Conflict(wire.Deal, record.Step, !samePointees(record.Seeds, d.Seeds), "other seeds")
}

// A Draw turns cards up, gives them out face down, or shows them.
type Draw struct {
	hand.Request
	Number int
	Moves  []facedown.Move
}

// Apply logs the moves, if the deck and the layout allow them all.
func (d Draw) Apply(t *hand.Turn) (hand.Answer, error) {
	if d.Hand <= t.Closed {
		return hand.Answer{}, hand.ErrPast
	}
	if _, err := t.Draw(d.Hand); err != nil {
		return hand.Answer{}, d.OutOfOrder(err)
	}
	open := t.Open[0].FaceDown
	if next := open.Play.Draws + 1; d.Number < next {
		return hand.Answer{}, hand.ErrPast
	} else if d.Number > next {
		err := fmt.Errorf("draws have no gaps: take draw %d before draw %d", next, d.Number)
		return hand.Answer{}, d.OutOfOrder(err)
	}
	play, moves, err := open.Play.Draw(d.Moves)
	if err != nil {
		return hand.Answer{}, wire.BadRequest.Errorf("%v", err)
	}
	entry, err := t.LogMidHand(&proof.Draw{Step: t.Step, After: after(t), Number: d.Number, Moves: moves})
	if err != nil {
		return hand.Answer{}, err
	}
	open.Play, open.LastID = play, proof.RecordID(entry.Text)
	return cutDeckOf(t).give(entry, d.Number, moves), nil
}

// Repeat gives the same cards again, but only for the same moves.
func (d Draw) Repeat(h *hand.Logged) (hand.Answer, error) {
	answer, err := Drawn(h, d.Number)
	if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.NotFound {
		err = d.OutOfOrder(fmt.Errorf("hand %d closed without a draw %d; go on with the next hand", d.Hand, d.Number))
	}
	if err != nil {
		return hand.Answer{}, err
	}
	record := answer.Record.(*proof.Draw)
	same := slices.EqualFunc(record.Moves, d.Moves, func(logged, asked facedown.Move) bool {
		if asked.Kind != facedown.Show {
			asked.First = logged.First // the top of the deck, which the caller does not name
		}
		return logged == asked
	})
	return answer, d.Conflict(wire.Draw, record.Step, !same, "other moves")
}

// A Close ends a hand. It opens no card.
type Close struct {
	hand.Request
	Void    string // the reason, or "" for a hand that was played
	Missing []int
}

// Apply logs the outcome, and the seed as it was encrypted for escrow.
func (c Close) Apply(t *hand.Turn) (hand.Answer, error) {
	outcome, err := t.MayClose(c.Void)
	if err != nil {
		return hand.Answer{}, err
	}
	if len(c.Missing) > 0 && t.Dealt {
		return hand.Answer{}, c.OutOfOrder(fmt.Errorf("hand %d was dealt, so no seat's seed is missing", c.Hand))
	}
	if err := facedown.CheckMissing(t.Open[0].FaceDown.Tickets, c.Missing); err != nil {
		return hand.Answer{}, wire.BadRequest.Errorf("%v", err)
	}
	entry, err := t.LogClose(&proof.Close{
		Step: t.Step, After: after(t), Outcome: outcome, Reason: c.Void, Missing: c.Missing,
		Escrow: t.Secrets[0].Escrow,
	}, outcome)
	closed := answer(entry, wire.FaceDownReply{Outcome: outcome})
	closed.Outcome = outcome
	return closed, err
}

// Repeat gives the logged outcome again.
func (c Close) Repeat(h *hand.Logged) (hand.Answer, error) {
	record, entry, err := hand.Read[*proof.Close](h, h.Steps.Last)
	if err != nil {
		return hand.Answer{}, err
	}
	var reply wire.FaceDownReply
	if h.Seed != nil {
		reply.Outcome = record.Outcome
	}
	differs := record.Reason != c.Void || !slices.Equal(record.Missing, c.Missing)
	return answer(entry, reply), c.Conflict(wire.Close, record.Step, differs,
		"another outcome, reason or missing seats")
}

// after names the latest record of the hand whose turn it is.
func after(t *hand.Turn) proof.Link {
	return proof.Link{Index: t.StepsOf(t.Step.Hand).Latest(), ID: t.Open[0].FaceDown.LastID}
}
