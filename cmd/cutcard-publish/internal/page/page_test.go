package page

import (
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"
)

var handler = sync.OnceValues(Open)

func request(t *testing.T, method, path string, header http.Header) *httptest.ResponseRecorder {
	t.Helper()
	h, err := handler()
	if err != nil {
		t.Fatal(err)
	}
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	r.Header = header
	h.ServeHTTP(w, r)
	return w
}

func TestEveryFileIsServedSmallAndCached(t *testing.T) {
	files, err := fs.Sub(built, "built/site")
	if err != nil {
		t.Fatal(err)
	}
	assets, _ := fs.Glob(files, "assets/*")
	home := request(t, "GET", "/", nil).Body.String()
	total := 0
	for _, name := range append(assets, index) {
		want, _ := fs.ReadFile(files, name)
		w := request(t, "GET", "/"+name, http.Header{"Accept-Encoding": {"br, gzip;q=0.8"}})
		total += w.Body.Len()
		unzipped, err := gzip.NewReader(w.Body)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, _ := io.ReadAll(unzipped); !bytes.Equal(got, want) || w.Header().Get("Content-Type") == "" {
			t.Errorf("%s: wrong content, or no type", name)
		}
		forGood := strings.Contains(w.Header().Get("Cache-Control"), "max-age=31536000")
		if forGood != (name != index) || forGood && !strings.Contains(home, `"`+name+`"`) {
			t.Errorf("%s: cached for good is %v, or the page does not name it", name, forGood)
		}
		if plain := request(t, "GET", "/"+name, http.Header{"Accept-Encoding": {"gzip;q=0"}}); !bytes.Equal(plain.Body.Bytes(), want) {
			t.Errorf("%s: gzip was refused, yet the body is not plain", name)
		}
		if again := request(t, "GET", "/"+name, http.Header{"Accept-Encoding": {"gzip"}, "If-None-Match": w.Header()["Etag"]}); again.Code != http.StatusNotModified {
			t.Errorf("%s: revalidation got %d", name, again.Code)
		}
	}
	t.Logf("%d bytes gzipped", total)
	if len(assets) == 0 || total > 2_000_000 {
		t.Errorf("%d assets, %d bytes gzipped; the limit is 2 MB", len(assets), total)
	}
}

func TestZstdIsPreferred(t *testing.T) {
	w := request(t, "GET", "/", http.Header{"Accept-Encoding": {"gzip, deflate, br, zstd"}})
	decoder, err := zstd.NewReader(w.Body)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	got, err := io.ReadAll(decoder)
	if plain := request(t, "GET", "/", nil); err != nil || !bytes.Equal(got, plain.Body.Bytes()) ||
		w.Header().Get("Content-Encoding") != "zstd" || w.Header().Get("ETag") == plain.Header().Get("ETag") {
		t.Errorf("error %v, headers %v", err, w.Header())
	}
}

func TestPolicy(t *testing.T) {
	const want = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; style-src 'self'; connect-src 'self'; img-src data:; " +
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors 'none'"
	header := request(t, "GET", "/", nil).Header()
	if header.Get("Content-Security-Policy") != want || header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("headers %v", header)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/assets/", "/assets/old.js", "/../.gitignore"} {
		if w := request(t, "GET", path, nil); w.Code != http.StatusNotFound || w.Header().Get("Cache-Control") != "" {
			t.Errorf("%s: %d %v", path, w.Code, w.Header())
		}
	}
	if w := request(t, "POST", "/", nil); w.Code != http.StatusMethodNotAllowed {
		t.Errorf("POST: %d", w.Code)
	}
}

func TestAnUnbuiltPageNamesTheWayOut(t *testing.T) {
	if _, err := openIn(fstest.MapFS{"built/.gitignore": {}}); err == nil || !strings.Contains(err.Error(), "make build") {
		t.Errorf("error %v", err)
	}
}
