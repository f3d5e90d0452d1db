package seedsvc_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/go-json-experiment/json"
	"go.uber.org/goleak"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/seedsvc/internal/wire"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A box is a service in this process, on a real socket and store.
type box struct {
	*seedsvc.Service
	t      *testing.T
	cfg    seedsvc.Config
	token  *testtoken.Token
	trust  *proof.Trust
	socket string
	http   *http.Client
	access accessLog
	served chan error
}

type accessLog struct {
	sync.Mutex
	text strings.Builder
	err  error
}

func (l *accessLog) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	if l.err != nil {
		return 0, l.err
	}
	return l.text.Write(p)
}

func newBox(t *testing.T, edits ...func(*seedsvc.Config)) *box {
	dir := must.Get(os.MkdirTemp("", "cutcard")) // short enough for a socket
	t.Cleanup(func() { os.RemoveAll(dir) })
	b := &box{t: t, token: testtoken.New(), socket: filepath.Join(dir, "game.sock")}
	b.cfg = seedsvc.Config{
		Origin: "poker.example/test", Token: b.token, AccessLog: &b.access, Logger: slog.New(slog.DiscardHandler), DiskReserve: 1,
		Storage: seedsvc.Storage{DataDir: filepath.Join(dir, "data"), MarkFile: filepath.Join(dir, "mark")},
		Clients: []seedsvc.Client{{Name: "me", UID: new(uint32(os.Getuid())), Tables: []string{"t*", "exact"}}},
	}
	for _, edit := range edits {
		edit(&b.cfg)
	}
	vkey := must.Get(seedsvc.Create(b.cfg.Origin, b.cfg.Storage, "", func() (seedsvc.Token, error) { return b.token, nil }))
	b.trust = must.Get(proof.ParseTrust([]byte("log " + vkey + "\nquorum none")))
	b.http = &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", b.socket)
	}}}
	b.start()
	t.Cleanup(b.stop)
	return b
}

func (b *box) start() {
	b.Service, b.served = must.Get(seedsvc.Open(b.cfg)), make(chan error)
	socket := must.Get(net.Listen("unix", b.socket))
	go func(service *seedsvc.Service) { b.served <- service.Serve(socket) }(b.Service)
}

func (b *box) stop() {
	if b.Service != nil {
		b.http.CloseIdleConnections()
		if err := errors.Join(b.Shutdown(context.Background()), <-b.served); err != nil {
			b.t.Error(err)
		}
		b.Service = nil
	}
}

// description is the OpenAPI file, made to refuse members that it does not list.
var description = sync.OnceValue(func() routers.Router {
	doc := must.Get(openapi3.NewLoader().LoadFromFile("../docs/openapi.yaml"))
	for _, schema := range doc.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return must.Get(legacy.NewRouter(doc))
})

// call makes a request, and holds its reply to the OpenAPI description. So too a
// single request that succeeds.
func (b *box) call(method, path, body string) (int, []byte) {
	b.t.Helper()
	request := must.Get(http.NewRequest(method, "http://cutcard"+path, strings.NewReader(body)))
	response := must.Get(b.http.Do(request)) //nolint:bodyclose // it is, below
	defer response.Body.Close()
	reply := must.Get(io.ReadAll(response.Body))

	request = must.Get(http.NewRequest(method, strings.Replace(path, ".p/", ".p-", 1), strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	route, params, err := description().FindRoute(request)
	if err == nil && route.Operation != nil {
		input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: params}
		err = openapi3filter.ValidateResponse(b.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(reply)),
		})
		if err == nil && response.StatusCode == 200 && !bytes.Contains(reply, []byte(`{"error":`)) {
			err = openapi3filter.ValidateRequest(b.t.Context(), input)
		}
	} else if response.StatusCode != 200 {
		err = nil // a route that does not exist
	}
	if err != nil {
		b.t.Errorf("%s %s departs from the OpenAPI description: %.2000v", method, path, err)
	}
	return response.StatusCode, reply
}

// ok requires a 200, and decodes it.
func ok[T any](b *box, method, path, body string) (reply T) {
	b.t.Helper()
	status, text := b.call(method, path, body)
	if err := json.Unmarshal(text, &reply); status != 200 || err != nil {
		b.t.Fatalf("%s %s %.200s: %d %s (%v)", method, path, body, status, text, err)
	}
	return reply
}

// step takes a step such as "t/hands/1/commit".
func (b *box) step(path, body string) wire.Reply {
	b.t.Helper()
	return ok[wire.Reply](b, "POST", "/v1/tables/"+path, body)
}

// refused requires an error with this code and phrase, and that nothing was logged.
func (b *box) refused(code wire.Code, phrase, method, path, body string) {
	b.t.Helper()
	before := b.Status().Size
	status, text := b.call(method, path, body)
	var reply wire.Reply
	if json.Unmarshal(text, &reply) != nil || reply.Error == nil || status != code.Status() || reply.Error.Code != code || !strings.Contains(reply.Error.Message, phrase) {
		b.t.Errorf("%s %s %.100q: %d %.300s, want %s with %q", method, path, body, status, text, code, phrase)
	}
	if b.Status().Size != before {
		b.t.Errorf("%s %s %.100q was logged", method, path, body)
	}
}

func (b *box) audit() proof.Report {
	b.t.Helper()
	read := func(path string) ([]byte, error) {
		_, data := b.call("GET", "/log/"+path, "")
		return data, nil
	}
	audit := proof.NewAudit(b.trust)
	must.Do(audit.Advance(string(must.Get(read("checkpoint"))), read))
	report := audit.Report()
	if report.Verdict != proof.Valid {
		b.t.Errorf("the audit found %+v", report.Findings)
	}
	return report
}
