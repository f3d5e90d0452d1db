package postgres

import (
	"context"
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

func closedAtEnd[T interface{ Close() error }](t *testing.T, opened T) T {
	t.Cleanup(func() { must.Do(opened.Close()) })
	return opened
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func take(s *Store) func() error {
	return func() error {
		_, err := s.Take()
		return err
	}
}

// batch is the nth of a log.
func batch(n byte) store.Batch {
	b := store.Batch{Head: store.Head{Size: int64(n), Sealed: []byte{n}}, Records: [][]byte{{n}}}
	if n > 1 {
		b.Previous = []byte{n - 1}
	}
	return b
}

func newPair(t *testing.T) (server *pgtest.Server, leader, standby *Store) {
	t.Parallel()
	server = closedAtEnd(t, must.Get(pgtest.Start()))
	leader = closedAtEnd(t, must.Get(Create(server.URL())))
	standby = closedAtEnd(t, must.Get(Open(server.URL())))
	leader.LeaseTime, standby.LeaseTime = time.Hour, 0
	must.Do(leader.Append(batch(1)))
	return server, leader, standby
}

func TestTheLease(t *testing.T) {
	server, leader, standby := newPair(t)
	if _, err := standby.Take(); !errors.Is(err, store.ErrStandby) || standby.Held() || standby.Append(batch(2)) == nil {
		t.Fatal("a live lease was taken: ", err)
	}
	if !must.Get(leader.Take()) {
		t.Error("a term that follows its own is not reported so")
	}

	must.Get(server.SQL("UPDATE head SET expires = now()"))
	if standby.LeaseTime = time.Hour; take(standby)() == nil {
		t.Fatal("a new connection took the lease before the last leader had its turn")
	}
	standby.LeaseTime = 0
	must.Get(standby.Take())
	// Its head is still the log's, and by its own clock so is its lease.
	if err := leader.Append(batch(2)); !errors.Is(err, store.ErrStandby) || leader.Held() {
		t.Fatal("a deposed leader appended: ", err)
	}
	must.Do(standby.Keep("released"))
	must.Do(standby.Resign())
	if again := must.Get(leader.Take()); again || must.Get(leader.Head()).Checkpoint != "released" {
		t.Error("the other's term left no trace")
	}

	leader.term-- // as if it was sent in the term before, and came late
	must.Do(leader.Resign())
	if _, err := standby.Take(); !errors.Is(err, store.ErrStandby) {
		t.Error("a late resignation ended the next term: ", err)
	}
	must.Get(leader.Take())

	must.Get(standby.Head())
	must.Do(standby.Object("behind"))
	for _, err := range []error{leader.Append(batch(2)), take(leader)(), take(standby)()} {
		if err == nil || !strings.Contains(err.Error(), `barred this database: "behind"`) {
			t.Error(err)
		}
	}
}

// The worst moment to freeze: the statement has run, and the message that would commit it is not sent.
func TestALeaderThatFreezesHoldingTheLockIsEvicted(t *testing.T) {
	server, leader, standby := newPair(t)
	must.Get(server.SQL("UPDATE head SET expires = now()"))
	frozen := leader.writer.pop()
	defer frozen.close()
	pipeline := frozen.PgConn().StartPipeline(context.Background())
	pipeline.SendQueryParams("UPDATE head SET size = 99 WHERE one", nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	must.Do(pipeline.Flush())
	must.Get(pipeline.GetResults())

	eventually(t, take(standby))
	if err := errors.Join(pipeline.Sync(), pipeline.Close()); err == nil || must.Get(standby.Head()).Size != 1 {
		t.Error("it committed on waking: ", err)
	}
}

func TestACommitThatTheReplicaLacksIsNotAcknowledged(t *testing.T) {
	server, leader, _ := newPair(t)
	must.Get(server.SQL("ALTER ROLE cutcard SET synchronous_commit = off", "ALTER ROLE cutcard SET client_min_messages = error"))
	server.Crash()
	must.Do(server.Run("synchronous_standby_names=absent"))
	taken := make(chan error)
	go func() {
		_ = take(leader)() // which finds that its connection is gone
		taken <- take(leader)()
	}()
	eventually(t, func() error {
		if must.Get(server.SQL("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")) == "" {
			return errors.New("no commit waits for the replica")
		}
		return nil
	})
	if err := <-taken; err == nil || !strings.Contains(err.Error(), "may not be durable") || leader.Held() {
		t.Error(err)
	}
}

func TestAnOldPrimaryThatComesBackAnswersNoRead(t *testing.T) {
	old, _, _ := newPair(t)
	promoted := closedAtEnd(t, must.Get(old.Replica()))
	must.Do(promoted.Run())
	old.Crash()
	if _, err := Open(old.URL(promoted)); err == nil {
		t.Fatal("it reads from a replica")
	}
	must.Get(promoted.SQL("SELECT pg_promote()", "UPDATE head SET holder = ''"))
	leader := closedAtEnd(t, must.Get(Open(old.URL(promoted))))
	must.Get(leader.Take())
	must.Do(leader.Append(batch(2)))

	must.Do(old.Run())
	leader.readers.close()
	if size := must.Get(leader.Head()).Size; size != 2 {
		t.Errorf("a new connection read a log of %d", size)
	}

	promoted.Crash()
	eventually(t, func() error { _, err := leader.Head(); return err })
	if leader.Held() || leader.Keep("") == nil {
		t.Error("its lease outlasted the server that gave it")
	}
}

// Only the writer has a session, so no reader's would fail and end the link.
func TestTheHeadIsReadAgainAfterARestartThatNoSessionSaw(t *testing.T) {
	server, leader, _ := newPair(t)
	server.Crash()
	must.Do(server.Run())
	_, _ = leader.Head() // which may still look for the server's last run
	if head, err := leader.Head(); err != nil || head.Size != 1 || leader.Held() {
		t.Error(head.Size, err, leader.Held())
	}
}

func TestAnObjectionGoesOnlyToTheServerThatWasBehind(t *testing.T) {
	behind, _, _ := newPair(t)
	good := closedAtEnd(t, must.Get(behind.Replica()))
	must.Do(good.Run())
	must.Get(good.SQL("SELECT pg_promote()"))
	s := closedAtEnd(t, must.Get(Open(behind.URL(good))))
	must.Get(s.Head())
	behind.Crash()
	eventually(t, func() error { _, err := s.OldestOpen(); return err }) // as a scrape of the metrics does
	if err := s.Object("behind"); err == nil || must.Get(good.SQL("SELECT objection FROM head")) != "" {
		t.Error("the good server was barred: ", err)
	}
}

func TestAStoreIsNeitherMadeNorReplacedByAccident(t *testing.T) {
	server, _, _ := newPair(t)
	_, empty, _ := server.NewSchema()
	must.Do(must.Get(Create(empty)).Discard())
	must.Get(server.SQL(fmt.Sprint("UPDATE head SET format = ", store.Format+1)))
	_, errEmpty := Open(empty)
	_, errFull := Create(server.URL())
	_, errFormat := Open(server.URL())
	for phrase, err := range map[string]error{"there is no store": errEmpty, "never overwritten": errFull, "newer release": errFormat} {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
}

func TestURLs(t *testing.T) {
	if ports := must.Get(Ports("postgresql://u@a.invalid,b.invalid:5433,%2Frun:6000/db?sslmode=require")); !slices.Equal(ports, []uint16{5432, 5433}) {
		t.Errorf("the ports are %v", ports)
	}
	for url, phrase := range map[string]string{
		"postgres://u:sesame@a.invalid/db":                 "a password never goes in",
		"postgres://u:1/sesame@a.invalid/db":               "a password never goes in",
		"postgres://u:sesame#?@a.invalid/db":               "a password never goes in",
		"postgres://a.invalid/db?Password=sesame":          "a password never goes in",
		"postgres://a.invalid/db?sslpassword=sesame":       "a password never goes in",
		"host=a.invalid password = sesame":                 "a password never goes in",
		"postgres://a.invalid/db?p%61ssword=sesame":        "not in those allowed",
		"postgres://u:sesame/db":                           "invalid port",
		"postgres://a.invalid/db?synchronous_commit=local": "not in those allowed",
		"sesame": "must be like",
	} {
		if _, err := Ports(url); err == nil || !strings.Contains(err.Error(), phrase) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}
