package api

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/cutcard/cutcard/seedsvc/internal/peer"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

const (
	maxStrangerConnections = 64
	maxClientMemory        = 128 << 20
	maxClientReads         = 2

	// Rough sizes of what is held until the reply has been written.
	bodyGrowth  = 8 // a body of nothing but empty seats, once decoded
	opMemory    = 3 << 10
	tableMemory = 1 << 10
	tileMemory  = 256 << 10
)

// A quota is one client's share of the appliance, so that none can starve another.
type quota struct {
	sequencer.Client
	connections atomic.Int64
	memory      atomic.Int64
	repeats     repeatDebt
}

// A repeatDebt bounds the cards that a client gets again. Each answer is a line in the access log, and unlike new
// hands they go on below the disk's reserve. An answer with envelopes counts once for each.
type repeatDebt struct {
	mu   sync.Mutex
	owed float64
	asOf time.Time
}

const (
	repeatsPerSecond = 50
	repeatsPerDeal   = 4
)

var errHungUp = wire.Unavailable.Errorf("the client hung up")

var errTooManyRepeats = wire.Overloaded.Errorf(
	"this client has asked for too many decks again; wait a moment, then send the request again")

func (d *repeatDebt) allow(repeat bool, cost, most int, now time.Time) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if now.After(d.asOf) {
		d.owed, d.asOf = max(d.owed-repeatsPerSecond*now.Sub(d.asOf).Seconds(), 0), now
	}
	switch {
	case !repeat:
		d.owed = max(d.owed-float64(repeatsPerDeal*cost), 0)
	case d.owed+1 > float64(most):
		return false
	default:
		d.owed += float64(cost)
	}
	return true
}

func (s *Server) quotaOf(client *peer.Client) *quota {
	q, known := s.quotas.Load(nameOf(client))
	if !known {
		q, _ = s.quotas.LoadOrStore(nameOf(client), &quota{Client: sequencer.Client{
			Name: nameOf(client), Reads: semaphore.NewWeighted(maxClientReads),
			Cores: semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0))),
		}})
	}
	return q.(*quota)
}

func nameOf(client *peer.Client) string {
	if client == nil {
		return ""
	}
	return client.Name
}

// hold reserves memory until the call ends.
func (c *call) hold(bytes int64) error {
	if c.quota.memory.Add(bytes) > maxClientMemory {
		c.quota.memory.Add(-bytes)
		return wire.Overloaded.Errorf(
			"this client has too much under way; read the replies, then send the request again")
	}
	c.held += bytes
	return nil
}

// A meteredReader charges a body to its call as it arrives.
type meteredReader struct {
	body io.Reader
	call *call
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	return n, cmp.Or(r.call.hold(int64(n)*bodyGrowth), err)
}

// inTurn waits for the client's turn at the store, and then reads something of
// about the given size.
func inTurn[T any](c *call, size int64, read func() (T, error)) (none T, err error) {
	if err := c.quota.Reads.Acquire(c.Context(), 1); err != nil {
		return none, errHungUp
	}
	defer c.quota.Reads.Release(1)
	if err := c.hold(size); err != nil {
		return none, err
	}
	return read()
}

// A listener names each peer, and turns away connections past its limit.
type listener struct {
	net.Listener
	server *Server
}

type conn struct {
	*net.UnixConn
	peer    peer.Credentials
	release func()
}

func (l listener) Accept() (net.Conn, error) {
	for {
		accepted, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		credentials, err := peer.Of(accepted)
		if err != nil {
			l.server.cfg.Logger.Error("cannot name a peer", "cause", err)
			accepted.Close()
			continue
		}
		client := l.server.clients.Load().Find(credentials)
		limit, code := l.server.cfg.MaxConnections, wire.Overloaded
		if client == nil {
			limit, code = maxStrangerConnections, wire.Forbidden
		}
		open := &l.server.quotaOf(client).connections
		c := &conn{accepted.(*net.UnixConn), credentials, sync.OnceFunc(func() { open.Add(-1) })}
		if open.Add(1) <= int64(limit) {
			return c, nil
		}
		refusal := code.Errorf("too many open connections; close some, or reuse them")
		l.server.noteRefusal(client, credentials, refusal)
		c.turnAway(refusal)
	}
}

// turnAway answers without reading. The reply fits the socket's empty buffer.
func (c *conn) turnAway(refusal *wire.Error) {
	defer c.Close()
	_ = c.SetWriteDeadline(time.Now().Add(time.Second))
	fmt.Fprintf(c, "HTTP/1.1 %d Refused\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n"+
		`{"error":{"code":%q,"message":%q}}`+"\n", refusal.Code.Status(), refusal.Code, refusal.Message)
}

func (c *conn) Close() error {
	c.release()
	return c.UnixConn.Close()
}
