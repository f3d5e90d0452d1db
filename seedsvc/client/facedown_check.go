package client

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/facedown/envelope"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// An envelope has HPKE's key and tag, and then each card's position, piece and salt.
const (
	envelopeOverhead = 32 + 16
	envelopeCardSize = 2 + 2 + 32
)

var errNoLocks = errors.New("the appliance gives this client no locks for the hand; is it another client's table?")

func (s FaceDownStep) accept(ctx context.Context, c *Client, reply *wire.FaceDownReply) error {
	h := *s.hand
	if h.isBehind(reply) {
		err := c.loadFaceDown(ctx, &h)
		if errors.Is(err, errNoLocks) { // it has just taken this client's step, so the table is this client's
			return unverified("it gives no locks for an open hand")
		}
		if err != nil {
			return err
		}
	}
	step, err := h.add(c.trust, reply, false)
	if err != nil {
		return err
	}
	if err := s.matches(step); err != nil {
		return err
	}
	*s.hand = h
	return nil
}

// isBehind reports whether the reply can be checked only with more of the log. After a restart or a lost reply the
// earlier steps are lacking, and a reply without its cards is true only of a hand that is closed.
func (h *FaceDownHand) isBehind(reply *wire.FaceDownReply) bool {
	holds := func(id shuffle.Hash) bool {
		return slices.ContainsFunc(h.Records.Steps, func(step proof.FaceDownStep) bool { return step.ID == id })
	}
	text := []byte(reply.Receipt.Record)
	if holds(proof.RecordID(text)) {
		return false
	}
	parsed, _ := proof.ParseAnyRecord(text) // add reports the error
	switch record := parsed.(type) {
	case *proof.FaceDownCommit:
		return bare(reply)
	case *proof.FaceDownDeal:
		return bare(reply) || !holds(record.After.ID)
	case *proof.Draw:
		return bare(reply) || !holds(record.After.ID)
	case *proof.Close:
		return !holds(record.After.ID)
	case *proof.Commit, *proof.Deal, *proof.Reveal, *proof.Event:
	}
	return false
}

// bare reports whether the reply is a receipt alone, as it is once the appliance has forgotten the hand's seed.
func bare(r *wire.FaceDownReply) bool { return r.Locks == nil && r.Cards == nil && r.Seats == nil }

// LoadFaceDown fills in a hand from the log, as after a restart. It fetches each step's cards and envelopes again,
// which the access log records. Once the table's next hand has closed, only the records are to be had. A
// FaceDownHand that was used for another table or number starts afresh.
func (c *Client) LoadFaceDown(ctx context.Context, hand *FaceDownHand) error {
	h := *hand
	if h.checkReuse() != nil {
		h = FaceDownHand{Table: h.Table, Number: h.Number}
	}
	if err := c.loadFaceDown(ctx, &h); err != nil {
		return err
	}
	*hand = h
	return nil
}

func (c *Client) loadFaceDown(ctx context.Context, h *FaceDownHand) error {
	path := fmt.Sprintf("/v2/tables/%s/hands/%d", url.PathEscape(h.Table), h.Number)
	var file proof.FaceDownFile
	if err := c.get(ctx, path, &file); err != nil {
		return err
	}
	logged := c.trust.VerifyFaceDown(proof.FaceDownFile{Commit: file.Commit, Steps: file.Steps, Proof: file.Proof})
	if len(logged.Hand.Steps) != 1+len(file.Steps) {
		return unverified("the hand file: %s", logged.Problem)
	}
	closed := logged.Hand.Close != nil
	if file.Locks == nil && !closed {
		return errNoLocks
	}
	for i, step := range logged.Hand.Steps {
		if i < len(h.Records.Steps) && h.Records.Steps[i].Link == step.Link {
			continue
		}
		var reply wire.FaceDownReply
		var err error
		switch record := step.Record.(type) {
		case *proof.FaceDownCommit:
			reply = wire.FaceDownReply{Receipt: *file.Commit, Locks: file.Locks}
		case *proof.FaceDownDeal:
			err = c.get(ctx, path+"/deal", &reply)
		case *proof.Draw:
			err = c.get(ctx, fmt.Sprint(path, "/draws/", record.Number), &reply)
		case *proof.Close:
			reply.Receipt = proof.Receipt{Record: file.Steps[i-1], Proof: file.Proof}
		case *proof.Commit, *proof.Deal, *proof.Reveal, *proof.Event:
			err = unverified("the hand file has a record of another kind")
		}
		if err != nil {
			return err
		}
		added, err := h.add(c.trust, &reply, closed)
		if err != nil {
			return err
		}
		if added.Link != step.Link {
			return unverified("step %d is not the one in the hand file", i)
		}
	}
	return nil
}

// add verifies the reply to the hand's next step, or the receipt of a step that it has. After an error h is
// unchanged.
func (h *FaceDownHand) add(trust *proof.Trust, reply *wire.FaceDownReply, mayBeBare bool) (proof.FaceDownStep, error) {
	records := h.Records
	step, err := records.Add(trust, reply.Receipt)
	if err != nil {
		return step, unverified("%w", err)
	}
	if step.Table != h.Table || step.Hand != h.Number {
		return step, unverified("the receipt is of hand %d of table %s", step.Hand, step.Table)
	}
	if len(records.Steps) == len(h.Records.Steps) {
		return step, nil
	}
	if !mayBeBare || !bare(reply) {
		if err := checkReply(reply, &records, h.locks); err != nil {
			return step, unverified("%w", err)
		}
	}
	if h.Records = records; len(records.Steps) == 1 {
		h.commit, h.locks = reply.Receipt, reply.Locks
		return step, nil
	}
	h.steps, h.FaceUp = append(slices.Clip(h.steps), *reply), slices.Concat(h.FaceUp, reply.Cards)
	return step, nil
}

// checkReply holds what the reply releases to the hand's last record.
func checkReply(r *wire.FaceDownReply, records *proof.FaceDownHand, locks facedown.Locks) error {
	if len(records.Steps) == 1 {
		return records.CheckLocks(r.Locks)
	}
	moves, tickets := records.Steps[len(records.Steps)-1].Moves, records.Commit.Seats
	if err := records.CheckCards(locks, r.Cards, facedown.FaceUp(moves)); err != nil {
		return err
	}
	nameCards(records.Commit.Game, r.Cards)
	if records.Close != nil {
		tickets = nil
	}
	if len(r.Seats) != len(tickets) {
		return fmt.Errorf("it has cards for %d seats, not %d", len(r.Seats), len(tickets))
	}
	for seat, got := range r.Seats {
		inClear, sealed := facedown.DealtTo(moves, seat), 0
		if key := tickets[seat].Key; key != nil {
			inClear, sealed = nil, len(inClear)
			if sealed > 0 && got.Envelope == nil && envelope.CheckKey(*key) != nil {
				sealed = 0
			}
		}
		if err := records.CheckCards(locks, got.Cards, inClear); err != nil {
			return fmt.Errorf("seat %d: %w", seat, err)
		}
		nameCards(records.Commit.Game, got.Cards)
		if len(got.Envelope) != min(sealed, 1)*envelopeOverhead+sealed*envelopeCardSize {
			return fmt.Errorf("seat %d's envelope is not the size of %d cards", seat, sealed)
		}
	}
	return nil
}

// nameCards fills in the names, which an opening may leave out.
func nameCards(game facedown.Game, cards []facedown.Opening) {
	for i := range cards {
		cards[i].Card = game.Name(cards[i].Piece)
	}
}
