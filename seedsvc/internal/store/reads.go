package store

// A Query runs SQL, whose arguments $1, $2 and so on first appear in that order.
// It scans each row into the given places, and then calls next.
type Query func(into []any, next func(), text string, args ...any) error

// Reads are the methods of a Store that are the same in each dialect of SQL.
type Reads struct {
	Query  Query
	IsOpen string // the condition of the index on tables with an open hand
}

func rows[Row any](query Query, columns func(*Row) []any, text string, args ...any) (all []Row, err error) {
	var row Row
	if err := query(columns(&row), func() { all = append(all, row) }, text, args...); err != nil {
		return nil, err
	}
	return all, nil
}

// Row scans the one row of a query. Without a row it leaves into as it is.
func (q Query) Row(into []any, text string, args ...any) error {
	return q(into, func() {}, text, args...)
}

// Tables returns the tables that the rest of a query, from its FROM on, selects.
func (q Query) Tables(from string, args ...any) ([]Table, error) {
	columns := func(t *Table) []any { return []any{&t.Name, &t.OpenSince, &t.Sealed} }
	return rows(q, columns, "SELECT name, open_since, sealed "+from, args...)
}

// Entries implements Log.
func (r Reads) Entries(first, end int64) ([][]byte, error) {
	runs, err := rows(r.Query, func(r *Run) []any { return []any{&r.First, &r.Bundle} }, `SELECT first, bundle FROM runs
		WHERE first >= (SELECT max(first) FROM runs WHERE first <= $1) AND first < $2 ORDER BY first`, first, end)
	if err != nil {
		return nil, err
	}
	return Cut(runs, first, end)
}

// Tile implements Log.
func (r Reads) Tile(level int, n int64) (hashes []byte, err error) {
	err = r.Query.Row([]any{&hashes}, "SELECT hashes FROM tiles WHERE level = $1 AND n = $2", level, n)
	return hashes, err
}

// Pages implements Store.
func (r Reads) Pages(from Page, limit int) ([]Page, error) {
	const text = "SELECT name, n, sealed FROM pages WHERE (name, n) >= ($1, $2) ORDER BY name, n LIMIT $3"
	columns := func(p *Page) []any { return []any{&p.Table, &p.N, &p.Sealed} }
	return rows(r.Query, columns, text, from.Table, from.N, limit)
}

// Table implements Store.
func (r Reads) Table(name string) ([]Table, error) {
	return r.Query.Tables("FROM tables WHERE name = $1", name)
}

// List implements Store.
func (r Reads) List(after string, openOnly bool, limit int) ([]Table, error) {
	where := "name > $1"
	if openOnly {
		where += " AND " + r.IsOpen
	}
	return r.Query.Tables("FROM tables WHERE "+where+" ORDER BY name LIMIT $2", after, limit)
}

// OldestOpen implements Store.
func (r Reads) OldestOpen() (since int64, err error) {
	err = r.Query.Row([]any{&since}, "SELECT coalesce(min(open_since), 0) FROM tables WHERE "+r.IsOpen)
	return since, err
}
