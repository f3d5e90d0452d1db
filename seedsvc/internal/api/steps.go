package api

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// writeSize is how much of a batch's reply goes into one system call.
const writeSize = 96 << 10

// step serves one step of a hand, as a batch of one.
func (s *Server) step(kind wire.Kind) handler {
	return func(c *call) (any, error) {
		body, err := c.body(wire.MaxBody)
		if err == nil {
			err = c.hold(opMemory)
		}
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
		return s.replyTo(&s.take(c, []sequencer.Op{op})[0])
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
	if err := c.hold(int64(len(values)) * opMemory); err != nil {
		return nil, err
	}
	refused := make([]error, len(values))
	ops := make([]sequencer.Op, 0, len(values))
	for i, value := range values {
		var request wire.Op
		var op sequencer.Op
		if refused[i] = decode(value, &request); refused[i] == nil {
			op, refused[i] = c.permit(&request)
		}
		if refused[i] == nil {
			ops = append(ops, op)
		}
	}
	answers := s.take(c, ops)
	return stream(func(out io.Writer) error { return s.writeResults(c, out, refused, answers) }), nil
}

// writeResults writes a wire.BatchReply. There is an answer for each op that was
// not refused.
func (s *Server) writeResults(c *call, out io.Writer, refused []error, answers []answer) error {
	w := newReplyWriter()
	defer w.release()
	w.out = append(w.out, `{"results":[`...)
	for i, err := range refused {
		if i > 0 {
			w.out = append(w.out, ',')
		}
		if err == nil {
			err, answers = s.write(w, &answers[0]), answers[1:]
		}
		if err != nil {
			text, err := json.Marshal(wire.Reply{Error: s.refusal(c, err)})
			if w.out = append(w.out, text...); err != nil {
				return err
			}
		}
		if len(w.out) >= writeSize {
			if _, err := out.Write(w.out); err != nil {
				return err
			}
			w.reset()
		}
	}
	w.out = append(w.out, "]}"...)
	_, err := out.Write(w.out)
	return err
}

func (c *call) permit(request *wire.Op) (sequencer.Op, error) {
	op, err := toOp(request)
	if err != nil {
		return op, err
	}
	return op, c.mustPlay(op.Table)
}

// An answer is a step's result, and the view that proves it.
type answer struct {
	sequencer.Result
	view   *sequencer.View
	repeat bool
}

// take has the sequencer take the steps, and answers each.
func (s *Server) take(c *call, ops []sequencer.Op) []answer {
	answers := make([]answer, len(ops))
	if len(ops) == 0 {
		return nil
	}
	results, view, err := s.cfg.Sequencer.Do(c.Context(), c.client.Name, ops)
	for i := range ops {
		switch {
		case err != nil:
			answers[i].Err = err
		case errors.Is(results[i].Err, sequencer.ErrPast):
			answers[i] = s.repeat(c, &ops[i])
		default:
			answers[i] = answer{Result: results[i], view: view}
		}
	}
	s.logDecks(c, answers)
	return answers
}

func (s *Server) repeat(c *call, op *sequencer.Op) answer {
	hand, err := s.readHand(c, op.Table, op.Hand)
	if err != nil {
		return answer{Result: sequencer.Result{Err: err}}
	}
	return answer{hand.Repeat(op), hand.View, true}
}

func (s *Server) write(w *replyWriter, a *answer) error {
	if a.Err != nil {
		return a.Err
	}
	proven, err := s.cfg.Sequencer.Prove(a.view, a.Index)
	if err != nil {
		return err
	}
	return w.step(&a.Result, proven)
}

// replyTo makes a lone step's reply before its status is chosen.
func (s *Server) replyTo(a *answer) (any, error) {
	w := newReplyWriter()
	if err := s.write(w, a); err != nil {
		w.release()
		return nil, err
	}
	return stream(func(out io.Writer) error {
		defer w.release()
		_, err := out.Write(w.out)
		return err
	}), nil
}

// logDecks writes a line to the access log for each deck among the answers. If
// it cannot, the decks are not given.
func (s *Server) logDecks(c *call, answers []answer) {
	var who, lines []byte
	now := time.Now()
	for i := range answers {
		if deal, dealt := answers[i].Record.(*proof.Deal); dealt {
			if !c.quota.repeats.allow(answers[i].repeat, s.cfg.MaxRepeats, now) {
				answers[i].Result = sequencer.Result{Err: wire.Overloaded.Errorf("this client has asked for too many decks again; wait a moment, then send the request again")}
				continue
			}
			// No name here can hold a character that JSON would escape.
			if who == nil {
				who = fmt.Appendf(nil, `{"time":"%s","client":"%s","uid":%d,"gid":%d,"pid":%d`,
					now.UTC().Format("2006-01-02T15:04:05.000Z"), c.client.Name, c.peer.Uid, c.peer.Gid, c.peer.Pid)
			}
			lines = fmt.Appendf(append(lines, who...), `,"table":"%s","hand":%d,"repeat":%t}`+"\n", deal.Table, deal.Hand, answers[i].repeat)
		}
	}
	if len(lines) == 0 {
		return
	}
	if _, err := s.cfg.AccessLog.Write(lines); err != nil {
		for i := range answers {
			if _, dealt := answers[i].Record.(*proof.Deal); dealt {
				answers[i].Result = sequencer.Result{Err: fmt.Errorf("cannot write the access log: %w", err)}
			}
		}
	}
}
