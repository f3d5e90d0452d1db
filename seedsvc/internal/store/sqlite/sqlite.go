package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// Append implements store.Store.
func (s *Store) Append(batch store.Batch) error {
	tx, err := s.writer.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	if err := moveHead(tx, batch); err != nil {
		return err
	}
	var runs, tiles, tables, pages []any
	for first, bundle := range batch.Runs() {
		runs = append(runs, first, bundle)
	}
	for _, tile := range batch.Tiles {
		tiles = append(tiles, tile.Level, tile.N, tile.Hashes)
	}
	for _, table := range batch.Tables {
		tables = append(tables, table.Name, table.OpenSince, table.Sealed)
	}
	for _, page := range batch.Pages {
		pages = append(pages, page.Table, page.N, page.Sealed)
	}
	for _, rows := range []insert{
		{"INSERT INTO runs", "(?,?)", "", runs},
		{"REPLACE INTO tiles", "(?,?,?)", "", tiles},
		{"INSERT INTO tables", "(?,?,?)", "ON CONFLICT DO UPDATE SET open_since = excluded.open_since, sealed = excluded.sealed", tables},
		{"INSERT INTO pages", "(?,?,?)", "", pages},
	} {
		if err := rows.exec(tx); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func moveHead(tx *sql.Tx, batch store.Batch) error {
	h := batch.Head
	result, err := tx.Exec(`INSERT INTO head VALUES (1, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET size = excluded.size, sealed = excluded.sealed, checkpoint = excluded.checkpoint WHERE sealed = ?`,
		h.VKey, h.Size, h.Sealed, h.Checkpoint, batch.Previous)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed != 1 {
		return errors.Join(store.ErrHeadMoved, err)
	}
	return nil
}

type insert struct {
	into, row, suffix string
	values            []any
}

// exec inserts many rows with each statement, since every call into C costs.
// It uses few sizes of statement, so that all stay prepared.
func (in insert) exec(tx *sql.Tx) error {
	columns := strings.Count(in.row, "?")
	for _, rows := range []int{32, 1} {
		if len(in.values) < rows*columns {
			continue
		}
		query := in.into + " VALUES " + strings.Join(slices.Repeat([]string{in.row}, rows), ",") + " " + in.suffix
		for ; len(in.values) >= rows*columns; in.values = in.values[rows*columns:] {
			if _, err := tx.Exec(query, in.values[:rows*columns]...); err != nil {
				return err
			}
		}
	}
	return nil
}

// Head implements store.Store.
func (s *Store) Head() (h store.Head, err error) {
	err = s.readers.QueryRow("SELECT vkey, size, sealed, checkpoint FROM head").Scan(&h.VKey, &h.Size, &h.Sealed, &h.Checkpoint)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: it has no head", store.ErrDamaged)
	}
	return h, err
}

// Entries implements store.Log.
func (s *Store) Entries(first, end int64) ([][]byte, error) {
	runs, err := query(s.readers, func(r *store.Run) []any { return []any{&r.First, &r.Bundle} },
		"SELECT first, bundle FROM runs WHERE first >= (SELECT max(first) FROM runs WHERE first <= ?) AND first < ? ORDER BY first", first, end)
	if err != nil {
		return nil, err
	}
	return store.Cut(runs, first, end)
}

// Tile implements store.Log.
func (s *Store) Tile(level int, n int64) ([]byte, error) {
	return s.blob("SELECT hashes FROM tiles WHERE level = ? AND n = ?", level, n)
}

// Page implements store.Store.
func (s *Store) Page(table string, n uint64) ([]byte, error) {
	return s.blob("SELECT sealed FROM pages WHERE name = ? AND n = ?", table, n)
}

// Table implements store.Store.
func (s *Store) Table(name string) ([]store.Table, error) {
	return query(s.readers, tableColumns, "SELECT name, open_since, sealed FROM tables WHERE name = ?", name)
}

// TablesToChange implements store.Store.
func (s *Store) TablesToChange(names []string) ([]store.Table, error) {
	list, err := json.Marshal(names)
	if err != nil {
		return nil, err
	}
	return query(s.writer, tableColumns, "SELECT name, open_since, sealed FROM json_each(?) CROSS JOIN tables ON name = value", string(list))
}

// List implements store.Store.
func (s *Store) List(after string, openOnly bool, limit int) ([]store.Table, error) {
	filter := ""
	if openOnly {
		filter = "AND open_since != 0"
	}
	return query(s.readers, tableColumns, "SELECT name, open_since, sealed FROM tables WHERE name > ? "+filter+" ORDER BY name LIMIT ?", after, limit)
}

// OldestOpen implements store.Store.
func (s *Store) OldestOpen() (since int64, err error) {
	err = s.readers.QueryRow("SELECT coalesce(min(open_since), 0) FROM tables WHERE open_since != 0").Scan(&since)
	return since, err
}

// Free implements store.Store.
func (s *Store) Free() (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(s.dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}

func tableColumns(t *store.Table) []any { return []any{&t.Name, &t.OpenSince, &t.Sealed} }

func (s *Store) blob(query string, args ...any) (blob []byte, err error) {
	if err = s.readers.QueryRow(query, args...).Scan(&blob); errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return blob, err
}

func query[Row any](db *sql.DB, columns func(*Row) []any, text string, args ...any) ([]Row, error) {
	rows, err := db.Query(text, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all []Row
	var row Row
	for into := columns(&row); rows.Next(); all = append(all, row) {
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}
