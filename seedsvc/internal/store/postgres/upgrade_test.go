package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// firstRelease makes a store act as the release of format 1 does: its sessions name
// no format, and it upgrades nothing.
func firstRelease(s *Store) *Store {
	delete(s.writer.cfg.RuntimeParams, "cutcard.format")
	s.writer.close()
	s.format, s.LeaseTime = store.Format, time.Hour
	return s
}

// It changes upgrades, and so is not parallel.
func TestUpgrade(t *testing.T) {
	server := closedAtEnd(t, must.Get(pgtest.Start()))
	oldLeader := closedAtEnd(t, firstRelease(must.Get(Create(server.URL()))))
	must.Do(oldLeader.Append(batch(1)))
	oldStandby := closedAtEnd(t, firstRelease(must.Get(Open(server.URL()))))
	wantFormat := func(format int, when string) {
		t.Helper()
		got := must.Get(server.SQL("SELECT format, (SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal) FROM head"))
		if got != fmt.Sprint(format, "|", format-1) {
			t.Fatalf("%s, the format and the count of triggers are %s", when, got)
		}
	}

	s := closedAtEnd(t, must.Get(Open(server.URL())))
	must.Get(s.Entries(0, must.Get(s.Head()).Size))
	if _, err := s.Take(); !errors.Is(err, store.ErrStandby) || s.Append(batch(2)) == nil {
		t.Fatal("it wrote beside a leader: ", err)
	}
	must.Do(oldLeader.Append(batch(2)))
	wantFormat(1, "after reading and standing by")
	must.Do(oldLeader.Resign())

	must.Get(s.Take())
	must.Get(server.SQL("UPDATE head SET holder = ''"))
	must.Get(oldStandby.Take())
	if err := s.Append(batch(3)); !errors.Is(err, store.ErrStandby) {
		t.Fatal("it wrote after it was deposed: ", err)
	}
	wantFormat(1, "after it was deposed")
	must.Do(oldStandby.Resign())

	steps := upgrades[2]
	defer func() { upgrades[2] = steps }()
	for at := range len(steps) + 1 {
		for _, fault := range []string{"SELECT 1/0", "SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(4)"} {
			upgrades[2] = slices.Insert(slices.Clone(steps), at, fault)
			must.Get(s.Take())
			if err := s.Append(batch(3)); err == nil || !strings.Contains(err.Error(), "cannot upgrade") {
				t.Fatalf("%s at %d: %v", fault, at, err)
			}
			wantFormat(1, fmt.Sprint("after ", fault, " at ", at))
		}
	}
	upgrades[2] = steps

	// A reader's lock, such as pg_dump holds, does not hold it up.
	dump := must.Get(oldStandby.readers.connect())
	defer dump.close()
	must.Get(dump.Exec(t.Context(), "SET idle_in_transaction_session_timeout = 0; BEGIN; LOCK head IN ACCESS SHARE MODE"))
	must.Get(s.Take())
	must.Do(s.Append(batch(3)))
	wantFormat(2, "after a batch")
	must.Do(s.Resign())
	for _, old := range []*Store{oldLeader, oldStandby} {
		if _, err := old.Take(); err == nil || !strings.Contains(err.Error(), "format 2; use a newer release") {
			t.Error("an older release took over: ", err)
		}
	}

	must.Get(s.Take())
	must.Do(s.Append(batch(4)))
	must.Get(server.SQL("UPDATE head SET format = format + 1"))
	if _, err := s.Take(); err == nil || !strings.Contains(err.Error(), "use a newer release") {
		t.Error("it took over from a later release: ", err)
	}
}
