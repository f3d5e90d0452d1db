package e2e

import (
	"database/sql"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// These faults are of what reads the box: its publisher, a backup, a client, and the access log's collector.
func init() {
	soakFaults["publisher killed"] = func(s *soak) {
		s.publisher.Signal(syscall.SIGKILL)
		s.publish()
	}
	soakFaults["publisher's index cut short"] = func(s *soak) {
		s.publisher.Signal(syscall.SIGKILL)
		rig.Check(s.t, os.Truncate(s.Path("state/private/index.db"), 2*int64(os.Getpagesize())))
		s.publish()
	}
	soakFaults["public folder deleted"] = func(s *soak) {
		s.awaitFile("state/public/checkpoint")
		rig.Check(s.t, os.Rename(s.Path("state/public"), s.Path("gone")))
		s.awaitFile("state/public/checkpoint")
		rig.Check(s.t, os.RemoveAll(s.Path("gone")))
	}
	soakFaults["backup stalls"] = (*soak).stallBackup
	soakFaults["tiles left unread"] = (*soak).leaveTilesUnread
	soakFaults["access log is full"] = (*soak).fillAccessLog
	soakFaults["access log rotated"] = func(s *soak) {
		rig.Check(s.t, os.Rename(s.Path("access.log"), s.Path("access.log.1")))
		s.awaitFile("access.log")
	}
}

func (s *soak) publish() { s.site = s.publishWith(rig.Program(s.t, "cutcard-publish")) }

func (s *soak) awaitFile(name string) {
	rig.Eventually(s.t, func() error { _, err := os.Stat(s.Path(name)); return err })
}

// auditPublished requires that the publisher, which stops at a fork, has followed the log to its end.
func (s *soak) auditPublished() {
	want := s.Audit(s.Socket)
	rig.Eventually(s.t, func() error {
		_, text := fetchText(s.t, s.site+"/checkpoint")
		checkpoint, err := proof.ParseCheckpoint(text)
		if err == nil && checkpoint.Size < want.Size {
			return fmt.Errorf("%d of %d records are published", checkpoint.Size, want.Size)
		}
		return err
	})
	if got := s.Audit(s.site).Total; got != want.Total {
		s.t.Errorf("the public log has %+v, and the box %+v", got, want.Total)
	}
}

// stallBackup holds a read transaction open, so that the write-ahead log cannot be folded in.
func (s *soak) stallBackup() {
	db := must.Get(sql.Open("sqlite3", "file:"+s.Path("data/cutcard.db")+"?mode=ro"))
	defer db.Close()
	reader := must.Get(db.Begin())
	rig.Check(s.t, reader.QueryRow("SELECT size FROM head").Scan(new(int)))
	s.load.await(300)
	rig.Check(s.t, reader.Rollback())
}

func (s *soak) leaveTilesUnread() {
	s.load.await(proof.TileWidth) // so that there is a whole tile
	for range 4 {
		conn := must.Get(net.Dial("unix", s.Socket))
		defer conn.Close()
		fmt.Fprint(conn, strings.Repeat("GET /log/tile/entries/000 HTTP/1.1\r\nHost: cutcard\r\n\r\n", 20))
	}
	s.load.await(50)
}

// fillAccessLog cuts a line short with a limit on the size of files, which a sparse access log alone comes near.
func (s *soak) fillAccessLog() {
	const size = 16 << 30
	limit := func(bytes uint64) {
		rig.Check(s.t, unix.Prlimit(s.Cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(size + 20)
	rig.Check(s.t, os.Truncate(s.Path("access.log"), size))
	awaitPage(s.t, s.Appliance, "/readyz", 503, "cannot write the access log")
	limit(unix.RLIM_INFINITY)
	s.load.await(50)
	rig.Check(s.t, os.Remove(s.Path("access.log")))
	s.awaitFile("access.log")
}
