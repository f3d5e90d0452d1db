// Package chain reads anchors from an EVM chain, by plain JSON-RPC calls.
package chain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
)

const maxReplySize = 8 << 20

// A redirect would carry the URL's secret elsewhere, as the referrer.
var client = &http.Client{
	Transport:     logsource.Patient(http.DefaultTransport, 30*time.Second),
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A Node is a JSON-RPC endpoint. Its URL often holds a key, so no error quotes it.
type Node struct {
	url     string
	secrets *strings.Replacer
}

var urlWord = regexp.MustCompile(`[\w-]{6,}`)

// NewNode checks the URL's form. It does not connect.
func NewNode(address string) (*Node, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" {
		return nil, errors.New("the node's address must be a URL that begins with https:// or http://")
	}
	// The longest come first, since a key may begin with another word of the URL.
	words := urlWord.FindAllString(address, -1)
	slices.SortFunc(words, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, word := range words {
		pairs = append(pairs, word, "…")
	}
	return &Node{address, strings.NewReplacer(pairs...)}, nil
}

// Call makes one call. A null result leaves a pointer nil.
func Call[T any](ctx context.Context, n *Node, method string, params ...any) (result T, err error) {
	raw, err := n.post(ctx, method, params)
	if err == nil {
		err = json.Unmarshal(raw, &result)
	}
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	if err != nil {
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err
		}
		// The node's own words, or the resolver's, may repeat part of the URL.
		return result, fmt.Errorf("asking the node for %s: %.300s", method, n.secrets.Replace(err.Error()))
	}
	return result, nil
}

func (n *Node) post(ctx context.Context, method string, params []any) (jsontext.Value, error) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		Result jsontext.Value `json:"result"`
		Error  *struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	err = json.UnmarshalRead(io.LimitReader(response.Body, maxReplySize), &reply)
	switch {
	case err == nil && reply.Error != nil:
		return nil, errors.New(reply.Error.Message)
	case err != nil || reply.Result == nil:
		return nil, fmt.Errorf("its answer, with status %d, is not JSON-RPC", response.StatusCode)
	}
	return reply.Result, nil
}

// A Block is the part of a block's header that anchors need.
type Block struct {
	Number  Quantity  `json:"number"`
	Hash    Hash      `json:"hash"`
	Time    Quantity  `json:"timestamp"`
	BaseFee *Quantity `json:"baseFeePerGas"`
}

// Depth counts the blocks from number to b, both included.
func (b Block) Depth(number uint64) uint64 {
	if number > uint64(b.Number) {
		return 0
	}
	return uint64(b.Number) - number + 1
}

// A Transaction has no block while it waits to be mined.
type Transaction struct {
	Hash        Hash      `json:"hash"`
	From        Address   `json:"from"`
	To          *Address  `json:"to"`
	Nonce       Quantity  `json:"nonce"`
	Input       Data      `json:"input"`
	BlockNumber *Quantity `json:"blockNumber"`
	BlockHash   *Hash     `json:"blockHash"`
}

// Mined reports whether the node knows the transaction and has it in a block.
func (t *Transaction) Mined() bool { return t != nil && t.BlockNumber != nil && t.BlockHash != nil }

// Tip checks that the node is on the given chain, and returns its latest block.
func (n *Node) Tip(ctx context.Context, chainID uint64) (Block, error) {
	id, err := Call[Quantity](ctx, n, "eth_chainId")
	if err != nil {
		return Block{}, err
	}
	if uint64(id) != chainID {
		return Block{}, fmt.Errorf("the node is on chain %d, not on chain %d", id, chainID)
	}
	return n.block(ctx, "latest")
}

// Block returns the block that the chain now has at that height.
func (n *Node) Block(ctx context.Context, number uint64) (Block, error) {
	return n.block(ctx, Quantity(number))
}

func (n *Node) block(ctx context.Context, which any) (Block, error) {
	block, err := Call[*Block](ctx, n, "eth_getBlockByNumber", which, false)
	if err != nil {
		return Block{}, err
	}
	if block == nil {
		return Block{}, fmt.Errorf("the node has no block %v; it may still be catching up", which)
	}
	return *block, nil
}

// Transaction returns nil for one that the node does not know.
func (n *Node) Transaction(ctx context.Context, hash Hash) (*Transaction, error) {
	return Call[*Transaction](ctx, n, "eth_getTransactionByHash", hash)
}

// Sent counts the account's transactions up to and including a block.
func (n *Node) Sent(ctx context.Context, account Address, block uint64) (uint64, error) {
	count, err := Call[Quantity](ctx, n, "eth_getTransactionCount", account, Quantity(block))
	return uint64(count), err
}
