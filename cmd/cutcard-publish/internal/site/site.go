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
	plainText  = "text/plain; charset=utf-8"
	jsonText   = "application/json"
	revalidate = "no-cache"
	immutable  = "public, max-age=31536000, immutable"
)

var listingPath = regexp.MustCompile(`^anchors/[0-9]{1,20}/0x[0-9a-f]{40}/[0-9]{1,20}$`)

// Open writes the verifier page and the trust file to the public folder, and
// returns the handler that serves them with the log and its hands.
func Open(files *folder.Folder, trust []byte, find HandFinder, logger *slog.Logger) (http.Handler, error) {
	verifier, err := page.Open()
	if err != nil {
		return nil, err
	}
	if err := verifier.Write(files); err != nil {
		return nil, err
	}
	s := &site{files, &failures{logger: logger}}
	mux := Hands(find, logger)
	mux.Handle("GET /", verifier)
	mux.Handle("GET /trust", s.static(plainText, revalidate, nil))
	mux.Handle("GET /checkpoint", s.static(plainText, revalidate, nil))
	mux.Handle("GET /tile/", s.static("application/octet-stream", immutable, isTile))
	mux.Handle("GET /anchors/", s.static(jsonText, revalidate, listingPath.MatchString))
	return mux, files.Put(folder.Public+"trust", trust)
}

type site struct {
	files    *folder.Folder
	failures *failures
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
func (s *site) static(contentType, caching string, named func(string) bool) http.HandlerFunc {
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
