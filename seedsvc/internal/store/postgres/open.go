// Package postgres is the store that two appliances can share. The lease is in
// the head's row and every write but an upgrade is one statement, so no
// transaction waits for its appliance between statements.
package postgres

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

const maxReaders = 8

// schema is format 1, from which a new store is upgraded like any other.
//
// A table's row is rewritten with each step. No index covers what changes each
// time, and its page has room for the new version, so no index is rewritten too.
const schema = `
CREATE TABLE head (
	one boolean PRIMARY KEY DEFAULT true CHECK (one), format integer NOT NULL,
	vkey text NOT NULL DEFAULT '', size bigint NOT NULL DEFAULT 0, sealed bytea NOT NULL DEFAULT '',
	checkpoint text NOT NULL DEFAULT '', holder text NOT NULL DEFAULT '', term bigint NOT NULL DEFAULT 0,
	expires timestamptz NOT NULL DEFAULT '-infinity', objection text NOT NULL DEFAULT ''
);
CREATE TABLE runs (first bigint PRIMARY KEY, bundle bytea NOT NULL);
CREATE TABLE tiles (level integer, n bigint, hashes bytea NOT NULL, PRIMARY KEY (level, n));
CREATE TABLE tables (
	name text COLLATE "C" PRIMARY KEY, open_since bigint NOT NULL, sealed bytea NOT NULL, is_open boolean NOT NULL
) WITH (fillfactor = 40);
CREATE INDEX open_tables ON tables (name) WHERE is_open;
CREATE TABLE pages (name text COLLATE "C", n bigint, sealed bytea NOT NULL, PRIMARY KEY (name, n));
ALTER TABLE runs ALTER bundle SET STORAGE EXTERNAL;
ALTER TABLE tiles ALTER hashes SET STORAGE EXTERNAL;
`

// A Store is a store.Store and a store.Lease in a PostgreSQL schema.
type Store struct {
	store.Reads
	// LeaseTime is how long a silent leader keeps the lease. Only tests change it.
	LeaseTime time.Duration

	writer  *pool // one connection, so that an append never waits for a reader
	readers *pool

	holder  string                  // this process
	term    int64                   // its latest
	format  int                     // as of that term
	renewed atomic.Pointer[renewal] // nil without the lease

	headFrom atomic.Pointer[link] // where the head was last read
}

func newStore(url string) (*Store, error) {
	cfg, err := parse(url)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname() // only for people to read
	shared := new(atomic.Pointer[link])
	readers := newPool(cfg, maxReaders, shared)
	return &Store{
		LeaseTime: 4 * time.Second, holder: host + "/" + rand.Text(),
		writer: newPool(cfg, 1, shared), readers: readers, Reads: store.Reads{Query: readers.query, IsOpen: "is_open"},
	}, nil
}

// Create makes an empty store where there is none, and takes its lease.
func Create(url string) (*Store, error) {
	s, err := newStore(url)
	if err != nil {
		return nil, err
	}
	err = s.writer.exec(schema + "INSERT INTO head (format) VALUES (1)")
	if code(err) == duplicateTable {
		err = errors.New("the database already holds a store, which is never overwritten")
	}
	if err == nil {
		_, err = s.Take()
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Open opens the store at url, without its lease.
func Open(url string) (*Store, error) {
	s, err := newStore(url)
	if err != nil {
		return nil, err
	}
	format := store.Format // if there is no head, Head says so
	err = s.Query.Row([]any{&format}, "SELECT format FROM head WHERE one")
	if err == nil {
		err = store.CheckFormat(format)
	}
	if err != nil {
		return nil, errors.Join(headError(err), s.Close())
	}
	return s, nil
}

func headError(err error) error {
	if code(err) == undefinedTable {
		return errors.New("there is no store in the database; is it the right one? " + store.OnlyInit)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return fmt.Errorf("%w: it has no head", store.ErrDamaged)
	}
	return err
}

// Discard closes and deletes a store from Create that never came to hold a log.
func (s *Store) Discard() error {
	s.renewed.Store(nil)
	const drop = "DROP TABLE IF EXISTS head, runs, tiles, tables, pages, kept, marks; " +
		"DROP FUNCTION IF EXISTS refuse_older_release"
	return errors.Join(s.writer.exec(drop), s.Close())
}

// Close gives up the lease, if it can: otherwise that runs out by itself.
func (s *Store) Close() error {
	if s.Held() {
		_ = s.Resign()
	}
	s.readers.close()
	s.writer.close()
	return nil
}
