package e2e

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func boxOfFormat1(t *testing.T) *box {
	b := &box{Appliance: rig.At(t, rig.Dir(t)), t: t}
	rig.Check(t, os.CopyFS(b.Dir, os.DirFS("testdata/format-1")))
	b.EditConfig("uid = 0", fmt.Sprint("uid = ", os.Getuid()))
	b.EditConfig("/usr/lib/softhsm/libsofthsm2.so", must.Get(softhsm.Module()))
	return b
}

// storedFormat reads a copy of the data folder, so as to mend nothing in it.
func (b *box) storedFormat() (format, records int) {
	replaceFolder(b.t, b.Path("copy"), b.Path("data"))
	db := must.Get(sql.Open("sqlite3", b.Path("copy/cutcard.db")))
	defer db.Close()
	rig.Check(b.t, db.QueryRow("SELECT user_version, size FROM pragma_user_version, head").Scan(&format, &records))
	return format, records
}

func TestOnlyServingUpgradesAStore(t *testing.T) {
	t.Parallel()
	b := boxOfFormat1(t)
	rig.Run(t, "cutcardd", "export", b.Path("data"), b.Path("tiles")).Want(t, 0)
	b.Admin("backup", b.Path("backup")).Want(t, 0)
	b.Admin("doctor")
	last := b.write("last", b.Admin("handover").Want(t, 0))
	b.Admin("serve").Want(t, 1, "handed the log over")
	b.Admin("join", "--checkpoint", last).Want(t, 0)
	if format, _ := b.storedFormat(); format != 1 {
		t.Fatalf("the format is %d before any dealing", format)
	}
	b.serve()
	b.Stop()
	if format, _ := b.storedFormat(); format != 2 {
		t.Fatalf("the format is %d", format)
	}
}

func TestAnUpgradeIsCutShortAtEachWriteAndSync(t *testing.T) {
	t.Parallel()
	for _, takesEffect := range []bool{false, true} {
		b := boxOfFormat1(t)
		_, before := b.storedFormat()
		disk, mark := b.withFaultyDisk(), b.read("mark")
		for nth := int64(1); ; nth++ {
			b.write("mark", mark)
			replaceFolder(t, b.Path("data"), "testdata/format-1/data")
			replaceFolder(t, b.Path("disk/platter"), b.Path("data"))
			disk.fail(nth, syscall.EIO, takesEffect)
			cmd := rig.Command(t, "cutcardd", "serve", "--config", b.Config)
			cmd.Env = append(cmd.Env, b.env...)
			b.Process = rig.Start(t, cmd)
			rig.Eventually(t, func() error {
				if b.Exited() || strings.Contains(b.Output(), " origin=") {
					return nil
				}
				return errors.New("the daemon is still starting")
			})
			failed := disk.hasFailed()
			disk.fail(0, 0, false)
			disk.cutPower()
			format, records := b.storedFormat()
			if (format == 2) != (records > before) || !failed && (format != 2 || nth < 4) {
				t.Fatalf("fault %d left format %d with %d records, of %d before", nth, format, records, before)
			}
			b.serve()
			b.Do(client.Reveal(&client.Hand{Table: "t-shoe", Number: 1}))
			if b.Kill(); !failed {
				t.Logf("an upgrade has %d writes and syncs", nth-1)
				break
			}
		}
	}
}
