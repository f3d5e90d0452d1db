package sqlite

import (
	"database/sql"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// prune leaves the file as large as it was. Later batches use its free pages first.
func prune(tx *sql.Tx, p store.Pruning) error {
	if p.Empty() {
		return nil
	}
	_, err := tx.Exec(`DELETE FROM runs WHERE first >= ? AND first < ?;
		DELETE FROM tiles WHERE level = 0 AND n >= ? AND n < ?`,
		p.From, p.Before, p.From/proof.TileWidth, p.Before/proof.TileWidth)
	exec := func(statement string, args ...any) {
		if err == nil {
			_, err = tx.Exec(statement, args...)
		}
	}
	for _, page := range p.Pages {
		exec("DELETE FROM pages WHERE name = ? AND n = ?", page.Table, page.N)
	}
	for _, kept := range p.Keep {
		exec("REPLACE INTO kept VALUES (?, ?)", kept.Index, kept.Proven)
	}
	for _, index := range p.Unkeep {
		exec("DELETE FROM kept WHERE n = ?", index)
	}
	return err
}

// Kept implements store.Log, for a store of format 1 too, which a migration reads as it is.
func (s *Store) Kept(from int64, limit int) ([]store.Kept, error) {
	var format int
	if err := s.Query.Row([]any{&format}, "PRAGMA user_version"); err != nil || format == 1 {
		return nil, err
	}
	return s.Reads.Kept(from, limit)
}

// FreeIn returns what Free would tell the writer of the store in dir.
func FreeIn(dir string) (uint64, error) {
	s, err := OpenToRead(dir)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if err := s.countFreePages(s.Query); err != nil {
		return 0, err
	}
	return s.Free()
}

// countFreePages is for Free, which must not wait for the writer.
func (s *Store) countFreePages(query store.Query) error {
	var pages, size uint64
	if err := query.Row([]any{&pages}, "PRAGMA freelist_count"); err != nil {
		return err
	}
	if pages > 0 {
		if err := query.Row([]any{&size}, "PRAGMA page_size"); err != nil {
			return err
		}
	}
	s.reusable.Store(pages * size)
	return nil
}
