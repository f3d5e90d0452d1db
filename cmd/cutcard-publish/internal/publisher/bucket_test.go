package publisher_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// revealsIn lists the objects that show a seed.
func revealsIn(t *testing.T, b *rig.Bucket) (names []string) {
	opened := must.Get(bucket.Open(b.URL))
	for _, name := range must.Get(opened.List(t.Context(), "")) {
		if data, _ := opened.Get(t.Context(), name); strings.Contains(string(data), "server-seed") {
			names = append(names, name)
		}
	}
	return names
}

func (h *house) tilesOnDisk() (paths []string) {
	rig.Check(h.t, filepath.WalkDir(h.Path("state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, "/tile/") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// prune archives the log, and has the appliance drop all that it may.
func (h *house) prune(archive string) rig.Result {
	return rig.Run(h.t, "cutcard", "archive", "--trust", h.TrustFile, "--prune", h.Path("admin.sock"), "--keep-records", "0", h.Socket, archive)
}

func (h *house) awaitPruned(archive string, hand string) {
	h.t.Helper()
	rig.Eventually(h.t, func() error {
		h.prune(archive).Want(h.t, 0)
		if status, _ := h.HTTP("GET", "/v1/tables/"+hand, ""); status != http.StatusGone {
			return fmt.Errorf("the appliance answers %d for %s", status, hand)
		}
		return nil
	})
}

func TestTilesInBucketsAndHoldsThatStillHold(t *testing.T) {
	h := newHouse(t)
	public, private := rig.NewBucket(t), rig.NewBucket(t)
	h.hold, h.more = "forever", fmt.Sprintf("public_bucket = %q\nprivate_bucket = %q\n", public.Below("log"), private.Below("log"))
	h.publish()
	h.PlayFaceDown("down", 1)
	h.awaitPublished()
	h.Audit(public.Below("log"))
	for _, hands := range [][2]uint64{{1, 10}, {11, 100}, {101, 200}} {
		h.playMany("t", hands[0], hands[1])
		h.awaitPublished()
	}
	h.PlayFaceDown("down", 2)
	h.awaitPublished()

	t.Log("the archive may share the private bucket, even its prefix")
	h.awaitPruned(private.Below("log"), "t/hands/1")
	h.publish() // with nothing cached
	h.verify(h.hand("t", 1)).Want(t, 3)
	if result := h.Trust.VerifyFaceDown(h.faceDownHand(2)); result.Verdict != proof.Valid {
		t.Errorf("a face-down hand in a held bundle is %+v", result)
	}
	h.get("tile/entries/000", http.StatusNotFound)
	h.get("tile/0/000", http.StatusOK)
	if out, onDisk := revealsIn(t, public), h.tilesOnDisk(); len(out)+len(onDisk) > 0 {
		t.Fatalf("reveals are public in %q, and tiles are on disk in %q", out, onDisk)
	}

	h.hold = "200ms"
	h.publish()
	h.awaitMetric("released_records", h.size())
	h.verify(h.hand("t", 1)).Want(t, 0)
	for _, location := range []string{h.url, public.Below("log"), private.Below("log")} {
		if report := h.Audit(location); report.Total.Played != 202 {
			t.Errorf("%s: %+v", location, report)
		}
	}
	held, partials := must.Get(must.Get(bucket.Open(private.URL)).List(t.Context(), "log/held/")),
		must.Get(must.Get(bucket.Open(public.URL)).List(t.Context(), "log/tile/entries/000.p/"))
	if len(held)+len(partials) > 0 {
		t.Errorf("%q and %q are left behind", held, partials)
	}
	for name, want := range map[string]string{"checkpoint": "no-cache", "tile/entries/000": "immutable"} {
		object := must.Get(public.Client.StatObject(t.Context(), public.Name, "log/"+name, minio.StatObjectOptions{}))
		if got := object.Metadata.Get("Cache-Control"); !strings.Contains(got, want) {
			t.Errorf("a CDN would keep %s as %q", name, got)
		}
	}

	t.Log("neither bucket can be given the other's job")
	h.prune(public.Below("elsewhere")).Want(t, 2, "is not a private one")
	h.unpublish()
	for key, other := range map[string]*rig.Bucket{"public_bucket": private, "private_bucket": public} {
		h.more = fmt.Sprintf("%s = %q\n", key, other.Below("elsewhere"))
		rig.Finish(t, h.command()).Want(t, 1, key, "may share a bucket")
	}
}

func TestAFolderMovesToABucketThatThenFails(t *testing.T) {
	h := newHouse(t)
	h.playMany("t", 1, 200)
	h.publish()
	h.awaitPublished()

	var fault atomic.Value
	public := rig.NewBucket(t)
	h.more = fmt.Sprintf("public_bucket = %q\n", public.Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch {
		case fault.Load() == "refuse" && r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/entries/"):
			w.WriteHeader(http.StatusForbidden)
		case fault.Load() == "mix up" && strings.HasSuffix(r.URL.Path, "/tile/0/000"):
			w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
			_, _ = w.Write(make([]byte, 32*proof.TileWidth))
		default:
			server.ServeHTTP(w, r)
		}
	}))
	h.publish()
	h.awaitPublished()
	rig.Check(t, os.RemoveAll(h.public("tile")))
	before := h.Audit(public.URL).Size

	fault.Store("refuse")
	h.Play("t", 201)
	h.publisher.Await(t, "refuses access")
	h.verify(h.hand("t", 200)).Want(t, 0)
	if size := h.Audit(public.URL).Size; size != before {
		t.Errorf("a checkpoint of %d records went out without its bundle", size)
	}
	fault.Store("")
	h.awaitPublished()
	h.verify(h.hand("t", 201)).Want(t, 0)

	t.Log("a wrong object is an error, never a hand that looks false")
	fault.Store("mix up")
	h.publish()
	h.get("hands/t/1", http.StatusInternalServerError)
}

func TestANewPublisherStartsOnAPrunedLog(t *testing.T) {
	h := newHouse(t)
	h.PlayFaceDown("down", 1)
	h.playMany("t", 1, 200)
	h.awaitPruned(h.Path("archive"), "t/hands/1")
	h.publish()
	h.publisher.Await(t, "set archive in the config")
	h.get("checkpoint", http.StatusNotFound)

	t.Log("the archive is not taken on trust")
	bundle := h.Path("archive/tile/entries/001")
	sound := readText(bundle)
	rig.Check(t, os.WriteFile(bundle, []byte(strings.Replace(sound, "played", "voided", 1)), 0o600))
	h.more = `archive = "archive"`
	h.publish()
	h.publisher.Await(t, "tile/entries/001 is not what the checkpoint signs")
	rig.Check(t, os.WriteFile(bundle, []byte(sound), 0o600))
	h.awaitPublished()
	h.verify(h.hand("t", 1)).Want(t, 0)
	h.faceDownHand(1)
	h.Audit(h.url)

	t.Log("the appliance keeps what a stopped publisher has yet to copy")
	h.unpublish()
	h.playMany("t", 201, 400)
	h.prune(h.Path("archive")).Want(t, 0, "publisher")
	h.more = ""
	h.publish()
	h.awaitPublished()
	h.awaitPruned(h.Path("archive"), "t/hands/201")
	h.verify(h.hand("t", 201)).Want(t, 0)
}
