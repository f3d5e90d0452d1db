// Package sqlite is the default store: one SQLite database in the data folder,
// with a write-ahead log and a sync at every commit.
package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/mattn/go-sqlite3"

	"github.com/cutcard/cutcard/seedsvc/internal/durable"
	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

const (
	fileName      = "cutcard.db"
	applicationID = 0x43757463 // "Cutc"
	maxReaders    = 8
	busyMillis    = 5000
)

// schema is format 1, from which a new store is upgraded like any other.
const schema = `
CREATE TABLE head (
	only INTEGER PRIMARY KEY CHECK (only = 1),
	vkey TEXT NOT NULL, size INTEGER NOT NULL, sealed BLOB NOT NULL, checkpoint TEXT NOT NULL
) STRICT;
CREATE TABLE runs (first INTEGER PRIMARY KEY, bundle BLOB NOT NULL) STRICT;
CREATE TABLE tiles (level INTEGER NOT NULL, n INTEGER NOT NULL, hashes BLOB NOT NULL, PRIMARY KEY (level, n)) STRICT;
CREATE TABLE tables (name TEXT PRIMARY KEY, open_since INTEGER NOT NULL, sealed BLOB NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX open_tables ON tables (name) WHERE open_since != 0;
CREATE TABLE pages (name TEXT NOT NULL, n INTEGER NOT NULL, sealed BLOB NOT NULL, PRIMARY KEY (name, n))
	STRICT, WITHOUT ROWID;
`

const driver = "cutcard-sqlite"

func init() {
	sql.Register(driver, &sqlite3.SQLiteDriver{ConnectHook: func(c *sqlite3.SQLiteConn) error {
		// The sandbox allows no temporary files, and a planted schema may run nothing.
		_, err := c.Exec("PRAGMA temp_store = MEMORY; PRAGMA trusted_schema = OFF", nil)
		return err
	}})
}

// A Store is a store.Store in a folder.
type Store struct {
	store.Reads
	path    string
	lock    *os.File
	writer  *sql.DB // one connection, so that an append never waits for a reader
	readers *sql.DB

	files    files
	reusable atomic.Uint64 // bytes in the database's free pages
	upgraded bool          // for certain; only the writer uses it
}

// Create makes an empty store in dir, which must not hold one.
func Create(dir string) (*Store, error) {
	if err := createFile(dir); err != nil {
		return nil, err
	}
	return open(dir, true, func(db *sql.DB) error {
		identify := fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = 1;", applicationID)
		if _, err := db.Exec(identify + schema); err != nil {
			return err
		}
		return durable.SyncNew(dir)
	})
}

// createFile chooses the database's mode, which SQLite gives its other files too.
func createFile(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already holds a store, which is never overwritten", dir)
	} else if err != nil {
		return err
	}
	return file.Close()
}

// Open opens the store in dir for its one writer.
func Open(dir string) (*Store, error) {
	return open(dir, true, func(db *sql.DB) error {
		if err := checkFormat(db); err != nil {
			return err
		}
		// After a failed sync, the kernel may still serve frames that it will never
		// write. Copying them into the database writes and syncs them afresh.
		askBackupsToGiveWay(dir)
		var blocked, frames, copied int
		if err := db.QueryRow("PRAGMA wal_checkpoint(TRUNCATE)").Scan(&blocked, &frames, &copied); err != nil {
			return err
		}
		if blocked != 0 {
			return errors.New("another program is reading it; let any backup or export finish, then start again")
		}
		return nil
	})
}

// OpenToRead opens the store in dir, even while a daemon writes to it.
func OpenToRead(dir string) (*Store, error) { return open(dir, false, checkFormat) }

func open(dir string, write bool, prepare func(*sql.DB) error) (_ *Store, err error) {
	path, err := filepath.Abs(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no store in %s; is its disk mounted? %s", dir, store.OnlyInit)
	}
	s := &Store{path: path}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, err), s.Close())
		}
	}()
	if s.readers, err = newPool(path, "mode=ro", maxReaders); err != nil {
		return nil, err
	}
	s.Reads = store.Reads{Query: queryOn(s.readers), IsOpen: "open_since != 0"}
	if !write {
		return s, prepare(s.readers)
	}
	if s.lock, err = os.Open(dir); err != nil {
		return nil, err
	}
	if err := durable.Lock(s.lock); err != nil {
		return nil, err
	}
	// The cache holds the pages that a large batch changes.
	const options = "mode=rw&_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_cache_size=-16384"
	if s.writer, err = newPool(path, options, 1); err != nil {
		return nil, err
	}
	if err := prepare(s.writer); err != nil {
		return nil, err
	}
	return s, s.watch()
}

func checkFormat(db *sql.DB) error {
	var id, format int
	if err := db.QueryRow("SELECT * FROM pragma_application_id, pragma_user_version").Scan(&id, &format); err != nil {
		return err
	}
	if id != applicationID {
		return errors.New("it is empty or not a Cutcard store")
	}
	return store.CheckFormat(format)
}

func newPool(path, options string, size int) (*sql.DB, error) {
	options += fmt.Sprint("&_stmt_cache_size=16&_busy_timeout=", busyMillis)
	source := url.URL{Scheme: "file", Path: path, RawQuery: options}
	db, err := sql.Open(driver, source.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

// Discard closes and deletes a store from Create that never came to hold a log.
func (s *Store) Discard() error {
	return errors.Join(s.Close(), os.Remove(s.path))
}

// Close closes the writer last, which folds the write-ahead log into the database.
func (s *Store) Close() (err error) {
	if s.files.stop != nil {
		s.files.stop()
	}
	for _, db := range []*sql.DB{s.readers, s.writer} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}
