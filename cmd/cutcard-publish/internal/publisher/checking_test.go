package publisher_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestVerifyChecksAnAnchorThroughTheUsersNode(t *testing.T) {
	h := newHouse(t)
	h.witnessedBy(1, "quorum w0")
	node := h.anchorOn(newAnvil(t), 2)
	hand := h.commit("t", 1)
	h.publish()
	rig.Run(t, "cutcard-publish", "account", "--config", h.Path("publish.toml")).Want(t, 0, node.key.Account.String())
	await := func(ctx context.Context) error { return h.Client.AwaitAnchored(ctx, h.internal, hand) }
	rig.Eventually(t, func() error { return atLeast(int64(node.sent()), 1) })
	block := node.tip()
	wantObstacle(t, "no confirmed anchor", await)
	h.verify(h.hand("t", 1), node.flags()...).Want(t, 4, "names no anchor")
	node.mine(1)
	rig.Check(t, await(within(t, rig.Patience)))

	h.Play("t", 1)
	h.awaitPublished()
	h.unpublish()
	h.more = strings.Replace(h.more, `"1ms"`, `"1h"`, 1)
	h.publish()
	file := h.hand("t", 1)
	if *file.Anchor != *hand.File.Anchor {
		t.Fatalf("the game server has the anchor %+v, and the public %+v", hand.File.Anchor, file.Anchor)
	}
	when := time.Unix(int64(block.Time), 0).UTC().Format(time.RFC3339)
	h.verify(file, node.flags()...).Want(t, 0, fmt.Sprintf("Anchored in block %d at %s", block.Number, when), "Only the player knows when they bet")
	h.verify(file, node.flags("--json")...).Want(t, 0, `"block_hash": "`+block.Hash.String())

	stranger := chain.Address{1}.String()
	h.unpublish()
	changed := func(change func(*proof.Anchor)) proof.HandFile {
		other := file
		other.Anchor = new(*file.Anchor)
		change(other.Anchor)
		return other
	}
	unrelated := node.sendBehindItsBack(node.key.Account, "hello")
	for phrase, other := range map[string]proof.HandFile{
		"FALSE: the anchor's proof":             changed(func(a *proof.Anchor) { a.Proof = strings.Replace(a.Proof, "index ", "index 1", 1) }),
		"does not carry the checkpoint":         changed(func(a *proof.Anchor) { a.Tx = unrelated.String() }),
		"NOT CONFIRMED: your node has no block": changed(func(a *proof.Anchor) { a.Tx = chain.Hash{1}.String() }),
		"said to be on chain 1":                 changed(func(a *proof.Anchor) { a.ChainID = 1 }),
		"anchor cannot be read":                 changed(func(a *proof.Anchor) { a.Tx = "0x1" }),
	} {
		h.verify(other, node.flags()...).Want(t, 4, phrase, "VALID: played")
		h.verify(other).Want(t, 0)
	}
	h.verify(file, node.flags("--account", stranger)...).Want(t, 4, "is not from the account")
	h.verify(file, node.flags("--confirmations", "99")...).Want(t, 4, "of the 99 confirmations")
	h.verify(file, node.flags("--account", "0x12")...).Want(t, 2, "40 hex digits")
	h.verify(file, "--account", stranger).Want(t, 2, "takes all of")
	node.reorganise(uint64(node.tip().Number))
	h.verify(file, node.flags()...).Want(t, 4, "after a reorganisation")
}

func TestAnAnchorOfAnotherHistoryDoesNotPass(t *testing.T) {
	h := newHouse(t)
	node := h.anchorOn(newAnvil(t), 1)
	h.commit("t", 1)
	restore := h.snapshot()
	h.publish()
	h.awaitMetric("anchored_records", h.size())
	anchor := h.hand("t", 1).Anchor
	h.unpublish()
	restore() // the same size, with another start event
	_, text := h.HTTP("GET", "/v1/tables/t/hands/1", "")
	file := must.Get(proof.ParseHandFile([]byte(text)))
	file.Anchor = anchor
	h.verify(file, node.flags()...).Want(t, 4, "FALSE: the log has forked")
}

func TestAuditAccountsForEveryTransaction(t *testing.T) {
	h := newHouse(t)
	node := h.anchorOn(newAnvil(t), 1)
	restore := h.snapshot()
	h.audit(h.Socket, node.flags()...).Want(t, 2, "nothing is anchored")
	h.publish()
	for n := range uint64(3) {
		h.awaitMetric("anchored_records", h.size())
		h.playMany("t", n+1, n+1)
	}
	h.awaitMetric("anchored_records", h.size())
	var report struct {
		Anchors struct {
			Sent  uint64           `json:"sent"`
			Found []chain.Sighting `json:"found"`
		} `json:"anchors"`
	}
	rig.Check(t, json.Unmarshal([]byte(h.audit(h.url, node.flags("--json")...).Want(t, 0)), &report))
	if a := report.Anchors; a.Sent != 4 || len(a.Found) != 4 || a.Found[3].Size != h.size() || a.Found[3].BlockHash != node.tip().Hash {
		t.Fatalf("the audit found %+v", a)
	}
	h.audit(h.url, node.flags("--confirmations", "2")...).Want(t, 0, "Of the 3 transactions", "nonce 2: ")

	t.Log("the publisher and a follower both come through a reorganisation")
	follower := h.follow(h.public(""), node.flags("--json")...)
	follower.Await(t, "4 of 4 anchors")
	node.do("evm_increaseTime", 1000)
	node.reorganise(2)
	h.awaitMetric("anchors_undone_total", 2)
	h.playMany("t", 4, 4)
	h.awaitMetric("anchored_records", h.size())
	follower.Await(t, "5 of 5 anchors")
	if out := ended(follower, syscall.SIGINT).Want(t, 0); strings.Contains(out, report.Anchors.Found[3].BlockHash.String()) {
		t.Errorf("the follower reports a block that is gone:\n%s", out)
	}
	h.verify(h.hand("t", 3), node.flags()...).Want(t, 0, "Anchored in block")

	t.Log("the house anchors a second history, and leaves that out of its list")
	h.unpublish()
	restore()
	h.Play("t", 1)
	_, second := h.HTTP("GET", "/log/checkpoint", "")
	hidden := node.sendBehindItsBack(node.key.Account, second)
	h.audit(h.public(""), node.flags()...).Want(t, 2, "nonce 5", "left out of the publisher's list")

	list := func(nonce uint64, tx chain.Hash) {
		listing := chain.Listing{Version: chain.ListingVersion, Checkpoint: readText(h.public("checkpoint")), Attempts: []chain.Attempt{{Tx: tx}}}
		rig.Check(t, os.WriteFile(h.public(chain.ListingPath(chainID, node.key.Account, nonce)), must.Get(json.Marshal(listing)), 0o644))
	}
	list(5, chain.Hash{1})
	h.audit(h.public(""), node.flags()...).Want(t, 2, "none of the transactions")
	list(5, report.Anchors.Found[0].Tx)
	h.audit(h.public(""), node.flags()...).Want(t, 2, "/5 lists", "another sender or nonce")
	list(5, hidden)
	list(6, node.sendBehindItsBack(node.key.Account, "hello"))
	list(7, node.sendBehindItsBack(chain.Address{1}, readText(h.public("checkpoint"))))
	h.audit(h.public(""), node.flags()...).Want(t, 1, "the log has forked", "is not an anchor: a checkpoint is", "not from the account to itself")
	if proven, _ := h.savedEvidence(); proven != 1 {
		t.Errorf("%d proofs were saved", proven)
	}
}

func TestPublishingOutlastsAnEmptyAccount(t *testing.T) {
	h := newHouse(t)
	node := h.anchorOn(newAnvil(t), 1)
	node.fund(0)
	h.publish()
	h.awaitMetric(`anchor_blocked{reason="funds"}`, 1)
	h.Play("t", 1)
	h.awaitPublished()
	node.fund(ether)
	h.awaitMetric("anchored_records", h.size())
	h.awaitMetric(`anchor_blocked{reason="funds"}`, 0)
	listing := h.get(chain.ListingPath(chainID, node.key.Account, 0), http.StatusOK)
	if strings.Contains(listing+h.publisher.Output(), node.secret) || !strings.Contains(listing, h.hand("t", 1).Anchor.Tx) {
		t.Errorf("the listing is %s", listing)
	}
}
