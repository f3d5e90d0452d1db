// Package sandbox hardens the running process, as far as the kernel allows, and
// reports what is in force. Nothing that it does can be undone.
package sandbox

import (
	"fmt"
	"os"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// A Measure is one defence. Detail says how it holds, or why not and what to do.
type Measure struct {
	Name    string `json:"name"`
	InForce bool   `json:"in_force"`
	Detail  string `json:"detail"`
}

// A Report lists measures in a fixed order.
type Report []Measure

// Protect keeps the process's memory out of core dumps, debuggers and swap.
// Call it before any secret is read.
func Protect() Report {
	dumps := Measure{"non_dumpable", true, "no core dumps, and no debugger without CAP_SYS_PTRACE"}
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		dumps.InForce, dumps.Detail = false, "prctl: "+err.Error()
	}
	return Report{dumps, keepOutOfSwap()}
}

// Apply does what Protect does, then confines all threads to the policy and
// stops them from gaining privileges. Files that are already open stay usable.
func Apply(policy Policy) Report {
	report := Protect()
	files, ports := confine(policy)
	return append(report, forbidNewPrivileges(files.InForce), files, ports)
}

func forbidNewPrivileges(landlocked bool) Measure {
	const name = "no_new_privileges"
	if !landlocked { // Entering Landlock has set it on every thread.
		if err := ll.AllThreadsPrctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return Measure{name, false, "prctl: " + err.Error()}
		}
	}
	return Measure{name, true, "on all threads"}
}

// Exposed returns a warning for each path that its mode opens to others than
// its owner. It passes over paths that are empty or missing.
func Exposed(paths ...string) (warnings []string) {
	const warning = "%q is open to other users (mode %04o); close it with chmod go-rwx"
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
			warnings = append(warnings, fmt.Sprintf(warning, path, info.Mode().Perm()))
		}
	}
	return warnings
}
