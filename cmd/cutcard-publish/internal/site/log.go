package site

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/shuffle/proof"
)

var listingPath = regexp.MustCompile(`^anchors/[0-9]{1,20}/0x[0-9a-f]{40}/[0-9]{1,20}$`)

// A Log is one of the logs that a site serves.
type Log struct {
	*mirror.Mirror
	Files      *folder.Folder
	FindAnchor mirror.AnchorFinder // nil without a chain
}

// routes serves one log at the root of a new mux.
func (s *Site) routes(log Log) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /hands/{table}/{n}", s.handDesk.hands(log, s.logs))
	mux.Handle("GET /anchors/", only(listingPath.MatchString, s.static(log.Files, jsonText, revalidate)))
	mux.Handle("GET /checkpoint", public(func(w http.ResponseWriter, r *http.Request) {
		if signed := log.Published().Signed; signed != "" {
			send(w, r, plainText, revalidate, strings.NewReader(signed))
		} else {
			s.refuseFile(w, fs.ErrNotExist)
		}
	}))
	tiles := s.static(log.Files, binary, immutable)
	if log.Public.Bucket() != "" {
		tiles = s.fromBucket(log)
	}
	mux.Handle("GET /tile/", only(isTile, tiles))
	return mux
}

// byOrigin serves every log below /logs/ORIGIN/. A new log's origin is not known at the start.
func (s *Site) byOrigin() http.HandlerFunc {
	var muxes []*http.ServeMux
	for _, log := range s.logs {
		muxes = append(muxes, s.routes(log))
	}
	return public(func(w http.ResponseWriter, r *http.Request) {
		found := http.NotFoundHandler()
		longest := 0 // one origin may begin another
		for i, log := range s.logs {
			prefix := "/logs/" + log.Origin()
			if strings.HasPrefix(r.URL.Path, prefix+"/") && len(prefix) > longest {
				found, longest = http.StripPrefix(prefix, muxes[i]), len(prefix)
			}
		}
		r.URL.RawPath = "" // so that an origin may be escaped or not
		found.ServeHTTP(w, r)
	})
}

func isTile(path string) bool {
	_, err := proof.ParseTilePath(path)
	return err == nil
}

func only(named func(path string) bool, handler http.HandlerFunc) http.HandlerFunc {
	return public(func(w http.ResponseWriter, r *http.Request) {
		if named(r.URL.Path[1:]) {
			handler(w, r)
		} else {
			http.NotFound(w, r)
		}
	})
}

// static serves files of the public folder.
func (s *Site) static(files *folder.Folder, contentType, caching string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		file, err := os.Open(files.Path(folder.Public + r.URL.Path[1:]))
		if err != nil {
			s.refuseFile(w, err)
			return
		}
		defer file.Close()
		send(w, r, contentType, caching, file)
	}
}

// fromBucket is for a site without a CDN. It keeps its turn while it writes, since each tile is then in memory.
func (s *Site) fromBucket(log Log) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.tileDesk.inTurn(r.Context(), func() error {
			tile, err := log.Public.Read(r.URL.Path[1:])
			if err == nil {
				send(w, r, binary, immutable, bytes.NewReader(tile))
			}
			return err
		})
		if err != nil {
			s.refuseFile(w, err)
		}
	}
}

func (s *Site) refuseFile(w http.ResponseWriter, err error) {
	if errors.Is(err, fs.ErrNotExist) {
		http.Error(w, "not published, or held back", http.StatusNotFound)
		return
	}
	s.tileDesk.refuse(w, err)
}

func send(w http.ResponseWriter, r *http.Request, contentType, caching string, content io.ReadSeeker) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", caching)
	// Last-Modified counts seconds, and a checkpoint changes faster.
	http.ServeContent(w, r, "", time.Time{}, content)
}
