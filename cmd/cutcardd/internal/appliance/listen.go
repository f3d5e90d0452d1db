package appliance

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"

	"github.com/coreos/go-systemd/v22/activation"
	"golang.org/x/net/netutil"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
)

const maxMetricsConnections = 256

// MaxSocketPath is the longest path that a Unix socket can have.
const MaxSocketPath = len(syscall.RawSockaddrUnix{}.Path) - 1

type sockets struct{ game, admin, metrics net.Listener }

// listen takes the sockets that systemd passes by name, and makes the rest.
func listen(cfg config.Listen, hasArchiver bool) (s sockets, err error) {
	inherited, err := activation.ListenersWithNames()
	if err != nil {
		return s, err
	}
	get := func(name, address string, create func(string) (net.Listener, error)) (socket net.Listener) {
		if passed := inherited[name]; len(passed) > 0 {
			return passed[0]
		}
		if err == nil && address != "" {
			socket, err = create(address)
		}
		return socket
	}
	// Anyone may knock at the game socket: its peer's credentials decide.
	s.game = get("game", cfg.Game, func(path string) (net.Listener, error) { return listenUnix(path, 0o666) })
	adminMode := fs.FileMode(0o600)
	if hasArchiver {
		adminMode = 0o666 // so too here, as the daemon may not give its socket to another's group
	}
	s.admin = get("admin", cfg.Admin, func(path string) (net.Listener, error) { return listenUnix(path, adminMode) })
	s.metrics = get("metrics", cfg.Metrics, func(at string) (net.Listener, error) { return net.Listen("tcp", at) })
	if s.metrics != nil {
		s.metrics = netutil.LimitListener(s.metrics, maxMetricsConnections)
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func (s sockets) close() {
	for _, socket := range []net.Listener{s.game, s.admin, s.metrics} {
		if socket != nil {
			socket.Close()
		}
	}
}

// listenUnix replaces a socket that a crash left behind, and nothing else.
func listenUnix(path string, mode fs.FileMode) (net.Listener, error) {
	if len(path) > MaxSocketPath {
		return nil, fmt.Errorf("the socket's path %s is over the kernel's limit of %d bytes; choose a shorter one",
			path, MaxSocketPath)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		conn, err := net.Dial("unix", path)
		if err == nil {
			conn.Close()
			return nil, fmt.Errorf("another program is listening on %s", path)
		}
		if errors.Is(err, syscall.ECONNREFUSED) {
			os.Remove(path)
		}
	}
	socket, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, mode); err != nil {
		return nil, errors.Join(err, socket.Close())
	}
	return socket, nil
}
