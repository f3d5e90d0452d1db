package postgres

import (
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestAnIdleConnectionThatPostgresClosesCostsNothing(t *testing.T) {
	server, leader, _ := newPair(t)
	for n := byte(2); n < 5; n++ {
		must.Get(leader.Head())
		must.Get(server.SQL("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'cutcardd'"))
		if records, err := leader.Entries(0, int64(n-1)); err != nil || len(records) != int(n-1) || !leader.Held() {
			t.Fatal("a read: ", len(records), err, leader.Held())
		}
		if err := leader.Append(batch(n)); err != nil || !leader.Held() {
			t.Fatal("a write: ", err, leader.Held())
		}
	}

	// A stopped backend is as silent as a connection that a firewall has dropped.
	silent := leader.readers.idle[0]
	silent.idleSince = silent.idleSince.Add(-pingAfter)
	backend := int(silent.PgConn().PID())
	must.Do(syscall.Kill(backend, syscall.SIGSTOP))
	defer func() { must.Do(syscall.Kill(backend, syscall.SIGCONT)) }()
	if head, err := leader.Head(); err != nil || head.Size != 4 || !leader.Held() {
		t.Error(head.Size, err, leader.Held())
	}
}
