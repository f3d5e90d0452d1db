// Package steward is all that is left of root on the image. It unpacks what the owner has signed, and runs a fixed
// list of commands for the operator's and the attester's proxies. No request names a file or a program.
package steward

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/activation"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
)

// These are below a Steward's Root.
const (
	imageDir   = "usr/share/cutcard/image" // owner.pub, serial and cutcard.toml, under dm-verity
	siteDir    = "etc/cutcard"             // in memory, and filled by Prepare
	stateDir   = "var/lib/cutcard-steward"
	bootDir    = "efi"
	partitions = "dev/disk/by-partlabel"
)

// A Steward looks after the system at Root.
type Steward struct {
	Root     string
	TPM      string              // the device
	Cutcardd string              // the program
	Daemon   *syscall.Credential // its user
}

// OfImage returns the steward of the running image. The numbers of cutcard and tss are fixed in its sysusers.d.
func OfImage() *Steward {
	daemon := &syscall.Credential{Uid: 700, Gid: 700, Groups: []uint32{699}}
	return &Steward{Root: "/", TPM: "/dev/tpmrm0", Cutcardd: "/usr/bin/cutcardd", Daemon: daemon}
}

func (s *Steward) path(parts ...string) string { return filepath.Join(s.Root, filepath.Join(parts...)) }

func (s *Steward) config() (*config.Config, error) {
	return config.Load(s.path(siteDir, "cutcard.toml"))
}

// Serve answers on the sockets that systemd passes, each of which only its proxy can open.
func (s *Steward) Serve() error {
	sandbox.Protect()
	sockets, err := activation.ListenersWithNames()
	if err != nil {
		return err
	}
	failed := make(chan error)
	for role, routes := range map[string]routes{"operator": s.operatorRoutes(), "attester": s.attesterRoutes()} {
		if len(sockets[role]) != 1 {
			return fmt.Errorf("systemd passed no socket for the %s", role)
		}
		server := &http.Server{Handler: routes.handler(role), ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 8 << 10}
		go func() { failed <- server.Serve(sockets[role][0]) }()
	}
	return <-failed
}

// cutcardd runs one of the daemon's commands as its user, and returns what that printed. It is never cut short.
func (s *Steward) cutcardd(input string, args ...string) ([]byte, error) {
	cmd := exec.Command(s.Cutcardd, args...)
	cmd.Env, cmd.Stdin = []string{"HOME=/nonexistent"}, strings.NewReader(input)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.Daemon}
	return output(cmd)
}

// output puts all that a failed command said into its error.
func output(cmd *exec.Cmd) ([]byte, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("%s (%w)", bytes.TrimSpace(append(out, exit.Stderr...)), err)
	}
	return out, err
}
