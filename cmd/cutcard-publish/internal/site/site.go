// Package site is the publisher's public face. It has no way to reach the
// appliance, a witness or a node: every answer comes from the disk.
package site

import (
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/page"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	trustPath = folder.Public + "trust"

	plainText  = "text/plain; charset=utf-8"
	jsonText   = "application/json"
	revalidate = "no-cache"
	immutable  = "public, max-age=31536000, immutable"
)

var listingPath = regexp.MustCompile(`^anchors/[0-9]{1,20}/0x[0-9a-f]{40}/[0-9]{1,20}$`)

// A Site serves the verifier page, the trust file, the log and its hands.
type Site struct {
	http.Handler
	files    *folder.Folder
	trust    []byte
	page     *page.Page // nil in a program that was built without it
	failures *failures
}

// Open writes the verifier page and the trust file to the public folder.
func Open(files *folder.Folder, trust []byte, find HandFinder, logger *slog.Logger) (*Site, error) {
	mux := Hands(find, logger)
	s := &Site{Handler: mux, files: files, trust: trust, failures: &failures{logger: logger}}
	switch verifier, err := page.Open(); {
	case errors.Is(err, page.ErrNotBuilt):
		logger.Warn("publishing without the page", "cause", err)
		mux.Handle("GET /{$}", public(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "Check hands with `cutcard verify`, since "+err.Error()+".", http.StatusNotFound)
		}))
	case err != nil:
		return nil, err
	default:
		s.page = verifier
		mux.Handle("GET /", verifier)
	}
	mux.Handle("GET /trust", s.static(plainText, revalidate, nil))
	mux.Handle("GET /checkpoint", s.static(plainText, revalidate, nil))
	mux.Handle("GET /tile/", s.static("application/octet-stream", immutable, isTile))
	mux.Handle("GET /anchors/", s.static(jsonText, revalidate, listingPath.MatchString))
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

func isTile(path string) bool {
	_, err := proof.ParseTilePath(path)
	return err == nil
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

// static serves the files of the public folder whose names pass the test, if there is one.
func (s *Site) static(contentType, caching string, named func(string) bool) http.HandlerFunc {
	return public(func(w http.ResponseWriter, r *http.Request) {
		path := r.URL.Path[1:]
		if named != nil && !named(path) {
			http.NotFound(w, r)
			return
		}
		file, err := os.Open(s.files.Path(folder.Public + path))
		if errors.Is(err, fs.ErrNotExist) {
			http.Error(w, "not published, or held back", http.StatusNotFound)
			return
		}
		if err != nil {
			s.failures.answer(w, err)
			return
		}
		defer file.Close()
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Cache-Control", caching)
		// Last-Modified counts seconds, and a checkpoint changes faster.
		http.ServeContent(w, r, "", time.Time{}, file)
	})
}

type failures struct {
	logger  *slog.Logger
	lastLog atomic.Int64
}

// answer logs once a second at most, since the public decides how often it is called.
func (f *failures) answer(w http.ResponseWriter, err error) {
	if now := time.Now().Unix(); f.lastLog.Swap(now) != now {
		f.logger.Error("cannot answer a public request", "cause", err)
	}
	http.Error(w, "the publisher cannot read its copy of the log", http.StatusInternalServerError)
}
