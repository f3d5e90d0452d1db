// Package page holds the built verifier page, whose source is in shuffle/web,
// and serves it.
package page

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
)

//go:embed all:built
var built embed.FS

const index = "index.html"

// ErrNotBuilt is Open's answer in a program that `go install` or `go build` made alone.
var ErrNotBuilt = errors.New("this publisher was built without the verifier page; " +
	"to get it, run `make build` in a clone of Cutcard and use bin/cutcard-publish, or install the package")

// A Page is index.html and the content-hashed files under assets/. It compresses
// each once, so a later request costs only a copy.
type Page struct {
	names  []string // index.html is last
	files  map[string]file
	policy string
}

// Open returns the page that is built into this program.
func Open() (*Page, error) { return openIn(built) }

func openIn(root fs.FS) (*Page, error) {
	const dir = "built/site/"
	assets, _ := fs.Glob(root, dir+"assets/*") // only a bad pattern fails
	s := &Page{files: map[string]file{}}
	for _, name := range append(assets, dir+index) {
		plain, err := fs.ReadFile(root, name)
		if err != nil {
			return nil, ErrNotBuilt
		}
		name = strings.TrimPrefix(name, dir)
		s.names, s.files["/"+name] = append(s.names, name), newFile(name, plain)
	}
	s.files["/"] = s.files["/"+index]
	policy := policyTag.FindSubmatch(s.files["/"].plain)
	if policy == nil {
		return nil, errors.New("the verifier page has no content security policy: run `make build`")
	}
	s.policy = string(policy[1]) + "; frame-ancestors 'none'" // which a meta tag cannot say
	return s, nil
}

// Write puts the page in the public folder. It leaves older assets, for pages that are still open.
func (s *Page) Write(files *folder.Folder) error {
	for _, name := range s.names {
		if written, _ := files.Has(folder.Public + name); written && name != index {
			continue // an asset is named by its content
		}
		if err := files.Put(folder.Public+name, s.files["/"+name].plain); err != nil {
			return err
		}
	}
	return nil
}

var policyTag = regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="([^"]+)">`)

type file struct {
	plain                     []byte
	compressed                map[string]func() []byte // by content coding
	contentType, caching, sum string
}

// The system's own table of types varies, and nosniff makes a wrong one fatal.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".txt":  "text/plain; charset=utf-8",
	".wasm": "application/wasm",
}

func newFile(name string, plain []byte) file {
	compressed := map[string]func() []byte{
		"gzip": sync.OnceValue(func() []byte { return gzipped(plain) }),
		"zstd": sync.OnceValue(func() []byte { return zstdCompressed(plain) }),
	}
	caching := "public, max-age=31536000, immutable"
	if name == index {
		caching = "no-cache"
	}
	sum := sha256.Sum256(plain)
	return file{plain, compressed, contentTypes[path.Ext(name)], caching, fmt.Sprintf("%x", sum[:16])}
}

func gzipped(plain []byte) []byte {
	var buffer bytes.Buffer // which cannot fail
	compressor := gzip.NewWriter(&buffer)
	_, _ = compressor.Write(plain)
	_ = compressor.Close()
	return buffer.Bytes()
}

func zstdCompressed(plain []byte) []byte {
	const window = 8 << 20 // the most that HTTP allows (RFC 9659)
	compressor, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression),
		zstd.WithWindowSize(window), zstd.WithEncoderConcurrency(1)) // only a bad option fails
	return compressor.EncodeAll(plain, nil)
}

// ServeHTTP serves the page at /, /index.html and /assets/, and 404 elsewhere.
func (s *Page) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", s.policy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	f, found := s.files[r.URL.Path]
	if !found {
		http.NotFound(w, r)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the page can only be read", http.StatusMethodNotAllowed)
		return
	}
	body, tag := f.plain, f.sum
	for _, coding := range []string{"zstd", "gzip"} {
		if accepts(r, coding) {
			body, tag = f.compressed[coding](), f.sum+"-"+coding
			header.Set("Content-Encoding", coding)
			break
		}
	}
	header.Set("Cache-Control", f.caching)
	header.Set("Content-Type", f.contentType)
	header.Set("ETag", `"`+tag+`"`)
	header.Add("Vary", "Accept-Encoding")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

func accepts(r *http.Request, wanted string) bool {
	for offer := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		if coding, params, err := mime.ParseMediaType(offer); err == nil && coding == wanted {
			weight, err := strconv.ParseFloat(params["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}
