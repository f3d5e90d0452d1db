package chain

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/house"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A cannedNode answers each method with a fixed result, or null. anvil has no rate limit and forgets no transaction.
func cannedNode(t *testing.T, refusals int64, results map[string]any) *Node {
	var calls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) <= refusals {
			w.Header().Set("Retry-After", "0")
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		var call struct {
			Method string `json:"method"`
		}
		must.Do(json.UnmarshalRead(r.Body, &call))
		must.Do(json.MarshalWrite(w, map[string]any{"result": results[call.Method]}))
	}))
	t.Cleanup(server.Close)
	return must.Get(NewNode(server.URL))
}

func TestABusyNodeIsAskedAgain(t *testing.T) {
	results := map[string]any{"eth_getTransactionCount": Quantity(7)}
	if sent, err := cannedNode(t, 3, results).Sent(t.Context(), Address{}, 1); sent != 7 {
		t.Errorf("%d, %v", sent, err)
	}
	if _, err := cannedNode(t, 99, results).Sent(t.Context(), Address{}, 1); err == nil || !strings.Contains(err.Error(), "429") {
		t.Errorf("a node that is always busy gave %v", err)
	}
}

func TestAnAnchorOlderThanTheNodesIndex(t *testing.T) {
	tx := Transaction{Hash: Hash{1}, BlockNumber: new(Quantity(5)), BlockHash: &Hash{2}}
	node := cannedNode(t, 0, map[string]any{"eth_chainId": Quantity(1), "eth_getBlockByNumber": map[string]any{
		"timestamp": Quantity(house.Epoch.Add(400 * 24 * time.Hour).Unix()), "transactions": []Transaction{{}, tx},
	}})
	listing := Listing{Attempts: []Attempt{{Tx: tx.Hash}}, Confirmed: &Inclusion{Tx: tx.Hash, Block: 5}}
	if hash, found, err := node.FindListed(t.Context(), listing); hash != tx.Hash || !found.Mined() {
		t.Errorf("its block was not searched: %v", err)
	}

	l := house.New()
	file := l.FaceDown("t", 1).Play().File(0)
	file.Anchor = &proof.Anchor{ChainID: 1, Tx: tx.Hash.String(), Proof: file.Commit.Proof}
	judge := func() Judgement {
		c := must.Get(evidence.Judge(l.Trust, must.Get(json.Marshal(file))))
		return (&Site{Node: node, ChainID: 1}).Judge(t.Context(), l.Trust, c)
	}
	if got := judge(); got.Verdict != proof.Undecided || !strings.HasSuffix(got.Problem, "; "+WhyUnknown) {
		t.Errorf("%+v", got)
	}
	file.Anchor.Proof = strings.ReplaceAll(file.Anchor.Proof, "—", "-")
	if got := judge(); got.Verdict != proof.Undecided || !strings.Contains(got.Problem, "damaged") {
		t.Errorf("a damaged anchor: %+v", got)
	}
}
