package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// A pool lends connections. It stands in for pgxpool, which keeps a failed
// connection's place for 15 seconds when its host has gone silent: longer than a
// whole takeover may last.
type pool struct {
	cfg    *pgx.ConnConfig
	link   *atomic.Pointer[link] // shared by a store's pools; nil after a connection is lost
	places chan struct{}

	mu   sync.Mutex
	idle []*session
}

type session struct {
	*pgx.Conn
	began     time.Time
	idleSince time.Time
	link      *link
	warning   string // the server's latest, since the session was lent
}

func newPool(cfg *pgx.ConnConfig, size int, link *atomic.Pointer[link]) *pool {
	return &pool{cfg: cfg, link: link, places: make(chan struct{}, size)}
}

// with lends a session to work, with a deadline.
func (p *pool) with(work func(context.Context, *session) error) error {
	select {
	case p.places <- struct{}{}:
		defer func() { <-p.places }()
	case <-time.After(queryTimeout):
		return errors.New("every connection to the database is busy")
	}
	s, err := p.get()
	if err != nil {
		return err
	}
	wasIdle := !s.idleSince.IsZero()
	lost, err := p.lend(s, work)
	if !lost {
		return err
	}
	// An idle session may have been closed by a server that is well. Doing the work again is safe,
	// since each write names the term and the head that it follows, and so lands at most once.
	if wasIdle && !pgconn.Timeout(err) {
		if fresh, failure := p.connect(); failure == nil {
			if _, failure = p.lend(fresh, work); failure == nil {
				return nil
			}
		}
	}
	// The others lead to the same server, and each would take as long to fail.
	p.link.CompareAndSwap(s.link, nil)
	return fmt.Errorf("lost the connection to the database: %w", err)
}

// lend runs work, and keeps the session unless it was lost. A kept one is no longer the caller's.
func (p *pool) lend(s *session, work func(context.Context, *session) error) (lost bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	s.warning = ""
	if err = work(ctx, s); s.IsClosed() {
		return true, err
	}
	s.idleSince = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, s)
	return false, err
}

func (p *pool) get() (*session, error) {
	for s := p.pop(); s != nil; s = p.pop() {
		if s.link != p.link.Load() {
			s.close()
			continue
		}
		if time.Since(s.idleSince) < pingAfter || s.answers() {
			return s, nil
		}
		s.close()
		p.close() // the rest have been idle for longer
		fresh, err := p.connect()
		if err != nil { // so it is the server that has gone
			p.link.CompareAndSwap(s.link, nil)
		}
		return fresh, err
	}
	return p.connect()
}

// answers finds a session that a firewall has dropped in silence.
func (s *session) answers() bool {
	ctx, cancel := context.WithTimeout(context.Background(), pingTimeout)
	defer cancel()
	return s.Ping(ctx) == nil
}

func (p *pool) pop() (s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		s, p.idle = p.idle[last], p.idle[:last]
	}
	return s
}

func (p *pool) close() {
	for s := p.pop(); s != nil; s = p.pop() {
		s.close()
	}
}

func (s *session) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = s.Close(ctx) // the socket is closed whatever the error
}

func (p *pool) exec(statements string, args ...any) error {
	return p.with(func(ctx context.Context, s *session) error {
		_, err := s.Exec(ctx, statements, args...)
		return err
	})
}

// query is a store.Query.
func (p *pool) query(into []any, next func(), text string, args ...any) error {
	begun := false
	return p.with(func(ctx context.Context, s *session) error {
		if begun {
			return errors.New("the rows that were read would come twice")
		}
		found, _ := s.Query(ctx, text, args...) // ForEachRow returns the error too
		_, err := pgx.ForEachRow(found, into, func() error {
			begun = true
			next()
			return nil
		})
		return err
	})
}

// PostgreSQL's error codes.
const (
	invalidPassword  = "28P01"
	undefinedTable   = "42P01"
	duplicateTable   = "42P07"
	lockNotAvailable = "55P03"
)

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}
