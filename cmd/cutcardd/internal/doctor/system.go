package doctor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
	"github.com/cutcard/cutcard/seedsvc"
)

const headroomMiB = 1024 // above the reserve; it also covers the default reserve

// A disk is the file system that holds a path.
type disk struct {
	kind    uint32 // its magic number
	device  uint64
	freeMiB uint64
}

func readDisk(path string) (disk, error) {
	var system unix.Statfs_t
	var file unix.Stat_t
	path = nearest(path)
	if err := unix.Statfs(path, &system); err != nil {
		return disk{}, fmt.Errorf("%s: %w", path, err)
	}
	err := unix.Stat(path, &file)
	return disk{uint32(system.Type), file.Dev, system.Bavail * uint64(system.Bsize) >> 20}, err
}

func (c *check) disks(cfg config.Store) {
	mark, markErr := readDisk(filepath.Dir(cfg.MarkFile))
	data, dataErr := readDisk(cmp.Or(cfg.DataDir, "/"))
	switch err := cmp.Or(dataErr, markErr); {
	case err != nil:
		c.fail(err.Error(), "check that the disk is mounted")
	case cfg.Postgres == "":
		if free, err := seedsvc.FreeBytes(cfg.DataDir); err == nil { // or else the store's own check says why
			data.freeMiB = free >> 20
		}
		c.judgeDisks(data, mark, uint64(cfg.ReserveMiB))
	default:
		c.durable("store.mark_file", mark)
		c.otherwise("the mark is on a local disk; the database's free space is not checked")
	}
}

func (c *check) judgeDisks(data, mark disk, reserveMiB uint64) {
	c.durable("store.data_dir", data)
	c.durable("store.mark_file", mark)
	free := fmt.Sprintf("%d MiB are free for the store", data.freeMiB)
	if data.freeMiB < reserveMiB {
		c.fail(free+", which is below store.reserve_mib", "make room")
	} else if data.freeMiB < reserveMiB+headroomMiB {
		c.warn(free, "make room; commitments stop at store.reserve_mib")
	}
	if data.device == mark.device {
		c.warn("the mark shares the store's file system, so restoring a snapshot of it would not be caught",
			"mount a volume of its own at the mark's folder, or take no snapshots")
	}
	c.otherwise("%s, and the mark has its own file system", free)
}

func (c *check) durable(key string, d disk) {
	switch d.kind {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		c.fail(key+" is in memory, and a power cut would lose it", "put it on a local disk")
	case unix.NFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC:
		c.fail(key+" is on a network file system, whose locks and syncs cannot be relied on", "put it on a local disk")
	}
}

func (c *check) swap(bytes uint64, err error) {
	const fix = "turn swap off, or encrypt it with a key that lasts one boot"
	if err != nil {
		c.warn("cannot tell whether there is swap: "+err.Error(), fix)
	} else if bytes > 0 {
		c.warn(fmt.Sprintf("there are %d MiB of swap; the shipped unit keeps the daemon out of it, "+
			"but not a PIN that you type, nor hibernation", bytes>>20), fix)
	}
	c.otherwise("there is none")
}

func (c *check) clock(clock unix.Timex, err error) {
	const fix = "run chrony or systemd-timesyncd before the daemon first starts: the log's time never goes back"
	now := time.Now().UTC().Format(time.RFC3339)
	if err != nil {
		c.warn(fmt.Sprintf("it is %s; cannot tell whether that is synchronized: %v", now, err), fix)
	} else if clock.Status&unix.STA_UNSYNC != 0 {
		c.warn(fmt.Sprintf("it is %s, and not synchronized", now), fix)
	}
	c.otherwise("it is %s, synchronized to within %v", now, time.Duration(clock.Maxerror)*time.Microsecond)
}

func (c *check) sandbox(cfg config.Sandbox, abi int) {
	switch {
	case !cfg.Landlock:
		c.warn("Landlock is switched off",
			"list what the HSM's library needs under [sandbox], and delete sandbox.landlock")
	case abi <= 0:
		c.warn("the kernel has no Landlock", "use Linux 5.13 or later, with landlock in lsm=")
	case abi < sandbox.FirstABIWithPorts:
		c.warn("this kernel's Landlock limits files, but not TCP ports",
			"use Linux 6.7 or later, or rely on the unit's IPAddressDeny=")
	}
	for _, path := range slices.Concat(cfg.ReadOnly, cfg.ReadWrite, cfg.Devices) {
		if _, err := os.Stat(path); err != nil {
			c.warn("it will not be allowed: "+err.Error(), "correct the path under [sandbox]")
		}
	}
	c.otherwise("Landlock ABI %d", abi)
}
