package publisher_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// provesFork checks saved evidence as the manual says a stranger can.
func (h *house) provesFork(path string) bool {
	var fork logsource.Fork
	rig.Check(h.t, json.Unmarshal([]byte(readText(path)), &fork))
	smaller, larger := must.Get(logsource.OpenHead(h.Trust, fork.Smaller)), must.Get(logsource.OpenHead(h.Trust, fork.Larger))
	return fork.Root != smaller.Root && tlog.CheckTree(fork.Proof, larger.Size, larger.Root, smaller.Size, fork.Root) == nil
}

func (h *house) savedEvidence() (proven, suspected int) {
	for _, path := range must.Get(filepath.Glob(h.Path("evidence/fork-*.json"))) {
		if h.provesFork(path) {
			proven++
		} else {
			suspected++
		}
	}
	return proven, suspected
}

func TestAForkIsRefusedAndKeptAsEvidence(t *testing.T) {
	h := newHouse(t)
	h.publish()
	h.Play("t", 1)
	h.awaitPublished()
	follower := h.follow(h.Socket)
	follower.Await(t, "valid: ")
	restore := h.snapshot()
	h.playMany("t", 2, 100)
	h.awaitPublished()
	follower.Await(t, fmt.Sprintf("valid: %d of", h.size()))
	published := h.get("checkpoint", http.StatusOK)

	h.unpublish()
	restore()
	h.publish()
	h.publisher.Await(t, "the log has forked") // it has the larger tree's hashes
	h.awaitMetric("forked", 1)
	follower.Await(t, "the log has gone back")
	if proven, suspected := h.savedEvidence(); proven != 0 || suspected != 1 || follower.Exited() {
		t.Errorf("the follower saved %d proofs and %d suspicions", proven, suspected)
	}

	h.playMany("t", 2, 120)
	ended(follower, 0).Want(t, 1, "the log has forked", "both checkpoints are in "+h.Path("evidence"))
	if proven, _ := h.savedEvidence(); proven != 1 || !h.provesFork(h.Path("state/private/fork.json")) {
		t.Errorf("the follower saved %d proofs, and the publisher %s", proven, readText(h.Path("state/private/fork.json")))
	}
	h.publish()
	h.publisher.Await(t, "the log has forked")
	if h.get("checkpoint", http.StatusOK) != published {
		t.Error("the second history was published")
	}
	h.Audit(h.url)
}

func TestANewLogIsNotTakenForARollback(t *testing.T) {
	h := newHouse(t)
	h.Play("t", 1)
	h.publish()
	h.awaitPublished()
	next := rig.Dev(t)
	h.write("trust", "log "+next.Trust.Logs()[0]+"\n"+readText(h.TrustFile))
	follower := h.follow(h.public(""))
	follower.Await(t, "valid: ")
	h.socket = next.Socket
	h.publish()
	h.publisher.Await(t, "give each log its own")
	h.awaitMetric("forked", 0)
	h.Audit(h.url)

	_, signed := next.HTTP("GET", "/log/checkpoint", "")
	rig.Check(t, os.Rename(h.write("draft", signed), h.public("checkpoint")))
	follower.Await(t, "another log")
	if proven, suspected := h.savedEvidence(); proven+suspected > 0 {
		t.Errorf("the follower saved evidence of a fork:\n%s", follower.Output())
	}
}

func TestAFollowerAccusesNobodyOfAStaleOrBrokenCopy(t *testing.T) {
	h := newHouse(t)
	h.publish()
	h.awaitPublished()
	stale := h.get("checkpoint", http.StatusOK)
	h.playMany("t", 1, 100)
	h.awaitPublished()
	seen, size := h.get("checkpoint", http.StatusOK), h.size()
	h.playMany("t", 101, 200)
	h.awaitPublished()
	latest := h.get("checkpoint", http.StatusOK)
	h.unpublish()
	put := func(name, text string) { rig.Check(t, os.Rename(h.write("draft", text), h.public(name))) }

	put("checkpoint", seen)
	follower := h.follow(h.public(""))
	follower.Await(t, fmt.Sprintf("valid: %d of", size))
	put("checkpoint", "<html>")
	follower.Await(t, "undecided: ")
	put("checkpoint", stale)
	rig.Eventually(t, func() error { return atLeast(int64(strings.Count(follower.Output(), " valid: ")), 2) })

	hashes := readText(h.public("tile/0/001"))
	put("tile/0/001", readText(h.public("tile/0/000")))
	put("checkpoint", latest)
	follower.Await(t, "the hash tiles are not those of the checkpoint")
	put("tile/0/001", hashes)
	follower.Await(t, fmt.Sprintf("valid: %d of", h.size()))
	ended(follower, syscall.SIGTERM).Want(t, 0, "t      200 ")
	if proven, _ := h.savedEvidence(); proven > 0 {
		t.Error("it proved a fork")
	}

	put("checkpoint", strings.Replace(latest, fmt.Sprintf("\n%d\n", h.size()), "\n9999\n", 1))
	ended(h.follow(h.public("")), 0).Want(t, 2, "not properly signed")
	ended(h.follow(h.Dir), 0).Want(t, 2, "cannot read the log's checkpoint")
}

// A house that shows a second history for a moment does not serve its tiles.
func TestAFollowerComesBackToACheckpointThatItCouldNotCompare(t *testing.T) {
	h := newHouse(t)
	restore := h.snapshot()
	second := func(first, last uint64) string {
		h.playMany("t", first, last)
		_, signed := h.HTTP("GET", "/log/checkpoint", "")
		return signed
	}
	smaller, larger := second(1, 2), second(3, 6)
	restore()
	h.publish()
	h.playMany("t", 1, 4)
	h.awaitPublished()
	seen, size := h.get("checkpoint", http.StatusOK), h.size()
	h.playMany("t", 5, 8)
	h.awaitPublished()
	latest := h.get("checkpoint", http.StatusOK)
	h.unpublish()
	put := func(signed string) { rig.Check(t, os.Rename(h.write("draft", signed), h.public("checkpoint"))) }
	start := func() *rig.Process {
		put(seen)
		follower := h.follow(h.public(""))
		follower.Await(t, fmt.Sprintf("valid: %d of", size))
		return follower
	}

	follower := start()
	rig.Check(t, os.Rename(h.public("tile/0"), h.Path("hidden")))
	put(smaller)
	follower.Await(t, "the log has gone back")
	put(seen)
	follower.Await(t, "not yet been compared")
	rig.Check(t, os.Rename(h.Path("hidden"), h.public("tile/0")))
	ended(follower, 0).Want(t, 1, "the log has forked")

	follower = start()
	put(larger)
	follower.Await(t, "undecided: ")
	put(seen)
	follower.Await(t, "not yet been compared")
	put(latest)
	ended(follower, 0).Want(t, 1, "the log has forked")
	if proven, _ := h.savedEvidence(); proven != 2 {
		t.Errorf("%d proofs were saved", proven)
	}
}
