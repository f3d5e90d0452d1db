// Package tpm uses a TPM 2.0 for random bytes, quotes and sealing. Package
// verify checks what it produces, on a machine that needs no TPM.
//
// Nothing is written to the TPM's flash and no key is made persistent: each
// operation derives its keys anew and flushes them. The owner and endorsement
// hierarchies must have no password.
package tpm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/google/go-tpm/tpm2"
)

const (
	headerSize  = 10
	maxResponse = 4096

	// The kernel bounds each command to a device; this bounds an operation on a socket.
	socketTimeout = 30 * time.Second
)

// A Device is a TPM. It is safe for concurrent use. It is open only during an
// operation, so other processes can use the TPM too, and no error outlasts
// the call that met it.
type Device struct {
	path   string
	mu     sync.Mutex
	closed atomic.Bool
}

// New returns the TPM at path, without touching it. The path is a character
// device, normally /dev/tpmrm0, or the Unix socket of swtpm.
func New(path string) *Device { return &Device{path: path} }

// Close makes later operations fail. One that has begun runs to its end, so
// that it leaves nothing loaded in the TPM.
func (d *Device) Close() error {
	d.closed.Store(true)
	return nil
}

// Read fills p with random bytes, or fails.
func (d *Device) Read(p []byte) (int, error) {
	n := 0
	err := d.use("read random bytes", func(t *link) error {
		for n < len(p) {
			// A TPM may give fewer bytes than it was asked for.
			reply, err := tpm2.GetRandom{BytesRequested: uint16(min(len(p)-n, 64))}.Execute(t)
			if err != nil {
				return err
			}
			if len(reply.RandomBytes.Buffer) == 0 {
				return errors.New("it gave none")
			}
			n += copy(p[n:], reply.RandomBytes.Buffer)
		}
		return nil
	})
	return n, err
}

// use runs one operation with the TPM to itself, and then flushes all that it loaded.
func (d *Device) use(what string, operation func(*link) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	stream, err := d.open()
	if err == nil {
		defer stream.Close()
		bus := &link{ReadWriter: stream}
		defer bus.flush()
		err = operation(bus)
	}
	if err != nil {
		return fmt.Errorf("TPM %s: cannot %s: %w", d.path, what, err)
	}
	return nil
}

func (d *Device) open() (io.ReadWriteCloser, error) {
	if d.closed.Load() {
		return nil, os.ErrClosed
	}
	info, err := os.Stat(d.path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode()&os.ModeSocket != 0:
		return d.dial()
	case info.Mode()&os.ModeCharDevice == 0:
		return nil, errors.New("it is neither a character device nor a socket; the usual TPM is /dev/tpmrm0")
	}
	// Not os.OpenFile: in non-blocking mode, a read before the answer is ready looks like the end of the file.
	fd, err := syscall.Open(d.path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if errors.Is(err, os.ErrPermission) {
		return nil, fmt.Errorf("%w; run as root or in the device's group, usually tss", err)
	} else if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), d.path), nil
}

// dial waits its turn: swtpm serves one connection at a time and queues few.
func (d *Device) dial() (net.Conn, error) {
	deadline := time.Now().Add(socketTimeout)
	for {
		conn, err := net.Dial("unix", d.path)
		if err == nil {
			return conn, conn.SetDeadline(deadline)
		}
		if !errors.Is(err, syscall.EAGAIN) || time.Now().After(deadline) || d.closed.Load() {
			return nil, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// A link carries commands. Unlike go-tpm's own transports it holds a socket
// for a whole operation, and it reports a TPM that stays busy.
type link struct {
	io.ReadWriter
	loaded []tpm2.TPMHandle
}

func (l *link) Send(command []byte) ([]byte, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		response, err := l.exchange(command)
		if err != nil {
			return nil, err
		}
		code := tpm2.TPMRC(binary.BigEndian.Uint32(response[6:]))
		busy := code == tpm2.TPMRCRetry || code == tpm2.TPMRCYielded || code == tpm2.TPMRCTesting
		if !busy || pause > 2*time.Second {
			return response, nil
		}
		time.Sleep(pause)
	}
}

func (l *link) exchange(command []byte) ([]byte, error) {
	if _, err := l.Write(command); err != nil {
		return nil, err
	}
	response := make([]byte, maxResponse)
	n, err := io.ReadAtLeast(l, response, headerSize)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(response[2:])
	if size < uint32(n) || size > maxResponse {
		return nil, errors.New("its answer is not a TPM 2.0 response")
	}
	_, err = io.ReadFull(l, response[n:size])
	return response[:size], err
}

// A key is a primary key that is loaded in the TPM until the operation ends.
type key struct {
	tpm2.NamedHandle
	public *tpm2.TPMTPublic
}

// derive loads the key that the hierarchy's seed and the template determine.
func (l *link) derive(hierarchy tpm2.TPMHandle, template tpm2.TPMTPublic) (key, error) {
	created, err := tpm2.CreatePrimary{PrimaryHandle: hierarchy, InPublic: tpm2.New2B(template)}.Execute(l)
	if errors.Is(err, tpm2.TPMRCBadAuth) || errors.Is(err, tpm2.TPMRCAuthFail) {
		return key{}, fmt.Errorf("its owner or endorsement hierarchy has a password; "+
			"remove it with tpm2_changeauth: %w", err)
	} else if err != nil {
		return key{}, err
	}
	l.loaded = append(l.loaded, created.ObjectHandle)
	public, err := created.OutPublic.Contents()
	if err != nil {
		return key{}, err
	}
	// The name is computed here, so that it vouches for the public key whatever is on the bus.
	name, err := tpm2.ObjectName(public)
	if err != nil {
		return key{}, err
	}
	return key{tpm2.NamedHandle{Handle: created.ObjectHandle, Name: *name}, public}, nil
}

// flush frees the TPM's few slots. Nothing more can be done if that fails.
func (l *link) flush() {
	for _, handle := range slices.Backward(l.loaded) {
		_, _ = tpm2.FlushContext{FlushHandle: handle}.Execute(l)
	}
}
