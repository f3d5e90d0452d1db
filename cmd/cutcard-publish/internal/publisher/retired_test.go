package publisher_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// awaitHand waits until path has a valid hand file with that commit.
func (h *house) awaitHand(path string, commit *proof.Receipt) (file proof.HandFile) {
	h.t.Helper()
	rig.Eventually(h.t, func() error {
		_, _, text, _ := fetch(h.url + "/" + path)
		file, _ = proof.ParseHandFile([]byte(text))
		if file.Reveal == nil || file.Commit.Record != commit.Record {
			return fmt.Errorf("%s has %q", path, text)
		}
		return nil
	})
	h.verify(file).Want(h.t, 0)
	return file
}

func TestARetiredLogIsServedBesideTheCurrentOne(t *testing.T) {
	h := newHouse(t)
	h.hold = "forever"
	node := h.anchorOn(newAnvil(t), 1)
	old := h.Play("t", 1).File.Commit
	h.publish()
	h.awaitMetric("anchored_records", h.size())
	h.unpublish()
	rig.Run(t, "cutcard", "archive", "--trust", h.TrustFile, h.Socket, h.Path("archive")).Want(t, 0)
	bundle := fmt.Sprint("/tile/entries/000.p/", h.size())
	h.Stop()

	next := rig.Dev(t)
	reused, fresh := next.Play("t", 1).File.Commit, next.Play("u", 1).File.Commit
	h.write("trust", "log "+next.Trust.Logs()[0]+"\n"+readText(h.TrustFile))
	rig.Check(t, os.Rename(h.Path("state"), h.Path("first")))
	origin := must.Get(proof.ParseCheckpoint(readText(h.Path("first/public/checkpoint")))).Origin
	h.socket, h.more = next.Socket, "[[retired]]\nstate_dir = 'first'\n"
	h.publish()
	h.verify(must.Get(proof.ParseHandFile([]byte(h.get("hands/t/1?oldest", http.StatusOK))))).Want(t, 3, origin)
	h.get("logs/"+origin+bundle, http.StatusNotFound)

	t.Log("its holds still end, and each way to name it gives its own hand")
	h.hold = "200ms"
	h.publish()
	for path, commit := range map[string]*proof.Receipt{
		"hands/t/1": reused, "hands/t/1?oldest": old, "hands/u/1?oldest": fresh,
		"hands/t/1?log=" + url.QueryEscape(origin): old, "logs/" + origin + "/hands/t/1": old,
	} {
		if file := h.awaitHand(path, commit); (file.Anchor != nil) != (commit == old) {
			t.Errorf("%s has the anchor %v", path, file.Anchor)
		}
	}
	for _, path := range []string{"hands/u/1?log=" + origin, "hands/t/1?log=other", "logs/other/hands/t/1", "logs/" + origin + "/private/index.db"} {
		h.get(path, http.StatusNotFound)
	}
	h.get("logs/"+origin+bundle, http.StatusOK)
	h.audit(h.url+"/logs/"+origin, node.flags()...).Want(t, 0)

	t.Log("a lost index is filled from its own tiles, and a lost folder from the archive")
	for _, loss := range [][2]string{{"first/private/index.db", ""}, {"first", "archive = 'archive'\n"}} {
		h.unpublish()
		rig.Check(t, os.RemoveAll(h.Path(loss[0])))
		if loss[1] != "" {
			rig.Finish(t, h.command()).Want(t, 1, "give its archive")
		}
		h.more += loss[1]
		h.publish()
		h.awaitHand("hands/t/1?oldest", old)
		h.awaitMetric(`task_up{task="retired"}`, 1)
	}
}

func TestAnOldLinkNeverMeansAHandOfTheNewLog(t *testing.T) {
	h := newHouse(t)
	archive := func(dir string) {
		rig.Run(t, "cutcard", "archive", "--trust", h.TrustFile, h.Socket, h.Path(dir)).Want(t, 0)
	}
	archive("short")
	h.Play("t", 1)
	h.publish()
	h.awaitPublished()
	h.unpublish()
	last := h.Play("t", 2).File.Commit
	archive("whole")
	h.Stop()

	next := rig.Dev(t)
	next.Play("t", 1)
	reused := next.Play("t", 2).File.Commit
	h.write("trust", "log "+next.Trust.Logs()[0]+"\n"+readText(h.TrustFile))
	rig.Check(t, os.Rename(h.Path("state"), h.Path("first")))
	h.socket = next.Socket
	retire := func(dir, archive string) {
		h.more = fmt.Sprintf("[[retired]]\nstate_dir = %q\narchive = %q\n", dir, archive)
		h.publish()
		h.awaitHand("hands/t/2", reused)
	}

	t.Log("while the old log is not yet copied")
	rig.Check(t, os.Mkdir(h.Path("empty"), 0o700))
	retire("lost", "empty")
	h.get("hands/t/2?oldest", http.StatusNotFound)

	t.Log("when its publisher stopped before its last hand")
	retire("first", "whole")
	h.awaitHand("hands/t/2?oldest", last)

	t.Log("when its index is lost, and its archive stops short")
	h.unpublish()
	rig.Check(t, os.Remove(h.Path("first/private/index.db")))
	retire("first", "short")
	h.awaitHand("hands/t/2?oldest", last)
}
