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
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func closedAtEnd[T interface{ Close() error }](t *testing.T, opened T) T {
	t.Cleanup(func() { must(0, opened.Close()) })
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
	server = closedAtEnd(t, must(pgtest.Start()))
	leader = closedAtEnd(t, must(Create(server.URL())))
	standby = closedAtEnd(t, must(Open(server.URL())))
	leader.LeaseTime, standby.LeaseTime = time.Hour, 0
	must(0, leader.Append(batch(1)))
	return server, leader, standby
}

func TestTheLease(t *testing.T) {
	server, leader, standby := newPair(t)
	if _, err := standby.Take(); !errors.Is(err, store.ErrStandby) || standby.Held() || standby.Append(batch(2)) == nil {
		t.Fatal("a live lease was taken: ", err)
	}
	if !must(leader.Take()) {
		t.Error("a term that follows its own is not reported so")
	}

	must(server.SQL("UPDATE head SET expires = now()"))
	if standby.LeaseTime = time.Hour; take(standby)() == nil {
		t.Fatal("a new connection took the lease before the last leader had its turn")
	}
	standby.LeaseTime = 0
	must(standby.Take())
	// Its head is still the log's, and by its own clock so is its lease.
	if err := leader.Append(batch(2)); !errors.Is(err, store.ErrStandby) || leader.Held() {
		t.Fatal("a deposed leader appended: ", err)
	}
	must(0, standby.Keep("released"))
	must(0, standby.Resign())
	if again := must(leader.Take()); again || must(leader.Head()).Checkpoint != "released" {
		t.Error("the other's term left no trace")
	}

	leader.term-- // as if it was sent in the term before, and came late
	must(0, leader.Resign())
	if _, err := standby.Take(); !errors.Is(err, store.ErrStandby) {
		t.Error("a late resignation ended the next term: ", err)
	}
	must(leader.Take())

	must(standby.Head())
	must(0, standby.Object("behind"))
	for _, err := range []error{leader.Append(batch(2)), take(leader)(), take(standby)()} {
		if err == nil || !strings.Contains(err.Error(), `barred this database: "behind"`) {
			t.Error(err)
		}
	}
}

// The worst moment to freeze: the statement has run, and the message that would commit it is not sent.
func TestALeaderThatFreezesHoldingTheLockIsEvicted(t *testing.T) {
	server, leader, standby := newPair(t)
	must(server.SQL("UPDATE head SET expires = now()"))
	frozen := leader.writer.pop()
	defer frozen.close()
	pipeline := frozen.PgConn().StartPipeline(context.Background())
	pipeline.SendQueryParams("UPDATE head SET size = 99 WHERE one", nil, nil, nil, nil)
	pipeline.SendFlushRequest()
	must(0, pipeline.Flush())
	must(pipeline.GetResults())

	eventually(t, take(standby))
	if err := errors.Join(pipeline.Sync(), pipeline.Close()); err == nil || must(standby.Head()).Size != 1 {
		t.Error("it committed on waking: ", err)
	}
}

func TestACommitThatTheReplicaLacksIsNotAcknowledged(t *testing.T) {
	server, leader, _ := newPair(t)
	must(server.SQL("ALTER ROLE cutcard SET synchronous_commit = off", "ALTER ROLE cutcard SET client_min_messages = error"))
	server.Crash()
	must(0, server.Run("synchronous_standby_names=absent"))
	taken := make(chan error)
	go func() {
		_ = take(leader)() // which finds that its connection is gone
		taken <- take(leader)()
	}()
	eventually(t, func() error {
		if must(server.SQL("SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")) == "" {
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
	promoted := closedAtEnd(t, must(old.Replica()))
	must(0, promoted.Run())
	old.Crash()
	if _, err := Open(old.URL(promoted)); err == nil {
		t.Fatal("it reads from a replica")
	}
	must(promoted.SQL("SELECT pg_promote()", "UPDATE head SET holder = ''"))
	leader := closedAtEnd(t, must(Open(old.URL(promoted))))
	must(leader.Take())
	must(0, leader.Append(batch(2)))

	must(0, old.Run())
	leader.readers.close()
	if size := must(leader.Head()).Size; size != 2 {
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
	must(0, server.Run())
	_, _ = leader.Head() // which may still look for the server's last run
	if head, err := leader.Head(); err != nil || head.Size != 1 || leader.Held() {
		t.Error(head.Size, err, leader.Held())
	}
}

func TestAnObjectionGoesOnlyToTheServerThatWasBehind(t *testing.T) {
	behind, _, _ := newPair(t)
	good := closedAtEnd(t, must(behind.Replica()))
	must(0, good.Run())
	must(good.SQL("SELECT pg_promote()"))
	s := closedAtEnd(t, must(Open(behind.URL(good))))
	must(s.Head())
	behind.Crash()
	eventually(t, func() error { _, err := s.OldestOpen(); return err }) // as a scrape of the metrics does
	if err := s.Object("behind"); err == nil || must(good.SQL("SELECT objection FROM head")) != "" {
		t.Error("the good server was barred: ", err)
	}
}

func TestAStoreIsNeitherMadeNorReplacedByAccident(t *testing.T) {
	server, _, _ := newPair(t)
	_, empty, _ := server.NewSchema()
	must(0, must(Create(empty)).Discard())
	must(server.SQL(fmt.Sprint("UPDATE head SET format = ", store.Format+1)))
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
	if ports := must(Ports("postgresql://u@a.invalid,b.invalid:5433,%2Frun:6000/db?sslmode=require")); !slices.Equal(ports, []uint16{5432, 5433}) {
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
