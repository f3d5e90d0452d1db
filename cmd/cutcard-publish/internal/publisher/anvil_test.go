package publisher_test

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

const (
	chainID = 31337
	gwei    = 1_000_000_000
	ether   = gwei * gwei
)

// An anvil is an Ethereum node, and a funded account for anchors. It mines each transaction at once.
type anvil struct {
	*chain.Node
	t           *testing.T
	url, secret string
	key         anchor.Key
}

func newAnvil(t *testing.T, flags ...string) *anvil {
	process := rig.Start(t, tool("anvil", append(flags, "--host", "127.0.0.1", "--port", "0", "--accounts", "1", "--cache-path", t.TempDir())...))
	secret := make([]byte, 32)
	rand.Read(secret)
	a := &anvil{t: t, url: "http://" + awaitMatch(t, process, `Listening on (\S+)`), secret: hex.EncodeToString(secret)}
	a.Node, a.key = must.Get(chain.NewNode(a.url)), must.Get(anchor.ParseKey(a.secret))
	a.fund(ether)
	return a
}

func (a *anvil) do(method string, params ...any) {
	a.t.Helper()
	_, err := chain.Call[jsontext.Value](a.t.Context(), a.Node, method, params...)
	rig.Check(a.t, err)
}

func (a *anvil) fund(wei uint64)    { a.do("anvil_setBalance", a.key.Account, chain.Quantity(wei)) }
func (a *anvil) mine(blocks uint64) { a.do("anvil_mine", chain.Quantity(blocks)) }
func (a *anvil) tip() chain.Block   { return must.Get(a.Tip(a.t.Context(), chainID)) }

func (a *anvil) sent() uint64 {
	return must.Get(a.Sent(a.t.Context(), a.key.Account, uint64(a.tip().Number)))
}

func (a *anvil) setBaseFee(wei uint64) {
	a.do("anvil_setNextBlockBaseFeePerGas", chain.Quantity(wei))
	a.mine(1)
}

// reorganise replaces the last blocks with empty ones.
func (a *anvil) reorganise(depth uint64) { a.do("anvil_reorg", depth, []any{}) }

// sendBehindItsBack spends the account's next nonce without the publisher.
func (a *anvil) sendBehindItsBack(to chain.Address, data string) chain.Hash {
	a.do("anvil_impersonateAccount", a.key.Account)
	hash := must.Get(chain.Call[chain.Hash](a.t.Context(), a.Node, "eth_sendTransaction", map[string]any{"from": a.key.Account, "to": to, "data": chain.Data(data)}))
	a.awaitMined(hash)
	return hash
}

func (a *anvil) awaitMined(hash chain.Hash) {
	rig.Eventually(a.t, func() error {
		if !must.Get(a.Transaction(a.t.Context(), hash)).Mined() {
			return fmt.Errorf("%s is not mined", hash)
		}
		return nil
	})
}

// flags pin the account for `cutcard verify` and `audit`.
func (a *anvil) flags(more ...string) []string {
	return append([]string{"--rpc", a.url, "--chain-id", fmt.Sprint(chainID), "--account", a.key.Account.String()}, more...)
}

func (h *house) anchorOn(a *anvil, confirmations int) *anvil {
	h.more = fmt.Sprintf(`[chain]
chain_id = %d
rpc_url = %q
key_file = %q
pace = "1ms"
confirmations = %d
max_fee_gwei = 100
poll = "30ms"
`, chainID, a.url, h.write("chain-key", "0x"+a.secret+"\r\n"), confirmations)
	return a
}
