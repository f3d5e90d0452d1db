package bucket_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

func TestMain(m *testing.M) {
	minio.DefaultRetryCap = time.Millisecond
	rig.Main(m)
}

func open(t *testing.T, location string) *bucket.Bucket {
	t.Helper()
	b, err := bucket.Open(location)
	rig.Check(t, err)
	return b
}

func wantObject(t *testing.T, b *bucket.Bucket, name string, want []byte) {
	t.Helper()
	if got, err := b.Get(t.Context(), name); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%s is %.40q, %v; want %.40q", name, got, err, want)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want an error with %q that is not a missing object", err, phrase)
	}
}

func TestObjectsAreStoredAsTlogTilesAsks(t *testing.T) {
	for name, server := range map[string]*rig.Bucket{"plain": rig.NewBucket(t), "locked": rig.NewLockedBucket(t)} {
		t.Run(name, func(t *testing.T) {
			b, ctx, bundle := open(t, server.Below("a log/")), t.Context(), bytes.Repeat([]byte("record\n"), 1000)
			if _, err := b.Get(ctx, "checkpoint"); !errors.Is(err, fs.ErrNotExist) {
				t.Fatal("a missing object gave ", err)
			}
			for range 2 {
				rig.Check(t, b.Create(ctx, "tile/entries/000", bundle))
			}
			if err := b.Create(ctx, "tile/entries/000", bundle[1:]); !errors.Is(err, bucket.ErrOtherBytes) {
				t.Fatal("other bytes gave ", err)
			}
			wantObject(t, b, "tile/entries/000", bundle)
			info, err := server.Client.StatObject(ctx, server.Name, "a log/tile/entries/000", minio.StatObjectOptions{})
			rig.Check(t, err)
			if info.Size > 200 || info.Metadata.Get("Content-Encoding") != "gzip" ||
				!strings.Contains(info.Metadata.Get("Cache-Control"), "immutable") ||
				(info.Metadata.Get("X-Amz-Object-Lock-Mode") == "COMPLIANCE") != (name == "locked") {
				t.Errorf("the bundle has %d bytes and %v", info.Size, info.Metadata)
			}
			for _, text := range []string{"first", "second"} {
				rig.Check(t, b.Replace(ctx, "checkpoint", []byte(text)))
				wantObject(t, b, "checkpoint", []byte(text))
			}
			rig.Check(t, b.Delete(ctx, "checkpoint"))
			if _, err := b.Get(ctx, "checkpoint"); !errors.Is(err, fs.ErrNotExist) {
				t.Fatal("a deleted object gave ", err)
			}
		})
	}
}

func TestTheLoserOfARaceOverwritesNothing(t *testing.T) {
	server := rig.NewBucket(t)
	winner := open(t, server.URL)
	loser := open(t, server.Behind(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if r.Method == http.MethodPut {
			if err := winner.Create(r.Context(), "tile/0/000", []byte("first")); err != nil {
				t.Error(err)
			}
		}
		s3.ServeHTTP(w, r)
	}))
	if err := loser.Create(t.Context(), "tile/0/000", []byte("second")); !errors.Is(err, bucket.ErrOtherBytes) {
		t.Error("the loser got ", err)
	}
	wantObject(t, winner, "tile/0/000", []byte("first"))
}

func slowDown(w http.ResponseWriter) {
	w.WriteHeader(http.StatusServiceUnavailable)
	fmt.Fprint(w, "<Error><Code>SlowDown</Code></Error>")
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	var requests atomic.Int64
	b := open(t, rig.NewBucket(t).Behind(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		if requests.Add(1)%3 != 0 {
			slowDown(w)
			return
		}
		s3.ServeHTTP(w, r)
	}))
	rig.Check(t, b.Create(t.Context(), "tile/entries/000", []byte("records")))
	wantObject(t, b, "tile/entries/000", []byte("records"))
}

func TestTroubleIsNamed(t *testing.T) {
	server := rig.NewBucket(t)
	behind := func(answer http.HandlerFunc) string {
		return server.Behind(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { answer(w, r) })
	}
	var closed string
	t.Run("a server that stops", func(t *testing.T) { closed = server.Behind(t, nil) })
	rig.Check(t, open(t, server.URL).Create(t.Context(), "big/tile/entries/000", make([]byte, bucket.MaxSize+1)))
	for phrase, location := range map[string]string{
		"is unreachable":       closed,
		"too slow":             behind(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }) + "&timeout=50ms",
		"limiting the rate":    behind(func(w http.ResponseWriter, _ *http.Request) { slowDown(w) }),
		"answered 500":         behind(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(500) }),
		"no bucket named typo": strings.Replace(server.URL, server.Name, "typo", 1),
		"larger than any":      server.Below("big"),
	} {
		_, err := open(t, location).Get(t.Context(), "tile/entries/000")
		wantError(t, err, phrase)
	}
	t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	wantError(t, open(t, server.URL).Create(t.Context(), "checkpoint", nil), "check the credentials")
}

func TestWrongAddressesAreRefused(t *testing.T) {
	for location, phrase := range map[string]string{
		"s3://":                              "name must follow",
		"s3://localhost:9000/hands":          "?endpoint=URL",
		"s3://key:hunter2@hands":             "takes no credentials",
		"s3://key:hunter2/x@hands":           "is written s3://",
		"s3://hands?secret=hunter2":          "endpoint, region and timeout",
		"s3://hands?timeout=0":               "above zero",
		"s3://hands?endpoint=localhost:9000": "must be https://",
	} {
		_, err := bucket.Open(location)
		if wantError(t, err, phrase); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%v shows the secret", err)
		}
	}
}

func TestCredentialsComeFromTheSharedFileToo(t *testing.T) {
	server, file := rig.NewBucket(t), filepath.Join(t.TempDir(), "credentials")
	text := fmt.Sprintf("\ufeff[default]\r\naws_access_key_id = %s\r\naws_secret_access_key = %s \r\n",
		os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"))
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	rig.Check(t, os.WriteFile(file, []byte(text), 0o600))
	rig.Check(t, open(t, server.URL).Replace(t.Context(), "checkpoint", []byte("text")))
}

func TestTheDaemonLinksNoS3Library(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "github.com/cutcard/cutcard/cmd/cutcardd").Output()
	rig.Check(t, err)
	if bytes.Contains(out, []byte("minio")) {
		t.Error("cutcardd imports minio-go")
	}
}
