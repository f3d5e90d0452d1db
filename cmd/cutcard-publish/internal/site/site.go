// Package site is the publisher's public face. It has no way to reach the
// appliance, a witness or a node: every answer comes from the publisher's own copy.
package site

import (
	"errors"
	"log/slog"
	"net/http"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/page"
)

const (
	trustPath = folder.Public + "trust"

	plainText  = "text/plain; charset=utf-8"
	jsonText   = "application/json"
	binary     = "application/octet-stream"
	revalidate = "no-cache"
	immutable  = "public, max-age=31536000, immutable"
)

// A Site serves the verifier page, the trust file, and each log with its hands.
type Site struct {
	http.Handler
	// Internal is for game servers, with a queue that the public cannot fill.
	Internal *http.ServeMux

	logs               []Log
	files              *folder.Folder // the current log's
	trust              []byte
	page               *page.Page // nil in a program that was built without it
	handDesk, tileDesk *desk
}

// Open takes the logs oldest first, so the current one is last. It writes the verifier page and the trust file to
// that one's public folder.
func Open(logs []Log, trust []byte, logger *slog.Logger) (*Site, error) {
	current := logs[len(logs)-1]
	s := &Site{logs: logs, files: current.Files, trust: trust, handDesk: newDesk(logger), tileDesk: newDesk(logger)}
	mux := s.routes(current)
	s.Handler = mux
	switch verifier, err := page.Open(); {
	case errors.Is(err, page.ErrNotBuilt):
		logger.Warn("publishing without the page", "cause", err)
		mux.Handle("GET /", public(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "Check hands with `cutcard verify`, since "+err.Error()+".", http.StatusNotFound)
		}))
	case err != nil:
		return nil, err
	default:
		s.page = verifier
		mux.Handle("GET /", verifier)
	}
	mux.Handle("GET /trust", public(s.static(s.files, plainText, revalidate)))
	mux.Handle("GET /logs/", s.byOrigin())

	own := newDesk(logger)
	s.Internal = http.NewServeMux()
	s.Internal.Handle("GET /hands/{table}/{n}", own.hands(current, logs))
	s.Internal.Handle("POST /proofs", own.proofs(current))
	return s, s.write()
}

// Mend writes the page and the trust file again, if the public folder has lost them.
func (s *Site) Mend() error {
	if there, err := s.files.Has(trustPath); there || err != nil {
		return err
	}
	return s.write()
}

func (s *Site) write() error {
	if s.page != nil {
		if err := s.page.Write(s.files); err != nil {
			return err
		}
	}
	return s.files.Put(trustPath, s.trust)
}

// public lets any site's script read the answer, and keeps a refusal out of caches.
func public(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		handler(w, r)
	}
}
