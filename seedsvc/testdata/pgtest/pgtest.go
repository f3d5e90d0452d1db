// Package pgtest runs a private PostgreSQL, for Cutcard's own tests and
// benchmark. It is in testdata, not internal, so that the tests of both seedsvc
// and cmd can reach it. It is no part of the product.
package pgtest

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	nobody   = 65534 // PostgreSQL refuses to run as root
	patience = 2 * time.Minute
)

// A Server has its data and its Unix socket in a temporary folder. Its role and
// database are both named cutcard, and the role is no superuser.
type Server struct {
	Dir  string
	Port int // names the socket, and the TCP port if listen_addresses is set

	bin     string
	process *os.Process
	exited  chan struct{}
	frozen  []int
	schemas atomic.Int64
}

// Start creates a server, and waits until it answers. Settings are like "fsync=off".
func Start(settings ...string) (*Server, error) {
	s, err := create("initdb", "--no-sync", "--no-locale", "--encoding=UTF8",
		"--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256")
	if err != nil {
		return nil, err
	}
	if err = s.Run(settings...); err == nil {
		_, err = s.psql("postgres", "CREATE ROLE cutcard LOGIN", "CREATE DATABASE cutcard OWNER cutcard")
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Replica copies the server. Once it is Run, the copy streams from it.
func (s *Server) Replica() (*Server, error) {
	return create("pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
		"--username=postgres", "--host="+s.Dir, "--port="+strconv.Itoa(s.Port))
}

func create(program string, args ...string) (s *Server, err error) {
	s = &Server{Port: 5432}
	if s.bin, err = findPrograms(); err != nil {
		return nil, err
	}
	if s.Dir, err = os.MkdirTemp("", "cutcard-pg"); err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		err = os.Chown(s.Dir, nobody, nobody)
	}
	if err == nil {
		_, err = output(s.command(program, append(args, "--pgdata=data")...))
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func findPrograms() (dir string, err error) {
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1]), nil
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("PostgreSQL's server is not installed (Debian's package is postgresql): %w", err)
	}
	return filepath.Dir(initdb), nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	// Without the caller's PG variables, which might name another server.
	cmd.Dir, cmd.Env = s.Dir, []string{"LC_ALL=C", "HOME=" + s.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd.Path, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// Run starts a server that is stopped, and waits until it answers.
func (s *Server) Run(settings ...string) error {
	args := []string{"-D", "data", "-k", s.Dir, "-p", strconv.Itoa(s.Port),
		"--listen_addresses=", "--dynamic_shared_memory_type=mmap"}
	for _, setting := range settings {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(filepath.Join(s.Dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd, exited := s.command("postgres", args...), make(chan struct{})
	cmd.Stderr = log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // its log says more
	}()
	for deadline := time.After(patience); ; {
		if _, err = s.psql("postgres", "SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		said, _ := os.ReadFile(log.Name())
		return fmt.Errorf("PostgreSQL did not start: %w%s", err, said)
	}
}

// URL names the server, and then any others that may take its place.
func (s *Server) URL(others ...*Server) string {
	hosts := url.PathEscape(s.Dir) + ":" + strconv.Itoa(s.Port)
	for _, other := range others {
		hosts += "," + url.PathEscape(other.Dir) + ":" + strconv.Itoa(other.Port)
	}
	return "postgres://cutcard@" + hosts + "/cutcard"
}

// NewSchema makes room for another log, and returns its name and URL.
func (s *Server) NewSchema() (name, url string, err error) {
	name = fmt.Sprint("log", s.schemas.Add(1))
	_, err = s.SQL("CREATE SCHEMA " + name + " AUTHORIZATION cutcard")
	return name, s.URL() + "?search_path=" + name, err
}

// SQL runs statements as the administrator, and returns what they print.
func (s *Server) SQL(statements ...string) (string, error) { return s.psql("cutcard", statements...) }

func (s *Server) psql(database string, statements ...string) (string, error) {
	args := []string{"-XAtq", "--set=ON_ERROR_STOP=1", "--host=" + s.Dir, "--port=" + strconv.Itoa(s.Port),
		"--username=postgres", "--dbname=" + database}
	for _, statement := range statements {
		args = append(args, "--command="+statement)
	}
	return output(s.command("psql", args...))
}

// DumpTo backs the database up with pg_dump, and restores it on another server.
func (s *Server) DumpTo(other *Server) error {
	dump := filepath.Join(s.Dir, "dump.sql")
	_, err := output(s.command("pg_dump", "--host="+s.Dir, "--port="+strconv.Itoa(s.Port), "--username=postgres",
		"--file="+dump, "cutcard"))
	if err == nil {
		_, err = other.SQL(`\include ` + dump)
	}
	return err
}

// Freeze makes the server as silent as a host that has lost power. Crash ends that.
func (s *Server) Freeze() error {
	pids, err := s.SQL("SELECT pid FROM pg_stat_activity WHERE pid <> pg_backend_pid()")
	if err != nil {
		return err
	}
	s.frozen = []int{s.process.Pid}
	for text := range strings.FieldsSeq(pids) {
		if pid, err := strconv.Atoi(text); err == nil {
			s.frozen = append(s.frozen, pid)
		}
	}
	s.signalFrozen(syscall.SIGSTOP)
	return nil
}

func (s *Server) signalFrozen(signal syscall.Signal) {
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, signal) // its session may have ended
	}
}

// Crash stops the server without a checkpoint, so its next start is a recovery.
func (s *Server) Crash() {
	if s.process != nil {
		_ = s.process.Signal(syscall.SIGQUIT) // it may have ended already
		s.signalFrozen(syscall.SIGCONT)
		s.frozen = nil
		<-s.exited
	}
}

// Close stops the server and deletes it.
func (s *Server) Close() error {
	s.Crash()
	return os.RemoveAll(s.Dir)
}
