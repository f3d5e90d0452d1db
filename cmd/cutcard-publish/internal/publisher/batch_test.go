package publisher_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestAGameServerWaitsOnceForABatch(t *testing.T) {
	h := newHouse(t)
	w := h.witnessedBy(1, "quorum w0")
	w[0].Signal(syscall.SIGKILL)
	h.publish()
	var hands []*client.Hand
	var steps []client.Step
	for table := range 300 {
		hands = append(hands, &client.Hand{Table: fmt.Sprint("t", table), Number: 1})
		steps = append(steps, client.Commit(hands[table], rig.Holdem))
	}
	h.Do(steps...)
	down := rig.NewFaceDown("down", 1, 3)
	h.DoFaceDown(down.Steps()[0])
	await := func(ctx context.Context, publisher string) error {
		return h.Client.AwaitBatchWitnessed(ctx, publisher, hands, []*client.FaceDownHand{down.FaceDownHand})
	}
	wantObstacle(t, "answered 404", func(ctx context.Context) error { return await(ctx, h.internal) })
	wantError(t, await(t.Context(), h.url), "listen_internal")

	w[0].start()
	onlyProofs := http.NewServeMux()
	onlyProofs.Handle("POST /proofs", httputil.NewSingleHostReverseProxy(must.Get(url.Parse(h.internal))))
	front := httptest.NewServer(onlyProofs)
	defer front.Close()
	rig.Check(t, await(within(t, rig.Patience), front.URL))
	for _, hand := range hands {
		if result := h.Trust.Verify(hand.File); result.Verdict != proof.Open {
			t.Fatalf("%s is %+v", hand.Table, result)
		}
	}
	if result := h.Trust.VerifyFaceDown(down.File("")); result.Verdict != proof.Open {
		t.Errorf("the face-down hand is %+v", result)
	}

	t.Log("a proof without cosignatures, or of another entry, ends no wait")
	late := h.commit("late", 1)
	for _, text := range []string{late.File.Commit.Proof, hands[0].File.Commit.Proof} {
		liar := httptest.NewServer(handServer(fmt.Sprintf(`{"proofs":[%q]}`, text)))
		wantObstacle(t, "hand 1 of table late", func(ctx context.Context) error {
			return h.Client.AwaitBatchWitnessed(ctx, liar.URL, []*client.Hand{late}, nil)
		})
		liar.Close()
	}
	for body, want := range map[string]int{
		`{"indexes":[-1]}`: 404, `{"indexes":[]}`: 400, "[": 400, `{"indexes":[0` + strings.Repeat(",0", 1024) + "]}": 400,
	} {
		reply, err := http.Post(h.internal+"/proofs", "", strings.NewReader(body))
		rig.Check(t, err)
		if reply.Body.Close(); reply.StatusCode != want {
			t.Errorf("%.20s got %d", body, reply.StatusCode)
		}
	}
}
