package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
)

const (
	headroomMiB       = 1024 // above the reserve; it also covers the default reserve
	firstABIWithPorts = 4
)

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

func (c *check) disks(cfg *config.Config) {
	data, err := readDisk(cfg.Store.DataDir)
	var mark disk
	if err == nil {
		mark, err = readDisk(filepath.Dir(cfg.Store.MarkFile))
	}
	if err != nil {
		c.fail(err.Error(), "check that the disk is mounted")
		return
	}
	c.judgeDisks(data, mark, uint64(cfg.Store.ReserveMiB))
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

func readSwap() (bytes uint64, err error) {
	var system unix.Sysinfo_t
	err = unix.Sysinfo(&system)
	return system.Totalswap * uint64(system.Unit), err
}

func (c *check) swap(bytes uint64, err error) {
	const fix = "turn swap off, or encrypt it with a key that lasts one boot"
	if err != nil {
		c.warn("cannot tell whether there is swap: "+err.Error(), fix)
	} else if bytes > 0 {
		c.warn(fmt.Sprintf("there are %d MiB of swap; the shipped unit keeps the daemon out of it, but not a PIN that you type, nor hibernation", bytes>>20), fix)
	}
	c.otherwise("there is none")
}

// readClock sets nothing, since it gives no modes.
func readClock() (clock unix.Timex, err error) {
	_, err = unix.Adjtimex(&clock)
	return clock, err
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

// readLandlockABI returns 0 for a kernel without Landlock.
func readLandlockABI() int {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0
	}
	return abi
}

func (c *check) sandbox(cfg config.Sandbox, abi int) {
	switch {
	case !cfg.Landlock:
		c.warn("Landlock is switched off", "list what the HSM's library needs under [sandbox], and delete sandbox.landlock")
	case abi == 0:
		c.warn("the kernel has no Landlock", "use Linux 5.13 or later, with landlock in lsm=")
	case abi < firstABIWithPorts:
		c.warn("this kernel's Landlock limits files, but not TCP ports", "use Linux 6.7 or later, or rely on the unit's IPAddressDeny=")
	}
	for _, path := range slices.Concat(cfg.ReadOnly, cfg.ReadWrite, cfg.Devices) {
		if _, err := os.Stat(path); err != nil {
			c.warn("it will not be allowed: "+err.Error(), "correct the path under [sandbox]")
		}
	}
	c.otherwise("Landlock ABI %d", abi)
}
