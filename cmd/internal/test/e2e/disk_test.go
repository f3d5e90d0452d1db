package e2e

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A disk steers testdata/faultydisk.c.
type disk struct {
	box     *box
	control *os.File
}

func (b *box) withFaultyDisk() disk {
	replaceFolder(b.t, b.Path("disk/platter"), b.Path("data"))
	rig.Finish(b.t, exec.Command("cc", "-shared", "-fPIC", "-o", b.Path("disk/faultydisk.so"), "testdata/faultydisk.c")).Want(b.t, 0)
	b.env = append(b.env, "FAULTY_DISK="+b.Path("disk"), "LD_PRELOAD="+b.Path("disk/faultydisk.so"))
	d := disk{b, must.Get(os.Create(b.Path("disk/control")))}
	b.t.Cleanup(func() { d.control.Close() })
	d.fail(0, 0, false)
	return d
}

const everyCall = -1

// fail sets the nth write or sync from now to fail.
func (d disk) fail(nth int64, errno syscall.Errno, takesEffect bool) {
	values := [3]int64{nth, int64(errno)}
	if takesEffect {
		values[2] = 1
	}
	must.Get(d.control.WriteAt(must.Get(binary.Append(nil, binary.NativeEndian, values)), 0))
}

func (d disk) hasFailed() bool {
	var countdown [8]byte
	must.Get(d.control.ReadAt(countdown[:], 0))
	return countdown == [8]byte{}
}

// cutPower is kill -9, and the loss of all that was not synced.
func (d disk) cutPower() {
	d.box.Kill()
	replaceFolder(d.box.t, d.box.Path("data"), d.box.Path("disk/platter"))
}

func TestAnErrorAtEachWriteAndSync(t *testing.T) {
	t.Parallel()
	for _, takesEffect := range []bool{false, true} {
		t.Run(fmt.Sprint("stored despite the error ", takesEffect), func(t *testing.T) {
			t.Parallel()
			b := newBox(t)
			disk := b.withFaultyDisk()
			b.serve()
			for nth := int64(1); ; nth++ {
				hand := &client.Hand{Table: "t", Number: uint64(nth)}
				b.Do(client.Commit(hand, rig.Holdem))
				disk.fail(nth, syscall.EIO, takesEffect)
				status, reply := b.HTTP("POST", fmt.Sprintf("/v1/tables/t/hands/%d/deal", nth), `{"seats":[{},{}]}`)
				if !disk.hasFailed() {
					if t.Logf("a deal has %d writes and syncs", nth-1); status != 200 || nth < 4 {
						t.Fatalf("without a fault: %d %s", status, reply)
					}
					return
				}
				if status != 503 || !strings.Contains(reply, "store trouble") {
					t.Fatalf("fault %d: %d %s", nth, status, reply)
				}
				b.Do(client.Deal(hand, "", ""))
				disk.cutPower()
				b.serve()
				b.Do(client.Reveal(hand)) // which checks that the deck is still the one dealt
				b.Audit(b.Socket)
			}
		})
	}
}

// boxOnSmallDisk has its store on a file system of its own.
func boxOnSmallDisk(t *testing.T, mib int) *box {
	b := emptyBox(t)
	rig.Check(t, os.Mkdir(b.Path("data"), 0o700))
	options := fmt.Sprintf("size=%dm,mode=700,uid=%d", mib, os.Getuid())
	if mounted := rig.Finish(t, asRoot("mount", "-t", "tmpfs", "-o", options, "tmpfs", b.Path("data"))); mounted.Code != 0 && os.Getenv("CI") == "" {
		t.Skip("cannot mount a small file system here: ", mounted.Stderr)
	} else {
		mounted.Want(t, 0)
	}
	t.Cleanup(func() { rig.Finish(t, asRoot("umount", b.Path("data"))).Want(t, 0) })
	b.write("trust", b.Admin("init").Want(t, 0))
	return b
}

func TestAFullDisk(t *testing.T) {
	t.Parallel()
	b := boxOnSmallDisk(t, 8)
	b.serve()
	first, second := &client.Hand{Table: "t", Number: 1}, &client.Hand{Table: "t", Number: 2}
	b.Do(client.Commit(first, rig.Holdem), client.Commit(second, rig.Holdem))
	wantRefusal := func(step, body, phrase string) {
		t.Helper()
		if status, reply := b.HTTP("POST", "/v1/tables/"+step, body); status != 503 || !strings.Contains(reply, phrase) {
			t.Fatalf("%s: %d %s", step, status, reply)
		}
	}

	b.write("data/filler", strings.Repeat("x", 7<<20))
	wantRefusal("t2/hands/1/commit", "", "below its reserve")
	b.Do(client.Deal(first, "", ""), client.Reveal(first))

	if os.WriteFile(b.Path("data/rest"), make([]byte, 1<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	wantRefusal("t/hands/2/deal", `{"seats":[{},{}]}`, "disk is full")
	rig.Check(t, os.Remove(b.Path("data/filler")))
	b.Do(client.Deal(second, "", ""), client.Reveal(second))
	b.Play("t2", 1)
	b.Audit(b.Socket)
}

func TestTheSyncsComeBeforeTheReply(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.serve()
	// The daemon is non-dumpable, so only root can see what it does.
	tracer := rig.Start(t, asRoot("strace", "-f", "-y", "-z", "-s", "48", "-e", "trace=read,write,pwrite64,fsync,fdatasync",
		"-o", b.Path("trace"), "-p", fmt.Sprint(b.Cmd.Process.Pid)))
	tracer.Await(t, "attached")
	for _, step := range [][2]string{{"commit", ""}, {"deal", `{"seats":[{},{}]}`}, {"reveal", ""}} {
		b.HTTP("POST", "/v1/tables/t/hands/1/"+step[0], step[1])
	}
	b.Stop()
	tracer.Signal(0)

	var calls string
	for line := range strings.Lines(b.read("trace")) {
		for _, kind := range [][2]string{
			{"request", `read\(.*"POST /v1`}, {"write-store", `pwrite64\(.*db-wal>`}, {"sync-store", `sync\(.*db-wal>`},
			{"write-mark", `pwrite64\(.*/mark>`}, {"sync-mark", `sync\(.*/mark>`}, {"reply", `write\(.*"HTTP/1.1 200`},
		} {
			if regexp.MustCompile(kind[1]).MatchString(line) && !strings.HasSuffix(calls, kind[0]+" ") {
				calls += kind[0] + " "
			}
		}
	}
	if want := strings.Repeat("request write-store sync-store write-mark sync-mark reply ", 3); !strings.HasPrefix(calls, want) {
		t.Errorf("the calls were %s", calls)
	}
}
