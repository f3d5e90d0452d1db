package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func prunableBox(t *testing.T) *box {
	b := newBox(t)
	b.EditConfig("", noMinimumAge)
	b.serve()
	return b
}

func (b *box) cutcard(command string, args ...string) rig.Result {
	b.t.Helper()
	return rig.Run(b.t, "cutcard", append([]string{command, "--trust", b.TrustFile}, args...)...)
}

func TestALockedBucketServesEveryCommand(t *testing.T) {
	t.Parallel()
	b, dest := prunableBox(t), rig.NewLockedBucket(t).Below("log1")
	steps := rig.NewFaceDown("t-down", 1, 3).Steps()
	steps[0] = steps[0].WithRef("123456789")
	b.DoFaceDown(steps...)
	b.fill("t")
	admin, state := b.Path("admin.sock"), b.Path("audit")

	b.cutcard("archive", b.Socket, dest).Want(t, 0, "The archive has 3")
	b.cutcard("archive", "--prune", admin, "--keep", "30d", b.Socket, dest).Want(t, 0, "of which 0 are new", "pruned 0 records")
	b.cutcard("audit", "--state", state, dest).Want(t, 0, "starts at the first record")
	b.cutcard("archive", "--prune", admin, "--keep", "1ms", "--metrics", b.Path("archive.prom"), b.Socket, dest).
		Want(t, 0, "pruned 256 records")
	metrics := string(must.Get(os.ReadFile(b.Path("archive.prom"))))
	for _, rule := range alertRules(t, "archive-alerts.yml") {
		for _, word := range strings.FieldsFunc(rule.Expr, func(r rune) bool { return strings.ContainsRune(" ()", r) }) {
			if strings.HasPrefix(word, "cutcard_") && !strings.Contains(metrics, "\n"+word+" ") {
				t.Errorf("%s needs %s", rule.Alert, word)
			}
		}
	}

	b.cutcard("audit", b.Socket).Want(t, 2, "has been pruned")
	b.cutcard("find", "--ref", "123456789", b.Socket).Want(t, 2, "search the archive")
	b.cutcard("find", "--ref", " 123456789\r", "--dir", b.Path("found"), dest).Want(t, 0, "t-down  1", "Hands found: 1,")
	b.cutcard("verify", b.Path("found/t-down.1.json")).Want(t, 0)
	since := time.Now().Add(-time.Hour).Format(time.RFC3339)
	b.cutcard("find", "--table", "t", "--from", since, dest).Want(t, 0, "Hands found: 100,")
	b.cutcard("export", "--table", "t", "--from", since, dest).Want(t, 0, ": 100.")
	b.cutcard("stats", dest).Want(t, 2, "87 hands played")

	// The state goes on at the pruned box, and then at the archive as that grows.
	b.fill("t2")
	if out := b.cutcard("audit", "--state", state, "--json", b.Socket); !strings.Contains(out.Want(t, 0), `"played": 173`) || out.Stderr != "" {
		t.Error(out)
	}
	b.fill("t3")
	b.cutcard("archive", b.Socket, dest).Want(t, 0, "601 are new")
	follower := rig.Start(t, rig.Command(t, "cutcard", "audit", "--trust", b.TrustFile, "--state", state, "--follow", dest))
	follower.Await(t, "valid: ")
	b.cutcard("audit", "--state", state, dest).Want(t, 2, "another audit")
	if code := follower.Signal(syscall.SIGTERM); code != 0 {
		t.Errorf("the follower exited with %d", code)
	}

	moved := b.Path("moved")
	b.cutcard("archive", b.Socket, moved).Want(t, 2, "cutcard archive OLD NEW")
	b.cutcard("archive", dest, moved).Want(t, 0)
	if played := b.Audit(moved).Total.Played; played != 259 {
		t.Errorf("the moved archive has %d hands", played)
	}
}

func TestNothingIsPrunedFromABucketInTrouble(t *testing.T) {
	t.Parallel()
	b, server := prunableBox(t), rig.NewBucket(t)
	b.fill("t1")
	b.fill("t2")
	b.cutcard("archive", b.Socket, server.URL).Want(t, 0)
	refused := func(dest string, phrases ...string) {
		t.Helper()
		rig.Run(t, "cutcard", b.archiveArgs(dest, b.Path("admin.sock"), 0)...).Want(t, 2, phrases...)
		if b.pruned() != 0 {
			t.Fatalf("records were pruned despite %q", phrases)
		}
	}
	at := func(path string, answer func(http.ResponseWriter, *http.Request)) string {
		return server.Behind(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
			if strings.HasSuffix(r.URL.Path, path) {
				answer(w, r)
				return
			}
			s3.ServeHTTP(w, r)
		})
	}
	stored := must.Get(bucket.Open(server.URL))
	for _, path := range []string{"tile/entries/001", "tile/0/001", "tile/1/000.p/2"} {
		changed := must.Get(stored.Get(t.Context(), path))
		changed[40] ^= 1
		refused(at(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			_, _ = w.Write(changed)
		}), "nothing was pruned", "the checkpoint")
	}
	refused(at("tile/entries/001", func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	})+"&timeout=3s", "too slow")
	refused(at("tile/entries/001", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }),
		"nothing was pruned", "limiting the rate")

	rig.Check(t, server.Client.RemoveObject(t.Context(), server.Name, "tile/entries/001", minio.RemoveObjectOptions{}))
	refused(server.URL, "tile/entries/001 is missing", "--recopy-from 256")
	b.cutcard("audit", server.URL).Want(t, 2, "tile/entries/001")
	rig.Run(t, "cutcard", append(b.archiveArgs(server.URL, b.Path("admin.sock"), 0), "--recopy-from", "256")...).
		Want(t, 0, "pruned 512 records")
	b.Audit(server.URL)

	public := rig.NewBucket(t)
	rig.Check(t, must.Get(bucket.Open(public.URL)).Claim(t.Context(), bucket.Public))
	b.cutcard("archive", b.Socket, public.Below("archive")).Want(t, 2, "share a bucket with the public log")
}

func TestArchiveAndFindRefuseWrongCalls(t *testing.T) {
	t.Parallel()
	b := prunableBox(t)
	dest := filepath.Join(t.TempDir(), "archive")
	for args, phrase := range map[string]string{
		"--prune admin.sock":                   "go together",
		"--keep 30d":                           "go together",
		"--prune admin.sock --keep 30":         "such as 30d",
		"--prune admin.sock --keep-records -1": "below zero",
		"--keep 30d --prune " + b.Socket:       "give the admin socket",
		"--keep 30d --prune " + b.Path("none"): "is the daemon running",
	} {
		b.cutcard("archive", append(strings.Fields(args), b.Socket, dest)...).Want(t, 2, phrase)
	}
	for args, phrase := range map[string]string{
		"--json":                            "say what to find",
		"--ref=":                            "ref",
		"--ref #123":                        "ref",
		"--context abc":                     "64 hex digits",
		"--table t --from 2026-12-25T17:00": "with its zone",
	} {
		b.cutcard("find", append(strings.Fields(args), dest)...).Want(t, 2, phrase)
	}
}
