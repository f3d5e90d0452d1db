// Package swtpm runs a software TPM for the development appliance and for
// tests. It protects nothing: its secrets are files.
package swtpm

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/google/go-tpm/tpm2/transport"
)

const (
	startTimeout = 30 * time.Second
	lockTimeout  = 2 * time.Second
	pollInterval = 2 * time.Millisecond

	socketName    = "tpm.sock"
	maxSocketPath = 107
)

// A TPM is a running swtpm. Each start is a boot: its PCRs begin anew.
type TPM struct {
	Socket string // for tpm.New, or for TPM2TOOLS_TCTI=swtpm:path=…
	Root   string // the PEM file of the root that issued its EK certificate

	process *exec.Cmd
	exited  chan struct{}
}

// Installed reports whether Start can find swtpm.
func Installed() bool {
	_, err := exec.LookPath("swtpm")
	return err == nil
}

// Start creates or reopens the TPM that is kept in dir, a folder of its own.
// The TPM ends with the calling process, however that ends.
func Start(dir string) (*TPM, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	t := &TPM{Socket: filepath.Join(dir, socketName), Root: filepath.Join(dir, "ek-root.pem")}
	if len(t.Socket+".ctrl") > maxSocketPath {
		return nil, fmt.Errorf("%s is too long a path for the software TPM's sockets; choose a shorter one", dir)
	}
	lock, err := lockFolder(dir)
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	// Relative paths, since swtpm would split an option at a comma in dir.
	t.process = exec.Command("swtpm", "socket", "--tpm2", "--tpmstate", "dir=.,mode=0600",
		"--server", "type=unixio,mode=0600,path="+socketName,
		"--ctrl", "type=unixio,mode=0600,path="+socketName+".ctrl", "--flags", "not-need-init,startup-clear")
	var complaint bytes.Buffer
	t.process.Dir, t.process.Stderr, t.process.ExtraFiles = dir, &complaint, []*os.File{lock}
	// In a group of its own it outlasts Ctrl-C, while its user shuts down.
	t.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if err := t.launch(); err != nil {
		return nil, fmt.Errorf("cannot start the software TPM; install swtpm: %w", err)
	}
	conn, err := t.connect()
	if err == nil {
		defer conn.Close()
		err = t.certify(transport.FromReadWriter(conn))
	}
	if err != nil {
		t.Stop()
		return nil, fmt.Errorf("the software TPM in %s did not start: %w; it said %q",
			dir, err, bytes.TrimSpace(complaint.Bytes()))
	}
	return t, nil
}

// Stop cuts the TPM's power and waits until it is gone. It may be called again.
func (t *TPM) Stop() {
	_ = t.process.Process.Kill() // fails only if it has ended
	<-t.exited
}

// lockFolder keeps a second swtpm from taking over the sockets. The lock is
// handed to swtpm, and one whose parent was just killed needs a moment to end.
func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(pollInterval) {
		err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return folder, nil
		}
		if time.Now().After(deadline) {
			folder.Close()
			return nil, fmt.Errorf("the software TPM in %s is in use; stop the program that runs it: %w", dir, err)
		}
	}
}

func (t *TPM) launch() error {
	started := make(chan error)
	t.exited = make(chan struct{})
	go func() {
		// The kernel sends Pdeathsig when the starting thread ends, so that thread must stay.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(t.exited)
		err := t.process.Start()
		started <- err
		if err == nil {
			_ = t.process.Wait() // it is ended by a signal
		}
	}()
	return <-started
}

// connect waits for swtpm to listen, and for room in its short queue. Start
// keeps this one connection, since a second could find the queue full.
func (t *TPM) connect() (net.Conn, error) {
	timeout := time.After(startTimeout)
	for {
		conn, err := net.Dial("unix", t.Socket)
		if err == nil {
			return conn, conn.SetDeadline(time.Now().Add(startTimeout))
		}
		select {
		case <-t.exited:
			return nil, errors.New("swtpm ended")
		case <-timeout:
			return nil, err
		case <-time.After(pollInterval):
		}
	}
}
