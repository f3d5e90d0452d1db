package api

import (
	"errors"
	"fmt"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// step serves one step of a hand, as a batch of one.
func (s *Server) step(kind wire.Kind) handler {
	return func(c *call) (any, error) {
		body, err := c.body(wire.MaxBody)
		if err != nil {
			return nil, err
		}
		request := wire.Op{Op: kind}
		if request.Table, request.Hand, err = c.hand(); err != nil {
			return nil, err
		}
		if err := decode(body, &request.Params); err != nil {
			return nil, err
		}
		op, err := c.permit(&request)
		if err != nil {
			return nil, err
		}
		answer := s.take(c, []sequencer.Op{op})[0]
		return &answer.reply, answer.err
	}
}

func (s *Server) batch(c *call) (any, error) {
	body, err := c.body(wire.MaxBatchBody)
	if err != nil {
		return nil, err
	}
	values, err := splitBatch(body)
	if err != nil {
		return nil, err
	}
	replies := make([]wire.Reply, len(values))
	ops, places := make([]sequencer.Op, 0, len(values)), make([]int, 0, len(values))
	for i, value := range values {
		var request wire.Op
		var op sequencer.Op
		if err = decode(value, &request); err == nil {
			op, err = c.permit(&request)
		}
		if err != nil {
			replies[i].Error = s.refusal(c, err)
			continue
		}
		ops, places = append(ops, op), append(places, i)
	}
	for i, answer := range s.take(c, ops) {
		if replies[places[i]] = answer.reply; answer.err != nil {
			replies[places[i]] = wire.Reply{Error: s.refusal(c, answer.err)}
		}
	}
	return wire.BatchReply{Results: replies}, nil
}

func (c *call) permit(request *wire.Op) (sequencer.Op, error) {
	op, err := toOp(request)
	if err != nil {
		return op, err
	}
	return op, c.mustPlay(op.Table)
}

// An answer's reply counts only if it has no err.
type answer struct {
	reply  wire.Reply
	err    error
	repeat bool
}

// take has the sequencer take the steps, and answers each.
func (s *Server) take(c *call, ops []sequencer.Op) []answer {
	answers := make([]answer, len(ops))
	var results []sequencer.Result
	var view *sequencer.View
	err := c.hold(int64(len(ops)) * opMemory)
	if err == nil && len(ops) > 0 {
		results, view, err = s.cfg.Sequencer.Do(c.Context(), c.client.Name, ops)
	}
	for i := range ops {
		switch {
		case err != nil:
			answers[i].err = err
		case errors.Is(results[i].Err, sequencer.ErrPast):
			answers[i] = s.repeat(c, &ops[i])
		default:
			answers[i] = s.answer(view, results[i])
		}
	}
	s.logDecks(c, answers)
	return answers
}

func (s *Server) repeat(c *call, op *sequencer.Op) answer {
	hand, err := s.readHand(c, op.Table, op.Hand)
	if err != nil {
		return answer{err: err}
	}
	a := s.answer(hand.View, hand.Repeat(op))
	a.repeat = true
	return a
}

func (s *Server) answer(view *sequencer.View, result sequencer.Result) (a answer) {
	if a.err = result.Err; a.err != nil {
		return a
	}
	r := &a.reply
	if r.Receipt, a.err = s.cfg.Sequencer.Receipt(view, result.Entry); a.err != nil {
		return a
	}
	switch record := result.Record.(type) {
	case *proof.Commit:
		r.Table, r.Hand, r.SeedHash = record.Table, record.Hand, &record.SeedHash
	case *proof.Deal:
		r.Table, r.Hand, r.DeckSeed = record.Table, record.Hand, new(result.DeckSeed)
		if r.Cards, a.err = result.Game.Shuffle(result.DeckSeed); a.err == nil {
			r.Seats, r.Board, a.err = result.Game.Split(r.Cards, len(record.Seats))
		}
	case *proof.Reveal:
		r.Table, r.Hand, r.Outcome = record.Table, record.Hand, record.Outcome
		r.ServerSeed, r.PrevSeed = &record.ServerSeed, &record.PrevSeed
	}
	return a
}

// logDecks writes a line to the access log for each deck among the answers. If
// it cannot, the decks are not given.
func (s *Server) logDecks(c *call, answers []answer) {
	var who, lines []byte
	for i := range answers {
		if a := &answers[i]; a.err == nil && a.reply.DeckSeed != nil {
			// No name here can hold a character that JSON would escape.
			if who == nil {
				who = fmt.Appendf(nil, `{"time":"%s","client":"%s","uid":%d,"gid":%d,"pid":%d`,
					time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), c.client.Name, c.peer.Uid, c.peer.Gid, c.peer.Pid)
			}
			lines = fmt.Appendf(append(lines, who...), `,"table":"%s","hand":%d,"repeat":%t}`+"\n", a.reply.Table, a.reply.Hand, a.repeat)
		}
	}
	if len(lines) == 0 {
		return
	}
	if _, err := s.cfg.AccessLog.Write(lines); err != nil {
		for i := range answers {
			if answers[i].reply.DeckSeed != nil {
				answers[i] = answer{err: fmt.Errorf("cannot write the access log: %w", err)}
			}
		}
	}
}
