package api

import (
	"fmt"
	"io"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/hand"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/state"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

// A parser reads one step that the call's client may take.
type parser func(c *call, body []byte) (hand.Step, error)

// step serves one step of a hand, as a batch of one.
func (s *Server) step(parse parser) handler {
	return func(c *call) (any, error) {
		body, err := c.body(wire.MaxBody)
		if err != nil {
			return nil, err
		}
		if err := c.hold(opMemory); err != nil {
			return nil, err
		}
		step, err := parse(c, body)
		if err != nil {
			return nil, err
		}
		results, err := s.take(c, step)
		if err != nil {
			return nil, err
		}
		return c.replyTo(step.Where(), &results[0])
	}
}

func (s *Server) batch(parse parser) handler {
	return func(c *call) (any, error) {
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
		steps := make([]hand.Step, 0, len(values))
		for i, value := range values {
			step, err := parse(c, value)
			if refused[i] = err; err == nil {
				steps = append(steps, step)
			}
		}
		results, err := s.take(c, steps...)
		return stream(func(out io.Writer) error { return s.writeResults(c, out, refused, steps, results) }), err
	}
}

// again serves the answer of a step that was taken, to the table's own client.
func (s *Server) again(kind state.Kind, find func(*hand.Logged) (hand.Answer, error)) handler {
	return func(c *call) (any, error) {
		at, err := c.hand(kind)
		if err != nil {
			return nil, err
		}
		if err := c.mustPlay(at.Table); err != nil {
			return nil, err
		}
		results, err := readHand(s, c, at, func(logged *hand.Logged) ([]sequencer.Result, error) {
			answer, err := find(logged)
			return []sequencer.Result{{Answer: answer, Log: logged, Repeat: true}}, err
		})
		if err != nil {
			return nil, err
		}
		s.logCards(c, results)
		return c.replyTo(at, &results[0])
	}
}

func (s *Server) take(c *call, steps ...hand.Step) ([]sequencer.Result, error) {
	var memory int64
	for _, step := range steps {
		memory += step.Memory()
	}
	if err := c.hold(memory); err != nil || len(steps) == 0 {
		return nil, err
	}
	results := s.cfg.Sequencer.Do(c.Context(), c.quota.Client, steps...)
	s.logCards(c, results)
	return results, nil
}

// logCards writes a line to the access log for each answer that shows cards. If it cannot, they are not given.
func (s *Server) logCards(c *call, results []sequencer.Result) {
	var who, lines []byte
	now := time.Now()
	for i := range results {
		result := &results[i]
		if result.Access == "" {
			continue
		}
		if !c.quota.repeats.allow(result.Repeat, max(result.Envelopes, 1), s.cfg.MaxRepeats, now) {
			*result = sequencer.Result{Err: errTooManyRepeats}
			continue
		}
		if who == nil { // no name here can hold a character that JSON would escape
			who = fmt.Appendf(nil, `{"time":"%s","client":"%s","uid":%d,"gid":%d,"pid":%d`,
				now.UTC().Format("2006-01-02T15:04:05.000Z"), c.client.Name, c.peer.Uid, c.peer.Gid, c.peer.Pid)
		}
		lines = fmt.Appendf(append(lines, who...), `,%s,"repeat":%t}`+"\n", result.Access, result.Repeat)
	}
	if len(lines) == 0 {
		return
	}
	if _, err := s.cfg.AccessLog.Write(lines); err != nil {
		for i := range results {
			if results[i].Access != "" {
				results[i] = sequencer.Result{Err: fmt.Errorf("cannot write the access log: %w", err)}
			}
		}
	}
}
