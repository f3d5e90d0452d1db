package e2e

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestABackupGivesWayBeforeDealingDoes(t *testing.T) {
	t.Parallel()
	b := boxOnSmallDisk(t, 40)
	db := must.Get(sql.Open("sqlite3", b.Path("data/cutcard.db")))
	must.Get(db.Exec("CREATE TABLE ballast AS SELECT zeroblob(16 << 20)"))
	rig.Check(t, db.Close())
	b.EditConfig("reserve_mib = 1", "reserve_mib = 10")
	b.serve()
	b.Admin("backup", b.Path("data/backup")).Want(t, 1, "the backup gave way to dealing", "disk is down to")
	if left := must.Get(os.ReadDir(b.Path("data/backup"))); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	b.Play("t", 1)
	b.Admin("backup", b.Path("backup")).Want(t, 0) // a low disk can still be saved elsewhere
}

// The reader stands for a backup that has stalled, and so cannot give way.
func TestTheReserveCountsTheWriteAheadLogAndItsSpaceComesBack(t *testing.T) {
	t.Parallel()
	const reserve = 4 << 20
	b := boxOnSmallDisk(t, 40)
	b.EditConfig("reserve_mib = 1", "reserve_mib = 4")
	b.serve()
	open := &client.Hand{Table: "t", Number: 1}
	b.Do(client.Commit(open, rig.Holdem))
	db := must.Get(sql.Open("sqlite3", "file:"+b.Path("data/cutcard.db")+"?mode=ro"))
	defer db.Close()
	reader := must.Get(db.Begin())
	rig.Check(t, reader.QueryRow("SELECT size FROM head").Scan(new(int)))

	for n := 0; ; n++ {
		if status, reply := b.HTTP("POST", fmt.Sprintf("/v1/tables/t%d/hands/1/commit", n), ""); status != 200 {
			if !strings.Contains(reply, "below its reserve") {
				t.Fatal(reply)
			}
			break
		}
	}
	var disk unix.Statfs_t
	rig.Check(t, unix.Statfs(b.Path("data"), &disk))
	wal := must.Get(os.Stat(b.Path("data/cutcard.db-wal"))).Size()
	if free := int64(disk.Bavail) * disk.Bsize; free < wal+reserve/2 {
		t.Errorf("%d bytes are free, too few to fold in a write-ahead log of %d", free, wal)
	}
	b.Do(client.Deal(open, "", ""), client.Reveal(open))

	rig.Check(t, reader.Rollback())
	awaitPage(t, b.Appliance, "/readyz", 200)
	if left := must.Get(os.Stat(b.Path("data/cutcard.db-wal"))).Size(); left > wal/2 {
		t.Errorf("the write-ahead log still has %d bytes", left)
	}
	b.Play("t", 2)
}
