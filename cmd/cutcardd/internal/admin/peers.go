package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sys/unix"
)

// maxArchivers keeps a runaway archiver from using up the daemon's file descriptors.
const maxArchivers = 16

// Admit hangs up on all but root, the daemon's own user and the archiver, whatever the socket's
// mode. archiver may be nil. The socket's server needs ConnContext, or it has no owners.
func Admit(socket net.Listener, archiver *uint32) net.Listener {
	return doorkeeper{socket, archiver, semaphore.NewWeighted(maxArchivers)}
}

type doorkeeper struct {
	net.Listener
	archiver *uint32
	places   *semaphore.Weighted
}

type ownerConn struct{ net.Conn }

type archiverConn struct {
	net.Conn
	leave func()
}

func (c archiverConn) Close() error {
	c.leave()
	return c.Conn.Close()
}

func (d doorkeeper) Accept() (net.Conn, error) {
	for {
		conn, err := d.Listener.Accept()
		if err != nil {
			return nil, err
		}
		admitted, err := d.admit(conn)
		if err == nil {
			return admitted, nil
		}
		slog.Warn("refused a connection to the admin socket", "cause", err)
		conn.Close()
	}
}

func (d doorkeeper) admit(conn net.Conn) (net.Conn, error) {
	switch uid, err := peerUID(conn); {
	case err != nil:
		return nil, err
	case uid == 0 || int(uid) == os.Geteuid():
		return ownerConn{conn}, nil
	case d.archiver == nil || uid != *d.archiver:
		return nil, fmt.Errorf("uid %d is neither root nor the daemon's user, and is not named in [prune]", uid)
	case !d.places.TryAcquire(1):
		return nil, fmt.Errorf("the archiver already has %d connections", maxArchivers)
	}
	return archiverConn{conn, sync.OnceFunc(func() { d.places.Release(1) })}, nil
}

func peerUID(conn net.Conn) (uint32, error) {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.New("it is not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		peer, optionErr = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err = cmp.Or(err, optionErr); err != nil {
		return 0, err
	}
	return peer.Uid, nil
}

type ownerKey struct{}

// ConnContext tells a connection's requests whom Admit took its peer for.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	_, owner := conn.(ownerConn)
	return context.WithValue(ctx, ownerKey{}, owner)
}

func byOwner(r *http.Request) bool { return r.Context().Value(ownerKey{}) == true }
