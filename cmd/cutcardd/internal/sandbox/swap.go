package sandbox

import (
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// keepOutOfSwap covers all memory, since Go and the PKCS#11 library both copy secrets freely.
func keepOutOfSwap() Measure {
	const name = "no_swap"
	membership, _ := os.ReadFile("/proc/self/cgroup") // Without it, no cgroup is relied on.
	swap, err := Swap()
	switch {
	case lockMemory() == nil:
		return Measure{name, true, "all memory is locked"}
	case cgroupForbidsSwap("/sys/fs/cgroup", string(membership)):
		return Measure{name, true, "the cgroup's memory.swap.max is 0"}
	case err == nil && swap == 0:
		return Measure{name, true, "the machine had no swap at start"}
	}
	return Measure{name, false,
		"secrets can reach swap; set LimitMEMLOCK=infinity or MemorySwapMax=0 in the unit, or turn swap off"}
}

// Swap returns how much swap the machine has.
func Swap() (bytes uint64, err error) {
	var system unix.Sysinfo_t
	err = unix.Sysinfo(&system)
	return system.Totalswap * uint64(system.Unit), err
}

// lockMemory locks each page as it is first used, but only where no limit
// applies: an allocation that crossed the limit would crash the process.
func lockMemory() error {
	const everything = unix.MCL_CURRENT | unix.MCL_FUTURE | unix.MCL_ONFAULT
	var limit unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_MEMLOCK, &limit); err != nil {
		return err
	}
	trial := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: limit.Max}
	if limit.Max != unix.RLIM_INFINITY {
		// Under a limit of 0, only a process that is exempt from limits can lock.
		trial.Cur = 0
		defer func() { _ = unix.Setrlimit(unix.RLIMIT_MEMLOCK, &limit) }() // It was in force a moment ago.
	}
	if err := unix.Setrlimit(unix.RLIMIT_MEMLOCK, &trial); err != nil {
		return err
	}
	return unix.Mlockall(everything)
}

// cgroupForbidsSwap looks at the version 2 cgroup named in membership, which is
// the text of /proc/self/cgroup, and at those above it.
func cgroupForbidsSwap(root, membership string) bool {
	for line := range strings.Lines(membership) {
		group, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "0::/")
		if !ok {
			continue
		}
		for group = "./" + group; filepath.IsLocal(group); group = filepath.Join(group, "..") {
			if limit, _ := os.ReadFile(filepath.Join(root, group, "memory.swap.max")); string(limit) == "0\n" {
				return true
			}
		}
	}
	return false
}
