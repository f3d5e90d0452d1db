package postgres

import (
	"context"
	"fmt"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// appendBatch changes no other row unless the head moves.
const appendBatch = `WITH moved AS (
	UPDATE head SET vkey = $5, size = $6, sealed = coalesce($7::bytea, ''), checkpoint = $8, ` + renew + `
	WHERE ` + inTerm + ` AND sealed = coalesce($4::bytea, '') RETURNING one
), new_runs AS (
	INSERT INTO runs SELECT batch.* FROM moved, ROWS FROM (unnest($9::bigint[]), unnest($10::bytea[])) batch
), new_tiles AS (
	INSERT INTO tiles SELECT batch.*
	FROM moved, ROWS FROM (unnest($11::integer[]), unnest($12::bigint[]), unnest($13::bytea[])) batch
	ON CONFLICT (level, n) DO UPDATE SET hashes = excluded.hashes
), new_tables AS (
	INSERT INTO tables SELECT batch.*, since <> 0
	FROM moved, ROWS FROM (unnest($14::text[]), unnest($15::bigint[]), unnest($16::bytea[])) batch (name, since, sealed)
	ON CONFLICT (name) DO UPDATE
	SET open_since = excluded.open_since, sealed = excluded.sealed, is_open = excluded.is_open
), new_pages AS (
	INSERT INTO pages SELECT batch.*
	FROM moved, ROWS FROM (unnest($17::text[]), unnest($18::bigint[]), unnest($19::bytea[])) batch
)`

// andPrune goes on from appendBatch. Autovacuum makes the space of the deleted rows free again.
// Pages are looked up one by one, as a join that was planned while they were few would read them all.
const andPrune = `, old_runs AS (
	DELETE FROM runs USING moved WHERE first >= $20 AND first < $21
), old_tiles AS (
	DELETE FROM tiles USING moved WHERE level = 0 AND n >= $20::bigint / 256 AND n < $21::bigint / 256
), old_pages AS (
	DELETE FROM pages USING moved WHERE pages.ctid = ANY (ARRAY(
		SELECT (SELECT ctid FROM pages WHERE name = batch.name AND n = batch.n)
		FROM ROWS FROM (unnest($22::text[]), unnest($23::bigint[])) batch (name, n)))
), old_kept AS (
	DELETE FROM kept USING moved WHERE n = ANY ($24)
), new_kept AS (
	INSERT INTO kept SELECT batch.* FROM moved, ROWS FROM (unnest($25::bigint[]), unnest($26::bytea[])) batch
	ON CONFLICT (n) DO UPDATE SET proven = excluded.proven
)`

const ifMoved = " SELECT one FROM moved"

// columns holds rows as three arrays.
type columns[Key any] struct {
	keys    []Key
	numbers []int64
	blobs   [][]byte
}

func (c *columns[Key]) add(key Key, number int64, blob []byte) {
	c.keys, c.numbers, c.blobs = append(c.keys, key), append(c.numbers, number), append(c.blobs, blob)
}

// Append implements store.Store. It needs the lease.
func (s *Store) Append(batch store.Batch) error {
	if err := s.upgrade(); err != nil {
		return err
	}
	var firsts []int64
	var bundles [][]byte
	var tiles columns[int32]
	var tables, pages columns[string]
	for first, bundle := range batch.Runs() {
		firsts, bundles = append(firsts, first), append(bundles, bundle)
	}
	for _, tile := range batch.Tiles {
		tiles.add(int32(tile.Level), tile.N, tile.Hashes)
	}
	for _, table := range batch.Tables {
		tables.add(table.Name, table.OpenSince, table.Sealed)
	}
	for _, page := range batch.Pages {
		pages.add(page.Table, int64(page.N), page.Sealed)
	}
	h := batch.Head
	args := []any{batch.Previous, h.VKey, h.Size, h.Sealed, h.Checkpoint, firsts, bundles,
		tiles.keys, tiles.numbers, tiles.blobs, tables.keys, tables.numbers, tables.blobs,
		pages.keys, pages.numbers, pages.blobs}
	if batch.Pruning.Empty() {
		return s.writeInTerm(appendBatch+ifMoved, args...)
	}
	return s.writeInTerm(appendBatch+andPrune+ifMoved, append(args, pruningArgs(batch.Pruning)...)...)
}

func pruningArgs(p store.Pruning) []any {
	var pages, kept columns[string]
	for _, page := range p.Pages {
		pages.add(page.Table, int64(page.N), nil)
	}
	for _, record := range p.Keep {
		kept.add("", record.Index, record.Proven)
	}
	return []any{p.From, p.Before, pages.keys, pages.numbers, p.Unkeep, kept.numbers, kept.blobs}
}

// Head implements store.Store.
func (s *Store) Head() (h store.Head, err error) {
	err = s.readers.with(func(ctx context.Context, c *session) error {
		s.headFrom.Store(c.link)
		return c.QueryRow(ctx, "SELECT vkey, size, sealed, checkpoint FROM head WHERE one").
			Scan(&h.VKey, &h.Size, &h.Sealed, &h.Checkpoint)
	})
	if err != nil {
		// Every recovery begins here. If the link's server has gone and no reader had a
		// session to lose, nothing else would end the link, and no other server would do.
		s.readers.link.Store(nil)
	} else if len(h.Sealed) == 0 {
		err = fmt.Errorf("%w: it is left from an init or a migration that did not finish", store.ErrDamaged)
	}
	return h, headError(err)
}

// TablesToChange implements store.Store. It needs the lease, as the rows might
// otherwise be another leader's, and not yet released.
func (s *Store) TablesToChange(names []string) ([]store.Table, error) {
	tables, err := store.Query(s.writer.query).Tables("FROM tables WHERE name = ANY ($1)", names)
	if err == nil && !s.Held() {
		err = s.Keep("")
	}
	return tables, err
}

// Free implements store.Store.
func (s *Store) Free() (uint64, error) { return store.Unmetered, nil }
