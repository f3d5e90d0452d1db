package publisher_test

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/shelf"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestTheLogAndItsHandsArePublished(t *testing.T) {
	h := newHouse(t)
	h.playMany("old", 1, 100)
	h.publish()
	h.awaitPublished()
	h.playMany("old", 101, 200)
	played := h.Play("eu:t-1", 1)
	h.commit("eu:t-1", 2)
	h.awaitPublished()

	static := httptest.NewServer(http.FileServer(http.Dir(h.public(""))))
	defer static.Close()
	for _, location := range []string{h.url, static.URL, h.public("")} {
		if report := h.Audit(location); report.Size != h.size() || report.Total != (proof.Counts{Played: 201, Open: 1}) {
			t.Errorf("%s: %+v", location, report)
		}
	}
	if result := h.Trust.Verify(h.hand("eu:t-1", 1)); result.Verdict != proof.Valid || !slices.Equal(result.Cards, played.Cards) {
		t.Errorf("the published hand is not the one that was dealt: %+v", result)
	}
	h.verify(h.hand("old", 1)).Want(t, 0)
	h.verify(h.hand("eu:t-1", 2)).Want(t, 3)

	for path, caching := range map[string]string{"": "no-cache", "trust": "no-cache", "checkpoint": "no-cache", "hands/old/1": "no-cache",
		"tile/0/000": "immutable", "tile/entries/001": "immutable", "tile/0/009": "no-store", "hands/old/201": "no-store"} {
		if _, header, _, err := fetch(h.url + "/" + path); !strings.Contains(header.Get("Cache-Control"), caching) {
			t.Errorf("/%s: want %s, got %v %v", path, caching, header, err)
		}
	}
	for _, path := range []string{"hands/old/0", "hands/old/01", "hands/OLD/1", "hands/%3Cb%3E/1", "metrics", "tile/", "tile/0/001.p/50",
		"anchors/", "private/index.db", "tile/..%2f..%2fprivate%2findex.db"} {
		h.get(path, http.StatusNotFound)
	}
	if h.get("trust", http.StatusOK) != readText(h.TrustFile) || h.get("", http.StatusOK) != readText(h.public("index.html")) {
		t.Error("the trust file or the page is not the one on disk")
	}
	rig.Finish(t, h.command()).Want(t, 1, "in use by another cutcard-publish")

	t.Log("it serves on while the appliance is away, and rebuilds a lost index")
	h.Stop()
	h.awaitMetric(`task_up{task="follow"}`, 0)
	h.hand("old", 200)
	h.unpublish()
	rig.Check(t, os.Remove(h.Path("state/private/index.db")))
	h.publish()
	h.Start()
	h.awaitPublished()
	h.verify(h.hand("old", 200)).Want(t, 0)

	t.Log("a damaged copy is an error, never a hand that looks false")
	bundle := h.Path("state/public/tile/entries/000")
	rig.Check(t, os.WriteFile(bundle, []byte(strings.ReplaceAll(readText(bundle), "played", "voided")), 0o644))
	h.get("hands/old/1", http.StatusInternalServerError)
}

// leaks lists the public files that hold a reveal.
func (h *house) leaks() (paths []string) {
	rig.Check(h.t, filepath.WalkDir(h.public("tile"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(readText(path), "server-seed") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRevealsAreHeldBack(t *testing.T) {
	h := newHouse(t)
	h.hold = "forever"
	h.publish()
	h.commit("t", 1)
	h.awaitPublished()
	h.Audit(h.url) // nothing is withheld yet
	h.playMany("t", 1, 100)
	h.awaitPublished()

	if file := h.hand("t", 1); file.Deal == nil || h.Trust.Verify(file).Verdict != proof.Open || len(h.leaks()) > 0 {
		t.Fatalf("the hand is %+v, and reveals are in %q", file, h.leaks())
	}
	h.get("tile/0/000", http.StatusOK)
	h.get("tile/entries/000", http.StatusNotFound)
	h.audit(h.url).Want(t, 2, "tile/entries/000 is missing or withheld")
	if mode := must.Get(os.Stat(h.Path("state/private"))).Mode().Perm(); mode != 0o700 {
		t.Errorf("the held reveals are in a folder of mode %v", mode)
	}

	t.Log("a follower waits for them, and audits them once they are out")
	follower := h.follow(h.public(""))
	follower.Await(t, "waiting for tile/entries/000")
	h.hold = "200ms"
	h.publish()
	h.Play("t", 101)
	follower.Await(t, fmt.Sprintf("valid: %d of %[1]d records", h.size()))
	ended(follower, syscall.SIGINT).Want(t, 0, "t      101 ")
	h.verify(h.hand("t", 101)).Want(t, 0)
}

func TestATimedHoldEndsForEachRevealInTurn(t *testing.T) {
	h := newHouse(t)
	h.playMany("t", 1, 100)
	time.Sleep(2 * time.Millisecond) // records count milliseconds
	h.playMany("t", 101, 200)
	files := must.Get(folder.Open(h.Path("state")))
	shelves := mirror.Shelves{Public: shelf.OnDisk(files, folder.Public), Held: shelf.OnDisk(files, folder.Private)}
	replica := must.Get(mirror.Open(files, shelves, h.Trust, mirror.Hold{Duration: time.Hour}))
	defer replica.Close()
	rig.Check(t, replica.Publish(must.Get(replica.Follow(logsource.Socket(t.Context(), h.Socket)))))

	due := func(n uint64) time.Time {
		_, text := h.HTTP("GET", fmt.Sprint("/v1/tables/t/hands/", n), "")
		return h.Trust.Verify(must.Get(proof.ParseHandFile([]byte(text)))).Hand.Reveal.Time.Add(time.Hour)
	}
	rig.Check(t, replica.Release(due(1).Add(-time.Hour))) // the publisher's own clock starts its hold here
	for _, stage := range []struct {
		now     time.Time
		last    uint64 // the last hand that is revealed
		bundles int
	}{{due(1).Add(-time.Millisecond), 0, 0}, {due(100), 100, 1}, {due(200), 200, 3}} {
		rig.Check(t, replica.Release(stage.now))
		for _, n := range []uint64{1, 100, 101, 200} {
			file := must.Get(replica.Hand("t", n, nil)).(proof.HandFile)
			if (file.Reveal != nil) != (n <= stage.last) {
				t.Errorf("with %d hands due, hand %d has the reveal %v", stage.last, n, file.Reveal)
			}
		}
		if len(h.leaks()) != stage.bundles {
			t.Errorf("with %d hands due, reveals are in %q", stage.last, h.leaks())
		}
	}
}

func TestAFloodReachesNeitherTheApplianceNorItsGameServers(t *testing.T) {
	h := newHouse(t)
	h.playMany("t", 1, 100)
	var asked atomic.Int64 // of the appliance, for tiles
	proxy := &httputil.ReverseProxy{Transport: logsource.SocketTransport(h.Socket), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", "cutcard"
		if strings.HasPrefix(r.In.URL.Path, "/log/tile/") {
			asked.Add(1)
		}
	}}
	h.socket = serveOnSocket(t, proxy)
	h.publish()
	h.awaitPublished()
	before := asked.Load()

	ctx, stop := context.WithCancel(t.Context())
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	var answered atomic.Int64
	paths := []string{"hands/t/7", "hands/t/100", "hands/none/1", "checkpoint", "tile/entries/000", "tile/0/999"}
	for i := range 120 {
		flood.Go(func() {
			for ctx.Err() == nil {
				if status, _, body, err := fetch(h.url + "/" + paths[i%len(paths)]); !slices.Contains([]int{200, 404, 503}, status) {
					t.Errorf("got %d %.100q %v", status, body, err)
					return
				}
				answered.Add(1)
			}
		})
	}
	rig.Eventually(t, func() error { return atLeast(answered.Load(), 600) })
	if before == 0 || asked.Load() != before {
		t.Errorf("the appliance was asked %d times before the flood, and %d times by its middle", before, asked.Load())
	}
	h.Play("t", 101)
	h.awaitPublished()
	if status, _, body, err := fetch(h.internal + "/hands/t/101"); status != http.StatusOK {
		t.Errorf("a game server got %d %q %v", status, body, err)
	}
	stop()
	flood.Wait()
	h.publisher.Signal(syscall.SIGKILL)
	h.Play("t", 102)
}

func atLeast(got, want int64) error {
	if got < want {
		return fmt.Errorf("%d is less than %d", got, want)
	}
	return nil
}

// strace kills the publisher as it enters each kind of call that changes its
// folder, at the first such call of a thread and at later ones.
func TestItResumesAfterACrashAtEachKindOfWrite(t *testing.T) {
	h := newHouse(t)
	node := h.anchorOn(newAnvil(t), 1)
	h.publish()
	h.awaitPublished()
	h.unpublish()

	hands, size, last := uint64(0), h.size(), logsource.Head{}
	for _, point := range []string{
		"renameat:1", "renameat:3", "renameat:4", "renameat:7", "fsync:2", "fsync:6", "fsync:7", "fsync:11", "fsync:16",
		"unlinkat:2", "unlinkat:8", "unlinkat:13", "mkdirat:2", "pwrite64:2", "pwrite64:5", "pwrite64:8", "fdatasync:3", "fdatasync:4", "fdatasync:6",
	} {
		call, when, _ := strings.Cut(point, ":")
		call = strings.Replace(call, "renameat", "/^renameat", 1) // on Arm it is renameat2
		// With -D the publisher itself is the child.
		traced := exec.Command("strace", append([]string{"-D", "-f", "-o", os.DevNull, "-e", "trace=" + call,
			"-e", "inject=" + call + ":signal=KILL:when=" + when}, h.command().Args...)...)
		victim := rig.Start(t, traced)
		rig.Eventually(t, func() error {
			if victim.Exited() {
				return nil
			}
			if must.Get(proof.ParseCheckpoint(readText(h.public("checkpoint")))).Size == size {
				h.playMany("t", hands+1, hands+20)
				hands, size = hands+20, h.size()
			}
			return fmt.Errorf("the publisher has not come to %s", point)
		})
		if status := traced.ProcessState.Sys().(syscall.WaitStatus); status.Signal() != syscall.SIGKILL {
			t.Fatalf("%s: it ended in another way: %s", point, victim.Output())
		}

		left := must.Get(logsource.Open(t.Context(), h.public("")))
		head, audit := must.Get(left.Head(h.Trust)), proof.NewAudit(h.Trust)
		rig.Check(t, audit.Advance(head.Signed, left.Read))
		rig.Check(t, logsource.Consistent(left.Read, last, head))
		if report := audit.Report(); report.Verdict != proof.Valid || head.Size < last.Size {
			t.Fatalf("%s: after %d records, the crash left %+v", point, last.Size, report)
		}
		last = head
		t.Logf("%s: %d of %d records were public", point, head.Size, size)
	}
	h.publish()
	h.awaitMetric("anchored_records", h.size())
	h.audit(h.url, node.flags()...).Want(t, 0)
	for n := uint64(1); n <= hands; n += 19 {
		if file := h.hand("t", n); h.Trust.Verify(file).Verdict != proof.Valid || file.Anchor == nil {
			t.Fatalf("hand %d is %+v", n, file)
		}
	}
	if drafts := must.Get(os.ReadDir(h.Path("state/private/tmp"))); len(drafts) > 0 {
		t.Errorf("the crashes left %v", drafts)
	}
}

func TestAlertsAndTheManualNameRealMetrics(t *testing.T) {
	h := newHouse(t)
	h.witnessedBy(1, "quorum w0")
	h.anchorOn(newAnvil(t), 1)
	h.publish()
	h.awaitMetric("anchored_records", h.size())
	h.get("checkpoint", http.StatusOK)
	h.awaitMetric(`requests_total{code="200"}`, 1)
	_, _, text, err := fetch(h.internal + "/metrics")
	rig.Check(t, err)
	lint := exec.Command("promtool", "check", "metrics")
	lint.Stdin = strings.NewReader(text)
	rig.Finish(t, lint).Want(t, 0)

	names := regexp.MustCompile(`cutcard_publish_\w+`)
	for _, name := range names.FindAllString(readText(root+"deploy/prometheus/publish-alerts.yml"), -1) {
		if !strings.Contains(text, "# TYPE "+name+" ") {
			t.Errorf("an alert uses %s, which is not served", name)
		}
	}
}
