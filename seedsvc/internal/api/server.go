// Package api is the game socket: HTTP/1.1 and JSON, for clients that the
// kernel names.
package api

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/metrics"
	"github.com/cutcard/cutcard/seedsvc/internal/peer"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Config is what a Server needs.
type Config struct {
	Sequencer      *sequencer.Sequencer
	AccessLog      io.Writer // must be safe for concurrent use
	Logger         *slog.Logger
	Metrics        *metrics.Metrics
	MaxConnections int           // for each client
	MaxRepeats     int           // decks that a client may get again in one burst
	IdleTimeout    time.Duration // for a connection between requests
	StallTimeout   time.Duration // for sending a request, or reading a reply
}

// A Server serves the game socket.
type Server struct {
	cfg     Config
	http    *http.Server
	clients atomic.Pointer[peer.Clients]
	escrow  atomic.Pointer[[]facedown.Key]
	quotas  sync.Map // of *quota, by client name; "" for all unknown peers
}

// New returns a server that knows no clients yet.
func New(cfg Config) *Server {
	s := &Server{cfg: cfg}
	s.clients.Store(new(peer.Clients))
	s.SetEscrow(nil)
	s.http = &http.Server{
		Handler:                      s.routes(),
		ReadTimeout:                  cfg.StallTimeout,
		WriteTimeout:                 cfg.StallTimeout,
		IdleTimeout:                  cfg.IdleTimeout,
		MaxHeaderBytes:               8 << 10,
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelWarn),
		ConnContext: func(ctx context.Context, c net.Conn) context.Context {
			return context.WithValue(ctx, peerKey{}, c.(*conn).peer)
		},
	}
	return s
}

type peerKey struct{}

// SetClients replaces the clients, for open connections too.
func (s *Server) SetClients(clients peer.Clients) error {
	if err := clients.Check(); err != nil {
		return err
	}
	for _, client := range clients {
		s.cfg.Metrics.AddClient(client.Name)
	}
	s.clients.Store(&clients)
	return nil
}

// SetEscrow replaces the escrow keys that new commits name.
func (s *Server) SetEscrow(keys []facedown.Key) { s.escrow.Store(&keys) }

// Clients returns the current clients.
func (s *Server) Clients() peer.Clients { return *s.clients.Load() }

// Serve answers requests until Shutdown.
func (s *Server) Serve(socket net.Listener) error {
	if err := s.http.Serve(listener{socket, s}); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown finishes the requests in hand. When ctx ends it hangs up on the rest.
func (s *Server) Shutdown(ctx context.Context) error {
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	return nil
}

// A call is one request from a known client.
type call struct {
	*http.Request
	writer http.ResponseWriter
	peer   peer.Credentials
	client *peer.Client
	quota  *quota
	held   int64 // bytes of the quota
}

// A handler returns a raw reply, a stream, or a value to send as JSON.
type handler func(*call) (any, error)

// A stream writes its own JSON.
type stream func(io.Writer) error

type raw struct {
	contentType, cacheControl string
	body                      []byte
}

// route names the client before it does anything else.
func (s *Server) route(name string, handle handler) http.Handler {
	seconds := s.cfg.Metrics.RequestSeconds.WithLabelValues(name)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		c := &call{Request: r, writer: w, peer: r.Context().Value(peerKey{}).(peer.Credentials)}
		if c.client = s.clients.Load().Find(c.peer); c.client == nil {
			w.Header().Set("Connection", "close")
			s.refuse(c, wire.Forbidden.Errorf(
				"uid %d with gid %d is not a client; add it to the appliance's config", c.peer.Uid, c.peer.Gid))
			return
		}
		c.quota = s.quotaOf(c.client)
		defer func() { c.quota.memory.Add(-c.held) }()
		if err := c.answer(handle(c)); err != nil {
			s.refuse(c, err)
		}
		seconds.Observe(time.Since(began).Seconds())
	})
}

func (s *Server) refuse(c *call, err error) {
	refusal := s.refusal(c, err)
	if refusal.Code == wire.Overloaded || refusal.Code == wire.Unavailable {
		c.writer.Header().Set("Retry-After", "1")
	}
	text, _ := json.Marshal(wire.Reply{Error: refusal}) // its text is valid UTF-8
	c.send(refusal.Code.Status(), jsonReply(text))
}

// refusal counts an error, and gives it the protocol's form.
func (s *Server) refusal(c *call, err error) *wire.Error {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		s.cfg.Logger.Error("a request failed", "path", c.URL.Path, "cause", err)
		refusal = wire.Retry(err)
	}
	s.noteRefusal(c.client, c.peer, refusal)
	// A message may quote a request, whose bytes need not be UTF-8.
	return &wire.Error{Code: refusal.Code, Message: strings.ToValidUTF8(refusal.Message, "?")}
}

// noteRefusal counts every refusal, and logs those that may mean an intruder, a second game server or a flood.
func (s *Server) noteRefusal(client *peer.Client, who peer.Credentials, refusal *wire.Error) {
	code := refusal.Code
	s.cfg.Metrics.Refusals.WithLabelValues(nameOf(client), string(code)).Inc()
	if code == wire.Forbidden || code == wire.Conflict || code == wire.Overloaded {
		s.cfg.Logger.Warn("refused a request", "client", nameOf(client), "code", string(code),
			"uid", who.Uid, "gid", who.Gid, "pid", who.Pid, "cause", refusal.Message)
	}
}

// answer sends what a handler returned. A reply counts against the quota for as long as the client leaves it unread.
func (c *call) answer(reply any, err error) error {
	if err != nil {
		return err
	}
	if write, isStream := reply.(stream); isStream {
		c.send(http.StatusOK, raw{"application/json", "no-store", nil})
		_ = write(c.writer)
		_, _ = io.WriteString(c.writer, "\n")
		return nil
	}
	file, isRaw := reply.(raw)
	if !isRaw {
		text, err := json.Marshal(reply)
		if err != nil {
			return err
		}
		file = jsonReply(text)
	}
	if err := c.hold(max(int64(cap(file.body))-c.held, 0)); err != nil {
		return err
	}
	c.send(http.StatusOK, file)
	return nil
}

func jsonReply(text []byte) raw {
	return raw{"application/json", "no-store", append(proof.ASCIIJSON(text), '\n')}
}

// send ignores errors: a client that has gone will send its request again.
func (c *call) send(status int, reply raw) {
	c.writer.Header().Set("Content-Type", reply.contentType)
	c.writer.Header().Set("Cache-Control", reply.cacheControl)
	c.writer.WriteHeader(status)
	_, _ = c.writer.Write(reply.body)
}
