package sqlite

import "github.com/cutcard/cutcard/seedsvc/internal/store"

// Pages implements store.Copyable.
func (s *Store) Pages(after store.Page, limit int) ([]store.Page, error) {
	return query(s.readers, func(p *store.Page) []any { return []any{&p.Table, &p.N, &p.Sealed} },
		"SELECT name, n, sealed FROM pages WHERE (name, n) > (?, ?) ORDER BY name, n LIMIT ?", after.Table, after.N, limit)
}
