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
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/metrics"
	"github.com/cutcard/cutcard/seedsvc/internal/peer"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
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
	quotas  sync.Map // of *quota, by client name; "" for all unknown peers
}

// New returns a server that knows no clients yet.
func New(cfg Config) *Server {
	s := &Server{cfg: cfg}
	s.clients.Store(new(peer.Clients))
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

func (s *Server) routes() http.Handler {
	const hand = "/v1/tables/{table}/hands/{hand}"
	mux := http.NewServeMux()
	mux.Handle("POST "+hand+"/commit", s.route("commit", s.step(wire.Commit)))
	mux.Handle("POST "+hand+"/deal", s.route("deal", s.step(wire.Deal)))
	mux.Handle("POST "+hand+"/reveal", s.route("reveal", s.step(wire.Reveal)))
	mux.Handle("POST /v1/batch", s.route("batch", s.batch))
	mux.Handle("GET "+hand+"/deal", s.route("get_deal", s.getDeal))
	mux.Handle("GET "+hand, s.route("get_hand", s.getHand))
	mux.Handle("GET /v1/tables/{table}", s.route("get_table", s.getTable))
	mux.Handle("GET /v1/tables", s.route("get_tables", s.getTables))
	mux.Handle("GET /v1/key", s.route("get_key", s.getKey))
	mux.Handle("GET /log/checkpoint", s.route("get_checkpoint", s.getCheckpoint))
	mux.Handle("GET /log/tile/{path...}", s.route("get_tile", s.getTile))
	unknown := s.route("unknown", func(c *call) (any, error) {
		if !tidy(c.URL.Path) {
			return nil, wire.BadRequest.Errorf("the path %.200q has an empty or dotted part; is a table or hand missing?", c.URL.Path)
		}
		return nil, wire.NotFound.Errorf("there is no route %.16s %.200q; steps take POST, and reads GET", c.Method, c.URL.Path)
	})
	mux.Handle("/", unknown)
	mux.Handle("/log/tile", unknown)
	// The mux would answer an untidy path itself, before the client is known.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tidy(r.URL.Path) {
			mux.ServeHTTP(w, r)
		} else {
			unknown.ServeHTTP(w, r)
		}
	})
}

func tidy(p string) bool {
	return p == "/" || strings.HasPrefix(p, "/") && path.Clean(p) == strings.TrimSuffix(p, "/")
}

// route names the client before it does anything else.
func (s *Server) route(name string, handle handler) http.Handler {
	seconds := s.cfg.Metrics.RequestSeconds.WithLabelValues(name)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		c := &call{Request: r, writer: w, peer: r.Context().Value(peerKey{}).(peer.Credentials)}
		if c.client = s.clients.Load().Find(c.peer); c.client == nil {
			w.Header().Set("Connection", "close")
			s.refuse(c, wire.Forbidden.Errorf("uid %d with gid %d is not a client; add it to the appliance's config", c.peer.Uid, c.peer.Gid))
			return
		}
		c.quota = s.quotaOf(c.client)
		defer func() { c.quota.memory.Add(-c.held) }()
		if reply, err := handle(c); err != nil {
			s.refuse(c, err)
		} else {
			c.send(http.StatusOK, reply)
		}
		seconds.Observe(time.Since(began).Seconds())
	})
}

func (s *Server) refuse(c *call, err error) {
	refusal := s.refusal(c, err)
	if refusal.Code == wire.Overloaded || refusal.Code == wire.Unavailable {
		c.writer.Header().Set("Retry-After", "1")
	}
	c.send(refusal.Code.Status(), wire.Reply{Error: refusal})
}

// refusal counts an error, and gives it the protocol's form.
func (s *Server) refusal(c *call, err error) *wire.Error {
	refusal, ok := errors.AsType[*wire.Error](err)
	if !ok {
		s.cfg.Logger.Error("a request failed", "path", c.URL.Path, "cause", err)
		refusal = wire.Unavailable.Errorf("%v; send the same request again", err)
	}
	s.cfg.Metrics.Refusals.WithLabelValues(nameOf(c.client), string(refusal.Code)).Inc()
	// A message may quote a request, whose bytes need not be UTF-8.
	return &wire.Error{Code: refusal.Code, Message: strings.ToValidUTF8(refusal.Message, "?")}
}

// send ignores errors: a client that has gone will send its request again.
func (c *call) send(status int, reply any) {
	file, isRaw := reply.(raw)
	if !isRaw {
		file = raw{contentType: "application/json", cacheControl: "no-store", body: []byte("\n")}
	}
	c.writer.Header().Set("Content-Type", file.contentType)
	c.writer.Header().Set("Cache-Control", file.cacheControl)
	c.writer.WriteHeader(status)
	if write, isStream := reply.(stream); isStream {
		_ = write(c.writer)
	} else if !isRaw {
		_ = json.MarshalWrite(c.writer, reply)
	}
	_, _ = c.writer.Write(file.body)
}
