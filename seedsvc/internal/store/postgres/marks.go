package postgres

// NoteMark implements store.Lease.
func (s *Store) NoteMark(box string, size int64) error {
	return s.readers.exec("INSERT INTO marks VALUES ($1, $2) ON CONFLICT (box) DO UPDATE SET size = $2", box, size)
}

// Marks implements store.Lease.
func (s *Store) Marks() (map[string]int64, error) {
	var box string
	var size int64
	marks := map[string]int64{}
	return marks, s.Query([]any{&box, &size}, func() { marks[box] = size }, "SELECT box, size FROM marks")
}

// ForgetMark implements store.Lease.
func (s *Store) ForgetMark(box string) error {
	return s.readers.exec("DELETE FROM marks WHERE box = $1", box)
}
