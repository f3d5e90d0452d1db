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

// due waits for a round, and returns when it should have begun. Timing from then
// counts the calls that a slow reply has held back.
func (p *pace) due(round, place int) time.Time {
	if p.Rate == 0 {
		return time.Now()
	}
	at := p.began.Add(time.Duration(float64(round*p.Tables+place) / p.Rate * float64(time.Second)))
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

	rounds int
	times  []time.Duration
}

// A step is one of a table's, for the hand so many after the round's own.
type step struct {
	op      string
	ahead   int
	members string
}

var seats = `"seats":[{"seed":"` + strings.Join(playerSeeds, `"},{"seed":"`) + `"}]`

func commit(ahead int) step { return step{"commit", ahead, ""} }
func deal(ahead int) step   { return step{"deal", ahead, seats} }
func reveal(ahead int) step { return step{"reveal", ahead, ""} }

func (c *caller) play() error {
	for last := false; !last; c.rounds++ {
		due := c.pace.due(c.rounds, c.place)
		last = c.pace.isLast(c.rounds)
		round := c.inOneCall
		if c.pace.PerCall == 0 {
			round = c.stepByStep
		}
		if err := round(due, last); err != nil {
			return err
		}
	}
	return nil
}

func (c *caller) stepByStep(due time.Time, _ bool) error {
	for _, s := range []step{commit(0), deal(0), reveal(0)} {
		path := fmt.Sprintf("/v1/tables/%s/hands/%d/%s", c.tables[0].name, c.number(c.tables[0], s), s.op)
		if err := c.call(due, path, []byte("{"+s.members+"}"), 1); err != nil {
			return err
		}
		due = time.Now()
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
	body := append(make([]byte, 0, (len(seats)+256)*len(c.tables)), `{"ops":[`...)
	for _, t := range c.tables {
		for _, s := range steps {
			body = append(body, `{"op":"`+s.op+`","table":"`+t.name+`","hand":`...)
			body = strconv.AppendUint(body, c.number(t, s), 10)
			if s.members != "" {
				body = append(append(body, ','), s.members...)
			}
			body = append(body, "},"...)
		}
	}
	return c.call(due, "/v1/batch", append(body[:len(body)-1], "]}"...), len(steps)*len(c.tables))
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
