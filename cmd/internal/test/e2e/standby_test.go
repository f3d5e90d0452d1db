package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/seedsvc/testdata/pgtest"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func closedAtEnd(t *testing.T, server *pgtest.Server) *pgtest.Server {
	t.Cleanup(func() { rig.Check(t, server.Close()) })
	return server
}

func (b *box) usePostgres(url string) {
	b.EditConfig(`data_dir = "data"`, fmt.Sprintf("postgres = %q", url))
}

// launch starts the daemon, which may deal or stand by.
func (b *box) launch() {
	b.Process = rig.Start(b.t, rig.Command(b.t, "cutcardd", "serve", "--config", b.Config))
	b.Await(b.t, " origin=")
}

// twin is another box with the same config and HSM keys, and no mark.
func (b *box) twin() *box {
	twin := &box{Appliance: rig.At(b.t, rig.Dir(b.t)), t: b.t}
	for _, name := range []string{"cutcard.toml", "pin", "trust"} {
		twin.write(name, b.read(name))
	}
	replaceFolder(b.t, twin.Path("softhsm"), b.Path("softhsm"))
	return twin
}

func newPair(t *testing.T, url string) (leader, standby *box) {
	leader = emptyBox(t)
	leader.usePostgres(url)
	leader.write("trust", leader.Admin("init").Want(t, 0))
	leader.serve()
	standby = leader.twin()
	standby.Admin("serve").Want(t, 1, "cutcardd join")
	standby.Admin("join", "--checkpoint", standby.write("joined", leader.Admin("checkpoint").Want(t, 0))).Want(t, 0)
	standby.launch()
	return leader, standby
}

// roles waits until one box deals and the other stands by.
func roles(a, b *box) (leader, standby *box) {
	rig.Eventually(a.t, func() error {
		for _, pair := range [][2]*box{{a, b}, {b, a}} {
			leader, standby = pair[0], pair[1]
			if adminJSON[adminStatus](a.t, leader.Appliance, "status").Ready && adminJSON[adminStatus](a.t, standby.Appliance, "status").Standby {
				return nil
			}
		}
		return errors.New("there is not one leader and one standby")
	})
	return leader, standby
}

// Run it with -v for how long dealing stops each time.
func TestFailoverUnderLoad(t *testing.T) {
	t.Parallel()
	primary := closedAtEnd(t, must.Get(pgtest.Start()))
	replica := closedAtEnd(t, must.Get(primary.Replica()))
	rig.Check(t, replica.Run())
	must.Get(primary.SQL("ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()"))
	leader, standby := newPair(t, primary.URL(replica))
	diagnoseDatabase(standby, "ok", "with synchronous replication")
	host := gameHost(leader, standby)
	l := startLoad(host)

	for i, fault := range []struct {
		name         string
		strike, mend func()
	}{
		{"kill the leader", func() { leader.Kill() }, func() { leader.launch() }},
		{"freeze the leader", func() { rig.Check(t, leader.Cmd.Process.Signal(syscall.SIGSTOP)) }, func() {
			rig.Check(t, leader.Cmd.Process.Signal(syscall.SIGCONT))
			for _, request := range [][2]string{{"GET", "/log/checkpoint"}, {"GET", "/v1/tables/none"}, {"POST", "/v1/tables/t-late/hands/1/commit"}} {
				if status, reply := leader.HTTP(request[0], request[1], ""); status != 503 {
					t.Errorf("once thawed, %s gave %d %s", request, status, reply)
				}
			}
		}},
		{"stop the leader", func() { leader.Stop() }, func() { leader.launch() }},
		{"restart the database", func() { primary.Crash(); rig.Check(t, primary.Run()) }, func() {}},
		{"promote the replica", func() { rig.Check(t, primary.Freeze()); must.Get(replica.SQL("SELECT pg_promote()")) }, primary.Crash},
	} {
		l.await(50)
		table := fmt.Sprint("t-open", i)
		dealt, next := &client.Hand{Table: table, Number: 1}, &client.Hand{Table: table, Number: 2}
		host.Do(client.Commit(dealt, rig.Holdem), client.Deal(dealt, "lucky 7", ""), client.Commit(next, rig.Holdem))

		began := time.Now()
		fault.strike()
		l.await(loadTables + 1) // more than were under way
		t.Logf("%s: dealing resumed after %v", fault.name, time.Since(began).Round(100*time.Millisecond))
		fault.mend()

		host.Do(client.Reveal(dealt), client.Deal(next, "", ""), client.Reveal(next)) // which checks the deck that was dealt
		leader, standby = roles(leader, standby)
	}
	l.await(50)
	host.Socket = leader.Socket // the audit does not repeat a request
	l.finish()

	awaitPage(t, standby.Appliance, "/readyz", 503, "standing by")
	awaitPage(t, standby.Appliance, "/metrics", 200, "cutcard_standby 1")
	standby.Admin("checkpoint").Want(t, 1, "standing by")

	// A pause is not a failure: the proxy must still let open hands finish.
	open := &client.Hand{Table: "t-paused", Number: 1}
	host.Do(client.Commit(open, rig.Holdem))
	leader.Admin("pause").Want(t, 0)
	leader.Stop()
	host.Do(client.Deal(open, "", ""), client.Reveal(open))
	awaitPage(t, standby.Appliance, "/readyz", 503, "paused")
}

func diagnoseDatabase(b *box, level, phrase string) {
	b.t.Helper()
	rig.Eventually(b.t, func() error {
		report := b.Admin("doctor").Stdout
		for line := range strings.Lines(report) {
			if strings.HasPrefix(line, level) && strings.Contains(line, " database ") && strings.Contains(line, phrase) {
				return nil
			}
		}
		return errors.New(report)
	})
}

func TestAReplicaThatLostCommitsIsRefused(t *testing.T) {
	t.Parallel()
	primary := closedAtEnd(t, must.Get(pgtest.Start()))
	replica := closedAtEnd(t, must.Get(primary.Replica()))
	rig.Check(t, replica.Run())
	leader, standby := newPair(t, primary.URL(replica))
	diagnoseDatabase(leader, "FAIL", "replication is not synchronous")
	rig.Eventually(t, func() error {
		if size, err := replica.SQL("SELECT size FROM head"); size != "2" {
			return errors.Join(err, errors.New("the replica has not caught up"))
		}
		return nil
	})
	replica.Crash()
	standby.Stop() // so that its mark lags too
	leader.Play("t", 1)

	primary.Crash()
	rig.Check(t, replica.Run())
	must.Get(replica.SQL("SELECT pg_promote()"))
	awaitPage(t, leader.Appliance, "/readyz", 503, "rollback: the store has 2 records, but its mark has 5")
	if status, reply := leader.HTTP("POST", "/v1/tables/t/hands/1/commit", ""); status != 503 {
		t.Error(status, reply)
	}
	leader.Signal(syscall.SIGTERM)
	leader.Admin("serve").Want(t, 1, "rollback")
	standby.Admin("serve").Want(t, 1, "has barred this database")

	replica.Crash()
	rig.Check(t, primary.Run())
	standby.launch()
	awaitPage(t, standby.Appliance, "/readyz", 200)
	if played := standby.Audit(standby.Socket).Total.Played; played != 1 {
		t.Errorf("back on the primary, %d hands were played", played)
	}
	events := loggedRecords[*proof.Event](t, standby.Appliance)
	if last := events[len(events)-1]; last.Name != "takeover" || last.Fields[1].Key != "binary-sha256" {
		t.Errorf("the log ends with %+v", last)
	}
}

func TestMigratingToPostgres(t *testing.T) {
	t.Parallel()
	server := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	b := newBox(t)
	b.serve()
	var steps []client.Step
	for n := range uint64(100) { // a full tile, and some pages
		steps = append(steps, stepsOf(&client.Hand{Table: "t", Number: n + 1})...)
	}
	open := &client.Hand{Table: "t", Number: 101}
	b.Do(append(steps, client.Commit(open, rig.Holdem), client.Deal(open, "lucky 7", ""))...)
	onSQLite := b.read("cutcard.toml")
	migrate := func() rig.Result { return b.Admin("migrate", b.Path("data")) }
	migrate().Want(t, 1, "replace store.data_dir with store.postgres")
	b.usePostgres(server.URL())
	migrate().Want(t, 1, "in use")
	b.Stop()
	b.Admin("serve").Want(t, 1, "there is no store in the database")
	migrate().Want(t, 0, "the log of 305 records")
	migrate().Want(t, 1, "never overwritten")
	diagnoseDatabase(b, "FAIL", "fsync is off")

	b.serve()
	b.Do(append(steps, client.Reveal(open))...)
	b.verify(open).Want(t, 0)
	b.Admin("status").Want(t, 0, "PostgreSQL, 0 steps queued")
	b.Admin("backup", b.Path("backup")).Want(t, 1, "pg_dump")
	b.Stop()
	rig.Run(t, "cutcardd", "export", server.URL(), b.Path("tiles")).Want(t, 0, "Exported 308 records")
	b.Audit(b.Path("tiles"))
	b.write("cutcard.toml", onSQLite)
	b.Admin("serve").Want(t, 1, "rollback")
}

func TestDevReachesPostgresOverTCPAndShowsNoPassword(t *testing.T) {
	t.Parallel()
	const password = "correct-horse"
	server := closedAtEnd(t, must.Get(pgtest.Start()))
	must.Get(server.SQL("ALTER ROLE cutcard PASSWORD '" + password + "'"))
	server.Crash()
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	server.Port = free.Addr().(*net.TCPAddr).Port
	rig.Check(t, errors.Join(free.Close(), server.Run("listen_addresses=127.0.0.1")))

	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	url := fmt.Sprintf("postgres://cutcard@127.0.0.1:%d/cutcard?passfile=%s", server.Port, b.Path("pgpass"))
	dev := func(url string) rig.Result { return rig.Run(t, "cutcardd", "dev", "--dir", b.Dir, "--postgres", url) }
	inURL := dev(strings.Replace(url, "@", ":"+password+"@", 1))
	inURL.Want(t, 1, "a password never goes in")
	dev(url).Want(t, 1, "the passfile must be readable")
	b.write("pgpass", "*:*:*:cutcard:"+password+"\r\n")
	b.Start("--postgres", url)
	b.Play("t", 1)

	server.Crash() // so that it must connect again, from inside Landlock
	b.Await(t, "cannot reach the database")
	status := b.Admin("status").Want(t, 0, "NOT READY")
	rig.Check(t, server.Run("listen_addresses=127.0.0.1"))
	b.Play("t", 2)
	if _, err := os.Stat(b.Path("data")); err == nil || strings.Contains(inURL.Stderr+status+b.Output()+b.read("cutcard.toml"), password) {
		t.Error("there is a data folder, or the password shows")
	}
	b.Stop()
	dev(server.URL()).Want(t, 1, "keeps its log elsewhere")
}

func TestJoiningAgainNeverMovesTheMarkBack(t *testing.T) {
	t.Parallel()
	server := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	b := emptyBox(t)
	b.usePostgres(server.URL())
	b.write("trust", b.Admin("init").Want(t, 0))
	b.serve()
	old := b.write("old", b.Admin("checkpoint").Want(t, 0))
	must.Get(server.SQL("CREATE TABLE old_head AS TABLE head"))
	b.Play("t", 1)
	b.Stop()
	b.Admin("join", "--checkpoint", old).Want(t, 0)

	must.Get(server.SQL("DELETE FROM head; INSERT INTO head TABLE old_head; UPDATE head SET holder = ''; DELETE FROM tables; DELETE FROM runs WHERE first >= 2"))
	b.Admin("join", "--checkpoint", old).Want(t, 1, "this box's mark has 6")
	b.Admin("serve").Want(t, 1, "rollback")
}

func TestTLSToPostgresWithAClientCertificate(t *testing.T) {
	t.Parallel()
	server := closedAtEnd(t, must.Get(pgtest.Start("fsync=off")))
	server.Crash()
	in := func(name string) string { return filepath.Join(server.Dir, name) }
	owner := must.Get(os.Stat(server.Dir)).Sys().(*syscall.Stat_t)
	for _, name := range []string{"db", "other", "cutcard"} {
		must.Get(exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN="+name,
			"-addext", "subjectAltName=IP:127.0.0.1", "-keyout", in(name+".key"), "-out", in(name+".crt")).Output())
		rig.Check(t, errors.Join(os.Chown(in(name+".key"), int(owner.Uid), -1), os.Chown(in(name+".crt"), int(owner.Uid), -1)))
	}
	rig.Check(t, os.WriteFile(in("data/pg_hba.conf"), []byte("local all postgres trust\nhostssl all all 127.0.0.1/32 cert\n"), 0o600))
	free := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	server.Port = free.Addr().(*net.TCPAddr).Port
	settings := []string{"listen_addresses=127.0.0.1", "ssl=on", "ssl_cert_file=" + in("db.crt"), "ssl_key_file=" + in("db.key"), "ssl_ca_file=" + in("cutcard.crt")}
	rig.Check(t, errors.Join(free.Close(), server.Run(settings...)))

	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	url := fmt.Sprintf("postgres://cutcard@127.0.0.1:%d/cutcard?sslmode=verify-full&sslcert=%s&sslkey=%s&sslrootcert=", server.Port, in("cutcard.crt"), in("cutcard.key"))
	rig.Run(t, "cutcardd", "dev", "--dir", b.Dir, "--postgres", url+in("other.crt")).Want(t, 1, "unknown authority")
	b.Start("--postgres", url+in("db.crt"))
	b.Play("t", 1)
	server.Crash() // so that it must read the key again, from inside Landlock
	rig.Check(t, server.Run(settings...))
	b.Play("t", 2)
}
