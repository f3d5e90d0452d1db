package sqlite

import (
	"database/sql"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// Each step ends by setting its format's number.
var upgrades = store.Upgrades{
	2: {"CREATE TABLE kept (n INTEGER PRIMARY KEY, proven BLOB NOT NULL) STRICT", "PRAGMA user_version = 2"},
}

// upgrade is part of a batch's transaction, so a crash leaves both or neither.
func upgrade(tx *sql.Tx) error {
	var format int
	if err := tx.QueryRow("PRAGMA user_version").Scan(&format); err != nil {
		return err
	}
	return upgrades.Apply(format, func(statement string) error {
		_, err := tx.Exec(statement)
		return err
	})
}
