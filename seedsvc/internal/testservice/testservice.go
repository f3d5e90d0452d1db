// Package testservice runs the real service on a token in memory, for the tests and examples of its clients.
package testservice

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A Service has a new log in a temporary folder. The caller's user may play every table.
type Service struct {
	*seedsvc.Service
	Dir, Socket string
	Trust       *proof.Trust

	token seedsvc.Token
}

// Start starts a service, or panics.
func Start() *Service { return start(testtoken.New()) }

// Fork starts another log under the same key and origin, as a dishonest house could.
func (s *Service) Fork() *Service { return start(s.token) }

func start(token seedsvc.Token) *Service {
	dir := must.Get(os.MkdirTemp("", "cutcard"))
	cfg := seedsvc.Config{
		Origin: "poker.example/test", Token: token, AccessLog: io.Discard, Logger: slog.New(slog.DiscardHandler),
		Storage:     seedsvc.Storage{DataDir: filepath.Join(dir, "data"), MarkFile: filepath.Join(dir, "mark")},
		DiskReserve: 1,
		Clients:     []seedsvc.Client{{Name: "me", UID: new(uint32(os.Getuid())), Tables: []string{"*"}}},
	}
	vkey := must.Get(seedsvc.Create(cfg.Origin, cfg.Storage, "", func() (seedsvc.Token, error) { return token, nil }))
	trust := must.Get(proof.ParseTrust([]byte("log " + vkey + "\nquorum none")))
	s := &Service{must.Get(seedsvc.Open(cfg)), dir, filepath.Join(dir, "game"), trust, token}
	go s.Serve(must.Get(net.Listen("unix", s.Socket))) //nolint:errcheck // requests fail if it does
	return s
}

// Publisher serves the service's face-down hand files at the paths that a publisher does.
func (s *Service) Publisher() *httptest.Server {
	dial := func(context.Context, string, string) (net.Conn, error) { return net.Dial("unix", s.Socket) }
	routes := http.NewServeMux()
	routes.Handle("GET /hands/{table}/{n}", &httputil.ReverseProxy{
		Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			path := "/v2/tables/" + r.In.PathValue("table") + "/hands/" + r.In.PathValue("n")
			r.Out.URL = &url.URL{Scheme: "http", Host: "cutcard", Path: path}
		},
	})
	return httptest.NewServer(routes)
}

// Stop ends the service, and deletes its log.
func (s *Service) Stop() {
	must.Do(s.Shutdown(context.Background()))
	must.Do(os.RemoveAll(s.Dir))
}
