// Package seedsvc is the appliance's core: it draws a seed for each hand, logs
// each step under a key in an HSM, and serves the game socket. The daemon,
// cutcardd, adds the hardware, the config file and the admin socket. Game servers
// want package client instead.
package seedsvc

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/seedsvc/internal/api"
	"github.com/cutcard/cutcard/seedsvc/internal/clock"
	"github.com/cutcard/cutcard/seedsvc/internal/mark"
	"github.com/cutcard/cutcard/seedsvc/internal/metrics"
	"github.com/cutcard/cutcard/seedsvc/internal/peer"
	"github.com/cutcard/cutcard/seedsvc/internal/sequencer"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const defaultReserve = 256 << 20

// A Token holds the log's Ed25519 key, as an *hsm.Key does. Its calls must
// return in bounded time.
type Token interface {
	crypto.Signer
	// DeriveKey returns a secret that needs the token, and is the same for the log's life.
	DeriveKey(purpose string) ([32]byte, error)
	// Err returns nil while the token is healthy. It must not block.
	Err() error
}

// Config describes a service. A zero limit means its default.
type Config struct {
	Origin string
	Storage
	Token   Token
	Entropy Entropy
	Clients []Client
	// Escrow holds up to two public keys, to which each face-down hand's close carries its seed.
	Escrow []facedown.Key

	// Checkpoints are signed checkpoints of this log from elsewhere, such as the
	// published one. A store that is behind one of them is refused.
	Checkpoints []string
	// StartFields go into the start event.
	StartFields []proof.Field
	Quotes      Quotes

	// AccessLog is required, and must be safe for concurrent use. If it also has a
	// method Err() error, which must not block, Ready asks it too.
	AccessLog io.Writer
	// Logger gets a line for each forbidden, conflicting or overloaded request, so
	// its handler should limit their rate and never block.
	Logger  *slog.Logger
	Metrics prometheus.Registerer // may be nil; it serves one open service at a time

	DiskReserve    uint64        // free bytes below which commitments are refused: 256 MiB
	MaxOpenHands   int           // for each client: 100,000
	MaxConnections int           // for each client: 8,192
	IdleTimeout    time.Duration // of a connection between requests: 5 minutes
	MaxClockLeap   time.Duration // that needs no operator: 5 minutes
	MinVoidAge     time.Duration // for which a hand must be idle before an operator voids it: 10 minutes
	MinPruneAge    time.Duration // of a record that is pruned: 7 days, or none for a development origin
}

// A Client is a program that may use the game socket.
type Client struct {
	Name string
	// Exactly one of these names it. A uid wins over a (primary) gid.
	UID, GID *uint32
	// Tables are the names, or prefixes ending in *, that it alone may play.
	Tables []string
}

// CheckClients reports whether Open and SetClients would take the list.
func CheckClients(clients []Client) error { return peers(clients).Check() }

func peers(clients []Client) (list peer.Clients) {
	for _, client := range clients {
		list = append(list, peer.Client(client))
	}
	return list
}

// A Service is an open log. It is safe for concurrent use.
type Service struct {
	token     Token
	accessLog io.Writer
	reserve   uint64
	store     store.Store
	mark      *mark.File
	sequencer *sequencer.Sequencer
	api       *api.Server
	quoter    *quoter

	metrics        *prometheus.Registry
	registeredWith prometheus.Registerer
}

// Open opens an existing log for dealing. It creates nothing, and refuses a store
// that is in use, damaged, another key's, or behind its mark. On PostgreSQL it
// stands by for as long as another appliance leads.
func Open(cfg Config) (_ *Service, err error) {
	if cfg.AccessLog == nil {
		return nil, errors.New("seedsvc: Config.AccessLog is required")
	}
	if err := cmp.Or(CheckClients(cfg.Clients), checkEscrow(cfg.Escrow), cfg.check()); err != nil {
		return nil, err
	}
	if cfg.Quotes.Every < 0 || cfg.Quotes.Every > 0 && cfg.Quotes.Make == nil {
		return nil, errors.New("seedsvc: Config.Quotes needs an interval above zero, and Make")
	}
	s := &Service{token: cfg.Token, accessLog: cfg.AccessLog}
	if s.store, err = cfg.open(); err != nil {
		return nil, err
	}
	if s.mark, err = mark.Open(cfg.MarkFile); err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	own := prometheus.NewRegistry()
	parts := cfg.parts(s.store, s.mark, own)
	s.reserve = parts.Reserve
	parts.Lease, _ = s.store.(store.Lease)
	if s.sequencer, err = sequencer.Open(parts, cfg.StartFields); err != nil {
		return nil, errors.Join(err, s.mark.Close(), s.store.Close())
	}
	s.quoter = startQuoter(cfg.Quotes, s.sequencer, parts)
	s.api = api.New(api.Config{
		Sequencer: s.sequencer, AccessLog: cfg.AccessLog, Logger: parts.Logger, Metrics: parts.Metrics,
		MaxConnections: cmp.Or(cfg.MaxConnections, 8192),
		MaxRepeats:     2 * parts.MaxOpenHands,
		IdleTimeout:    cmp.Or(cfg.IdleTimeout, 5*time.Minute),
		StallTimeout:   20 * time.Second,
	})
	s.api.SetEscrow(slices.Clone(cfg.Escrow))
	if err = s.register(own, cfg.Metrics); err != nil {
		return nil, errors.Join(err, s.Shutdown(context.Background()))
	}
	return s, s.api.SetClients(peers(cfg.Clients))
}

func (cfg Config) parts(data store.Store, marker sequencer.Marker, registry prometheus.Registerer) sequencer.Config {
	return sequencer.Config{
		Origin: cfg.Origin, Token: cfg.Token, Store: data, Mark: marker, Seen: cfg.Checkpoints, Box: cfg.box(),
		Entropy: cfg.Entropy.config(), Clock: clock.System,
		Logger: cmp.Or(cfg.Logger, slog.Default()), Metrics: metrics.New(registry),
		Reserve:      cmp.Or(cfg.DiskReserve, defaultReserve),
		MaxOpenHands: cmp.Or(cfg.MaxOpenHands, 100_000),
		MaxClockLeap: cmp.Or(cfg.MaxClockLeap, 5*time.Minute),
		MinVoidAge:   cmp.Or(cfg.MinVoidAge, 10*time.Minute),
		MinPruneAge:  cfg.minPruneAge(),
		YieldTime:    time.Second,
	}
}

// Serve answers the game socket, which must be a Unix socket, until Shutdown.
func (s *Service) Serve(socket net.Listener) error { return s.api.Serve(socket) }

// SetClients replaces the client list, for open connections too, and then logs a
// reload event with the given fields. A list that passes CheckClients takes
// effect even if the event cannot be logged.
func (s *Service) SetClients(ctx context.Context, clients []Client, fields ...proof.Field) error {
	if err := s.api.SetClients(peers(clients)); err != nil {
		return err
	}
	defer s.quoter.request("reload")
	return s.sequencer.LogReload(ctx, fields)
}

// Shutdown finishes what was accepted and closes the log. When ctx ends, it
// stops waiting for slow clients.
func (s *Service) Shutdown(ctx context.Context) error {
	defer s.unregister()
	err := s.api.Shutdown(ctx)
	s.quoter.await("stop")
	s.quoter.stop()
	return errors.Join(err, s.sequencer.Close(), s.mark.Close(), s.store.Close())
}
