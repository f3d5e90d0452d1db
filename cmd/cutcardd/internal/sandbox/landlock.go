package sandbox

import (
	"fmt"
	"os"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// A Policy lists what the process may still open, beyond the system's own
// read-only files. It may run no program. Unix sockets, UDP and multipath TCP
// stay open to it.
//
// A path names a file, or a folder with all beneath it. A file that is later
// replaced, as editors do, is no longer covered: name its folder instead.
type Policy struct {
	ReadOnly, ReadWrite     []string
	Devices                 []string // may be read, written and given ioctls
	ConnectPorts, BindPorts []uint16 // TCP
	NoLandlock              bool     // for a library whose needs are not known
}

// systemPaths serve the dynamic linker, name lookups, the Go runtime and process
// metrics. All of /etc is there because adding a user replaces /etc/passwd.
var systemPaths = []string{
	"/etc", "/usr", "/lib", "/lib64", "/proc", "/sys/devices/system/cpu", "/sys/fs/cgroup",
	"/run/systemd/userdb", "/run/systemd/resolve", "/var/lib/sss/mc", "/dev/random", "/dev/urandom",
}

const (
	readAccess  = ll.AccessFSReadFile | ll.AccessFSReadDir
	writeAccess = readAccess | ll.AccessFSWriteFile | ll.AccessFSTruncate |
		ll.AccessFSMakeReg | ll.AccessFSMakeDir | ll.AccessFSMakeSock | ll.AccessFSRemoveFile | ll.AccessFSRemoveDir
	deviceAccess = readAccess | ll.AccessFSWriteFile | ll.AccessFSIoctlDev
	// fileAccess is all that a rule may grant on what is not a folder.
	fileAccess = ll.AccessFSReadFile | ll.AccessFSWriteFile | ll.AccessFSTruncate | ll.AccessFSIoctlDev

	// FirstABIWithPorts is the version of Landlock from which it limits TCP ports.
	FirstABIWithPorts = 4
)

func confine(policy Policy) (files, ports Measure) {
	notInForce := func(why string) (Measure, Measure) {
		return Measure{"landlock_files", false, why}, Measure{"landlock_ports", false, why}
	}
	if policy.NoLandlock {
		return notInForce("switched off")
	}
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return notInForce(fmt.Sprintf("Landlock is not available (%v); it needs Linux 5.13 with landlock in lsm=", err))
	}
	rules, missing := policy.rules()
	// Later versions would also cut off Unix sockets and signals.
	if err := landlock.V5.BestEffort().Restrict(rules...); err != nil {
		return notInForce(err.Error())
	}
	files, ports = notInForce(fmt.Sprintf("Landlock ABI %d cannot limit TCP ports; that needs Linux 6.7", abi))
	files.InForce, files.Detail = true, fmt.Sprintf("Landlock ABI %d", abi)
	if len(missing) > 0 {
		files.Detail += fmt.Sprintf("; not found, so not allowed: %q", missing)
	}
	if abi >= FirstABIWithPorts {
		ports.InForce = true
		ports.Detail = fmt.Sprintf("TCP may connect to %v and bind %v; multipath TCP and UDP are not limited",
			policy.ConnectPorts, policy.BindPorts)
	}
	return files, ports
}

// rules also returns the policy's paths that cannot be reached.
func (p Policy) rules() (rules []landlock.Rule, missing []string) {
	allow := func(access landlock.AccessFSSet, paths ...string) (missing []string) {
		for _, path := range paths {
			switch info, err := os.Stat(path); {
			case path == "":
			case err != nil:
				missing = append(missing, path)
			case info.IsDir():
				rules = append(rules, landlock.PathAccess(access, path))
			default:
				rules = append(rules, landlock.PathAccess(access&fileAccess, path))
			}
		}
		return missing
	}
	allow(readAccess, systemPaths...)
	allow(writeAccess, os.DevNull)
	missing = slices.Concat(allow(readAccess, p.ReadOnly...), allow(writeAccess, p.ReadWrite...),
		allow(deviceAccess, p.Devices...))
	for _, port := range p.ConnectPorts {
		rules = append(rules, landlock.ConnectTCP(port))
	}
	for _, port := range p.BindPorts {
		rules = append(rules, landlock.BindTCP(port))
	}
	return rules, missing
}
