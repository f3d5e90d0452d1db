package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// Each write's first arguments are the holder, the term and the lease's length.
// Only the database's clock says when a lease has run out.
const (
	renew  = "expires = clock_timestamp() + $3::interval"
	inTerm = "one AND holder = $1 AND term = $2 AND objection = ''"
)

// A renewal holds for LeaseTime from when it was sent, and only over its link: the
// server that is reached next may lack some commits, which only a load would show.
type renewal struct {
	sent time.Time
	link *link
}

// Take implements store.Lease.
//
// A lease that has run out is taken only over a connection as old as a lease.
// After the database's own outage that leaves the first turn to the last leader,
// whose mark alone knows all that was released.
func (s *Store) Take() (again bool, err error) {
	s.renewed.Store(nil)
	before := s.term
	err = s.write(func(ctx context.Context, c *session) error {
		return c.QueryRow(ctx, `UPDATE head SET holder = $1, term = term + 1, `+renew+`
			WHERE one AND objection = '' AND (holder IN ('', $1) OR $2 AND expires < clock_timestamp())
			RETURNING term, format`,
			s.holder, time.Since(c.began) >= s.LeaseTime, s.LeaseTime).Scan(&s.term, &s.format)
	})
	if code(err) == lockNotAvailable {
		// No timeout covers a session that stopped between the messages of one
		// statement. It holds the head's lock, though its lease is over.
		evicted := s.writer.exec(`SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user
			AND backend_xid = (SELECT xmax FROM head WHERE one) AND application_name = 'cutcardd'`)
		return false, errors.Join(fmt.Errorf("the head's row is locked: %w", err), evicted)
	}
	return before != 0 && s.term == before+1, err
}

// Keep implements store.Lease.
func (s *Store) Keep(checkpoint string) error {
	if s.renewedWithin(s.LeaseTime / 8) {
		return nil
	}
	return s.writeInTerm(`UPDATE head SET `+renew+`, checkpoint = coalesce(nullif($4, ''), checkpoint)
		WHERE `+inTerm+` RETURNING one`, checkpoint)
}

// Held implements store.Lease.
func (s *Store) Held() bool { return s.renewedWithin(s.LeaseTime) }

func (s *Store) renewedWithin(age time.Duration) bool {
	renewed := s.renewed.Load()
	return renewed != nil && renewed.link == s.writer.link.Load() && time.Since(renewed.sent) < age
}

// Resign implements store.Lease.
func (s *Store) Resign() error {
	s.renewed.Store(nil)
	return s.writer.exec("UPDATE head SET holder = '' WHERE one AND holder = $1 AND term = $2", s.holder, s.term)
}

// Object implements store.Lease.
func (s *Store) Object(reason string) error {
	s.renewed.Store(nil)
	return s.writer.with(func(ctx context.Context, c *session) error {
		if c.link != s.headFrom.Load() { // this server may have every commit
			return errors.New("the connection to the server that is behind was lost")
		}
		_, err := c.Exec(ctx, "UPDATE head SET objection = $1 WHERE one AND objection = ''", reason)
		return err
	})
}

func (s *Store) writeInTerm(statement string, args ...any) error {
	return s.writeWithLease(func(ctx context.Context, c *session) error {
		return c.QueryRow(ctx, statement, append([]any{s.holder, s.term, s.LeaseTime}, args...)...).Scan(nil)
	})
}

func (s *Store) writeWithLease(statement func(context.Context, *session) error) error {
	return s.write(func(ctx context.Context, c *session) error {
		if renewed := s.renewed.Load(); renewed == nil || renewed.link != c.link {
			return errors.New("the lease was lost with the connection to the database, or never taken")
		}
		return statement(ctx, c)
	})
}

// write runs a statement that renews the lease, and that returns no row if it
// was refused. It returns nil only for a commit that is durable.
func (s *Store) write(statement func(context.Context, *session) error) error {
	return s.writer.with(func(ctx context.Context, c *session) error {
		sent := time.Now()
		switch err := statement(ctx, c); {
		case errors.Is(err, pgx.ErrNoRows):
			s.renewed.Store(nil)
			return s.refusal(ctx, c)
		case err != nil:
			return err
		case c.warning != "":
			// A cancelled wait for the synchronous replica is a success, with only a warning.
			return fmt.Errorf("the database warned of a commit, which may not be durable: %.200q", c.warning)
		}
		s.renewed.Store(&renewal{sent, c.link})
		return nil
	})
}

// refusal finds out why a write changed nothing.
func (s *Store) refusal(ctx context.Context, c *session) error {
	var holder, objection string
	switch err := c.QueryRow(ctx, "SELECT holder, objection FROM head WHERE one").Scan(&holder, &objection); {
	case err != nil:
		return headError(err)
	case objection != "":
		return fmt.Errorf("an appliance has barred this database: %.400q", objection)
	case holder != s.holder:
		return fmt.Errorf("%w: the lease is with %.100q", store.ErrStandby, holder)
	}
	return store.ErrHeadMoved
}
