// Package admin is the admin socket: both of its ends, and how its answers are
// shown. It is for root and the daemon's own user, and shows no unrevealed seed.
package admin

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/seedsvc"
)

// A Box is what the daemon knows beyond its service.
type Box interface {
	Status() Status
	Evidence(nonce []byte) ([]byte, error)
}

// A Request holds the arguments of any call.
type Request struct {
	Table     string `json:"table,omitzero"`
	Hand      uint64 `json:"hand,omitzero"`
	Successor string `json:"successor,omitzero"`
	Nonce     []byte `json:"nonce,omitzero"`
}

// Handler serves POST /v1/{call}. A failure is a 409 with its cause as text.
func Handler(service *seedsvc.Service, box Box) http.Handler {
	type arguments = Request
	calls := map[string]func(context.Context, arguments) (any, error){
		"status":        func(context.Context, arguments) (any, error) { return box.Status(), nil },
		"checkpoint":    func(context.Context, arguments) (any, error) { return service.Checkpoint() },
		"hands":         func(ctx context.Context, _ arguments) (any, error) { return service.OpenHands(ctx) },
		"pause":         func(ctx context.Context, _ arguments) (any, error) { return nil, service.SetPaused(ctx, true) },
		"resume":        func(ctx context.Context, _ arguments) (any, error) { return nil, service.SetPaused(ctx, false) },
		"clear-entropy": func(ctx context.Context, _ arguments) (any, error) { return nil, service.ClearEntropy(ctx) },
		"clear-clock":   func(ctx context.Context, _ arguments) (any, error) { return nil, service.ConfirmClock(ctx) },
		"sync":          func(ctx context.Context, _ arguments) (any, error) { return nil, service.SaveCheckpoint(ctx) },
		"void":          func(ctx context.Context, a arguments) (any, error) { return service.Void(ctx, a.Table, a.Hand) },
		"retire":        func(ctx context.Context, a arguments) (any, error) { return nil, service.Retire(ctx, a.Successor) },
		"attest":        func(_ context.Context, a arguments) (any, error) { return box.Evidence(a.Nonce) },
	}
	mux := http.NewServeMux()
	for name, call := range calls {
		mux.HandleFunc("POST /v1/"+name, func(w http.ResponseWriter, r *http.Request) {
			var request Request
			var reply any
			err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 4<<10), &request, json.RejectUnknownMembers(true))
			if err == nil {
				reply, err = call(r.Context(), request)
			}
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.MarshalWrite(w, reply, jsontext.AllowInvalidUTF8(true)) // the caller has gone
		})
	}
	return mux
}

// OwnersOnly hangs up on all but root and the daemon's own user, whatever the
// socket's mode.
func OwnersOnly(socket net.Listener) net.Listener { return ownersOnly{socket} }

type ownersOnly struct{ net.Listener }

func (l ownersOnly) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if err = checkOwner(conn); err == nil {
			return conn, nil
		}
		slog.Warn("refused a connection to the admin socket", "cause", err)
		conn.Close()
	}
}

func checkOwner(conn net.Conn) error {
	socket, ok := conn.(*net.UnixConn)
	if !ok {
		return errors.New("it is not a Unix socket")
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var refusal error
	err = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		if refusal = err; err == nil && peer.Uid != 0 && int(peer.Uid) != os.Geteuid() {
			refusal = fmt.Errorf("uid %d is neither root nor the daemon's user", peer.Uid)
		}
	})
	return errors.Join(err, refusal)
}
