package publisher_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func (h *house) awaitFile(name string) {
	h.t.Helper()
	rig.Eventually(h.t, func() error {
		_, err := os.Stat(h.public(name))
		return err
	})
}

func TestItMendsItsFolder(t *testing.T) {
	h := newHouse(t)
	h.playMany("t", 1, 100)
	h.publish()
	h.awaitPublished()
	rig.Check(t, os.Rename(h.public(""), h.Path("gone")))
	h.publisher.Await(t, "has gone")
	h.awaitFile("checkpoint")
	h.awaitFile("index.html")
	h.Audit(h.url)

	h.unpublish()
	rig.Check(t, os.Truncate(h.Path("state/private/index.db"), 2*int64(os.Getpagesize())))
	h.publish()
	h.publisher.Await(t, "index.db is damaged")
	h.awaitMetric("copied_records", h.size())
	h.verify(h.hand("t", 100)).Want(t, 0)
}

func TestItOutlastsTheReaderOfItsStandardError(t *testing.T) {
	for _, fate := range []string{"gone", "stalled"} {
		t.Run(fate, func(t *testing.T) {
			h := newHouse(t)
			reader, writer, err := os.Pipe()
			rig.Check(t, err)
			defer reader.Close()
			defer writer.Close()
			if fate == "gone" {
				reader.Close()
			} else {
				rig.Check(t, writer.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
				_, _ = writer.Write(make([]byte, 1<<20)) // as much as the pipe holds
			}
			// Its first line comes before its first round.
			h.anchorOn(newAnvil(t), 1)
			publisher := h.command()
			publisher.Stderr = writer
			rig.Check(t, publisher.Start())
			defer func() { _, _ = publisher.Process.Kill(), publisher.Wait() }()
			h.awaitFile("checkpoint")
			h.Play("t", 1)
			rig.Eventually(t, func() error {
				return atLeast(must.Get(proof.ParseCheckpoint(readText(h.public("checkpoint")))).Size, h.size())
			})
		})
	}
}

// `go install` builds from the files that git has, so an overlay takes the built page away.
func TestItPublishesWithoutThePage(t *testing.T) {
	h := newHouse(t)
	site := must.Get(filepath.Abs("../page/built/site"))
	hidden := map[string]string{site + "/index.html": ""}
	for _, asset := range must.Get(filepath.Glob(site + "/assets/*")) {
		hidden[asset] = ""
	}
	overlay := h.write("overlay.json", string(must.Get(json.Marshal(map[string]any{"Replace": hidden}))))
	info, _ := debug.ReadBuildInfo() // to share the build cache with the other programs
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	program := h.Path("cutcard-publish")
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-ldflags=-w", "-overlay", overlay, "-o", program, "../..")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}

	h.Play("t", 1)
	h.publisher = rig.Start(t, exec.Command(program, h.command().Args[1:]...))
	h.url = "http://" + awaitMatch(t, h.publisher, `serving the log address=(\S+)`)
	h.publisher.Await(t, "make build")
	h.awaitFile("checkpoint")
	h.Audit(h.url)
	if home := h.get("", http.StatusNotFound); !strings.Contains(home, "make build") {
		t.Errorf("its home page is %q", home)
	}
}
