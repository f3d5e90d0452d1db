package seedsvc

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/internal/store/postgres"
	"github.com/cutcard/cutcard/seedsvc/internal/store/sqlite"
)

// Storage says where a log is kept: in DataDir, or else at Postgres.
type Storage struct {
	DataDir  string
	Postgres string // a URL without a password, which two appliances may share
	MarkFile string // outside DataDir, and never restored from a copy
}

func (s Storage) check() error {
	if s.Postgres != "" {
		if s.DataDir != "" {
			return errors.New("a log is kept in a data folder or in PostgreSQL, not in both")
		}
		return nil
	}
	data, errData := filepath.Abs(s.DataDir)
	marker, errMark := filepath.Abs(s.MarkFile)
	inside, errRel := filepath.Rel(data, marker)
	if err := cmp.Or(errData, errMark, errRel); err != nil {
		return err
	}
	if filepath.IsLocal(inside) {
		return fmt.Errorf("the mark %s must be outside the data folder, or restoring the folder would roll it back too",
			s.MarkFile)
	}
	return nil
}

// A newStore can be deleted, until it holds a log.
type newStore interface {
	store.Store
	Discard() error
}

func (s Storage) create() (newStore, error) {
	if s.Postgres != "" {
		return postgres.Create(s.Postgres)
	}
	return sqlite.Create(s.DataDir)
}

func (s Storage) open() (store.Store, error) {
	if s.Postgres != "" {
		return postgres.Open(s.Postgres)
	}
	return sqlite.Open(s.DataDir)
}

// openToRead takes a data folder or a database's URL.
func openToRead(location string) (store.Store, error) {
	if postgres.IsURL(location) {
		return postgres.Open(location)
	}
	return sqlite.OpenToRead(location)
}

// FreeBytes returns how much more the store in dataDir could take, with the space that pruning has freed in it.
func FreeBytes(dataDir string) (uint64, error) { return sqlite.FreeIn(dataDir) }

// PostgresPorts checks a Storage.Postgres, and returns the TCP ports that it
// needs. Its errors quote no password.
func PostgresPorts(url string) ([]uint16, error) { return postgres.Ports(url) }

// A Database is what decides whether a PostgreSQL server can lose a commit.
type Database struct {
	Version               string
	HasStore              bool
	Fsync, FullPageWrites bool
	SynchronousStandbys   string // synchronous_standby_names

	Replicas   []string // each one's sync_state, or "" if the role may not see it
	Hosts      int      // in the URL
	Unverified []string // the remote ones whose certificate is not checked
}

// InspectPostgres describes the primary server at a Storage.Postgres.
func InspectPostgres(url string) (Database, error) {
	server, err := postgres.Inspect(url)
	return Database(server), err
}
