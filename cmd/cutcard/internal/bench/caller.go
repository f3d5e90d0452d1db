package bench

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A pace says when each caller's rounds are due, and which is its last. In a round
// each of a caller's tables plays a hand.
type pace struct {
	Load
	began     time.Time
	interrupt context.Context
}

// due waits for a round, or a point within one, and returns when that should have come.
// Timing from then counts the calls that a slow reply has held back.
func (p *pace) due(round float64, place int) time.Time {
	if p.Rate == 0 {
		return time.Now()
	}
	at := p.began.Add(time.Duration((round*float64(p.Tables) + float64(place)) / p.Rate * float64(time.Second)))
	select {
	case <-time.After(time.Until(at)):
		return at
	case <-p.interrupt.Done():
		return time.Now()
	}
}

func (p *pace) isLast(round int) bool {
	switch {
	case p.interrupt.Err() != nil:
		return true
	case p.Hands > 0:
		return int64(round+1)*int64(p.Tables) >= p.Hands
	case p.Rate > 0:
		return float64((round+1)*p.Tables) >= p.Rate*p.Duration.Seconds()
	}
	return time.Since(p.began) >= p.Duration
}

// A caller plays some tables on one connection. It reads every reply whole but
// only counts the receipts, so that most of the machine is left to the daemon.
type caller struct {
	conn   *Conn
	tables []table
	pace   *pace
	place  int // of its first table among all

	body   []byte
	rounds int
	times  []time.Duration
}

// A step is one of a table's, for the hand so many after the round's own.
type step struct {
	op      string
	ahead   int
	members string
	draw    int // its number, if it is a draw
}

var seats = `"seats":[{"seed":"` + strings.Join(playerSeeds, `"},{"seed":"`) + `"}]`

func commit(ahead int) step { return step{op: "commit", ahead: ahead} }
func deal(ahead int) step   { return step{op: "deal", ahead: ahead, members: seats} }
func reveal(ahead int) step { return step{op: "reveal", ahead: ahead} }

func (c *caller) play() error {
	for last := false; !last; c.rounds++ {
		due := c.pace.due(float64(c.rounds), c.place)
		last = c.pace.isLast(c.rounds)
		var err error
		switch {
		case c.pace.FaceDown:
			err = c.stepByStep(due, "/v2", faceDownHand().steps)
		case c.pace.PerCall == 0:
			err = c.stepByStep(due, "/v1", []step{commit(0), deal(0), reveal(0)})
		default:
			err = c.inOneCall(due, last)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stepByStep makes a call for each step, which all of the caller's tables share. They are due evenly over the round.
func (c *caller) stepByStep(due time.Time, version string, steps []step) error {
	send := c.batch
	if c.pace.PerCall == 0 {
		send = c.single
	}
	for i, s := range steps {
		if i > 0 {
			due = c.pace.due(float64(c.rounds)+float64(i)/float64(len(steps)), c.place)
		}
		if err := send(due, version, s); err != nil {
			return err
		}
	}
	return nil
}

// inOneCall plays as a running table does, with the next hand committed ahead.
func (c *caller) inOneCall(due time.Time, last bool) error {
	steps := []step{reveal(-1), deal(0), commit(1)}
	if c.rounds == 0 {
		steps[0] = commit(0)
	}
	if last {
		steps[2] = reveal(0)
	}
	return c.batch(due, "/v1", steps...)
}

func (c *caller) single(due time.Time, version string, steps ...step) error {
	t, s := c.tables[0], steps[0]
	path := fmt.Sprintf("%s/tables/%s/hands/%d/%s", version, t.name, c.number(t, s), s.op)
	if s.draw > 0 {
		path += fmt.Sprint("s/", s.draw)
	}
	return c.call(due, path, []byte("{"+s.members+"}"), 1)
}

func (c *caller) batch(due time.Time, version string, steps ...step) error {
	body := c.body[:0]
	body = append(body, `{"ops":[`...)
	for _, t := range c.tables {
		for _, s := range steps {
			body = append(body, `{"op":"`+s.op+`","table":"`+t.name+`","hand":`...)
			body = strconv.AppendUint(body, c.number(t, s), 10)
			if s.draw > 0 {
				body = strconv.AppendInt(append(body, `,"draw":`...), int64(s.draw), 10)
			}
			if s.members != "" {
				body = append(append(body, ','), s.members...)
			}
			body = append(body, "},"...)
		}
	}
	c.body = body // for the next call
	return c.call(due, version+"/batch", append(body[:len(body)-1], "]}"...), len(steps)*len(c.tables))
}

func (c *caller) number(t table, s step) uint64 { return t.first + uint64(c.rounds) + uint64(s.ahead) }

func (c *caller) call(due time.Time, path string, body []byte, receipts int) error {
	reply, err := c.conn.Call("POST", path, body)
	if err != nil {
		return err
	}
	c.times = append(c.times, time.Since(due))
	if bytes.Count(reply, []byte(`"receipt":`)) != receipts {
		// Only the refusal is quoted, since the rest holds decks.
		_, refusal, _ := bytes.Cut(reply, []byte(`{"error":`))
		refusal, _, _ = bytes.Cut(refusal, []byte("}}"))
		return fmt.Errorf("the appliance refused a step: %s}", refusal)
	}
	return nil
}
