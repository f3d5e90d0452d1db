package sqlite

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// Append implements store.Store.
func (s *Store) Append(batch store.Batch) error {
	return s.write(func() error { return s.transact(batch) })
}

func (s *Store) transact(batch store.Batch) error {
	tx, err := s.writer.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	if !s.upgraded {
		if err := upgrade(tx); err != nil {
			return err
		}
	}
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
	const orUpdate = "ON CONFLICT DO UPDATE SET open_since = excluded.open_since, sealed = excluded.sealed"
	for _, rows := range []insert{
		{"INSERT INTO runs", "(?,?)", "", runs},
		{"REPLACE INTO tiles", "(?,?,?)", "", tiles},
		{"INSERT INTO tables", "(?,?,?)", orUpdate, tables},
		{"INSERT INTO pages", "(?,?,?)", "", pages},
	} {
		if err := rows.exec(tx); err != nil {
			return err
		}
	}
	if err := prune(tx, batch.Pruning); err != nil {
		return err
	}
	if !s.upgraded || !batch.Pruning.Empty() || s.reusable.Load() > 0 { // or else there are next to none
		if err := s.countFreePages(queryOn(tx)); err != nil {
			return err
		}
	}
	err = tx.Commit()
	s.upgraded = err == nil
	return err
}

func moveHead(tx *sql.Tx, batch store.Batch) error {
	h := batch.Head
	result, err := tx.Exec(`INSERT INTO head VALUES (1, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET size = excluded.size, sealed = excluded.sealed, checkpoint = excluded.checkpoint WHERE sealed = ?`,
		h.VKey, h.Size, h.Sealed, h.Checkpoint, batch.Previous)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed != 1 {
		return store.ErrHeadMoved
	}
	return err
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
	if err := s.files.err(); err != nil { // a new connection would read some other file
		return h, err
	}
	err = s.readers.QueryRow("SELECT vkey, size, sealed, checkpoint FROM head").
		Scan(&h.VKey, &h.Size, &h.Sealed, &h.Checkpoint)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w: it has no head", store.ErrDamaged)
	}
	return h, err
}

// TablesToChange implements store.Store.
func (s *Store) TablesToChange(names []string) ([]store.Table, error) {
	list, err := json.Marshal(names)
	if err != nil {
		return nil, err
	}
	return queryOn(s.writer).Tables("FROM json_each(?) CROSS JOIN tables ON name = value", string(list))
}

type querier interface {
	Query(text string, args ...any) (*sql.Rows, error)
}

func queryOn(db querier) store.Query {
	return func(into []any, next func(), text string, args ...any) error {
		rows, err := db.Query(text, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		for ; rows.Next(); next() {
			if err := rows.Scan(into...); err != nil {
				return err
			}
		}
		return rows.Err()
	}
}
