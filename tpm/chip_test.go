package tpm

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-tpm/tpm2"
	"github.com/google/go-tpm/tpm2/transport"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func second[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// A chip is a running swtpm.
type chip struct {
	*Device
	t        *testing.T
	dir      string
	cutPower func()
}

// boot starts the TPM whose state is in dir. No test may leave a handle in it.
func boot(t *testing.T, dir string) *chip {
	cmd := exec.Command("swtpm", "socket", "--tpm2", "--tpmstate", "dir=.", "--flags", "not-need-init,startup-clear",
		"--server", "type=unixio,path=s", "--ctrl", "type=unixio,path=s.ctrl")
	cmd.Dir = dir
	check(cmd.Start())
	c := &chip{Device: New(filepath.Join(dir, "s")), t: t, dir: dir}
	c.cutPower = sync.OnceFunc(func() {
		defer cmd.Wait()         //nolint:errcheck // it is killed
		defer cmd.Process.Kill() //nolint:errcheck // it may have ended
		c.wantNoHandles()
	})
	t.Cleanup(c.cutPower)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(2 * time.Millisecond) {
		if _, err := c.Read(make([]byte, 1)); err == nil {
			return c
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// tool runs one of tpm2-tools.
func (c *chip) tool(name string, args ...string) string {
	c.t.Helper()
	cmd := exec.Command("tpm2_"+name, args...)
	cmd.Env = append(os.Environ(), "TPM2TOOLS_TCTI=swtpm:path="+c.path)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func (c *chip) wantNoHandles() {
	c.t.Helper()
	if held := c.tool("getcap", "handles-transient") + c.tool("getcap", "handles-loaded-session"); held != "" {
		c.t.Errorf("handles are left in the TPM:\n%s", held)
	}
}

func (c *chip) wantSecret(sealed []byte) {
	c.t.Helper()
	if secret, err := c.Unseal(sealed); err != nil || !bytes.Equal(secret, pin) {
		c.t.Errorf("unsealed %q, %v", secret, err)
	}
}

func (c *chip) extend(index tpm2.TPMHandle) {
	check(c.use("test", func(bus *link) error { extend(bus, index); return nil }))
}

func extend(bus transport.TPM, index tpm2.TPMHandle) {
	must.Get(tpm2.PCRExtend{
		PCRHandle: index,
		Digests:   tpm2.TPMLDigestValues{Digests: []tpm2.TPMTHA{{HashAlg: tpm2.TPMAlgSHA256, Digest: make([]byte, 32)}}},
	}.Execute(bus))
}

func code(command []byte) tpm2.TPMCC { return tpm2.TPMCC(binary.BigEndian.Uint32(command[6:])) }

// tap returns a Device whose commands pass through meddle on their way to c.
// If meddle returns a response, c does not get the command.
func tap(t *testing.T, c *chip, meddle func(bus transport.TPM, command []byte) []byte) *Device {
	listener := must.Get(net.Listen("unix", filepath.Join(t.TempDir(), "s")))
	relay := func(conn net.Conn, bus transport.TPM) {
		for {
			command := make([]byte, maxResponse)
			n, err := io.ReadAtLeast(conn, command, headerSize)
			if err != nil {
				return
			}
			response := meddle(bus, command[:n])
			if response == nil {
				response = must.Get(bus.Send(command[:n]))
			}
			must.Get(conn.Write(response))
		}
	}
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			check(c.use("relay", func(bus *link) error { relay(conn, bus); return conn.Close() }))
		}
	})
	t.Cleanup(func() { listener.Close(); serving.Wait() })
	return New(listener.Addr().String())
}
