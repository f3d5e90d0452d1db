package client

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/seedsvc/internal/wire"
)

const maxReplySize = 128 << 20 // a full batch of deals of the largest deck, with room to spare

// postTo returns what sends a batch. That belongs to no one caller, so only the client's timeout ends it.
func postTo[R any](c *Client, path string) func(ops [][]byte) ([]R, error) {
	return func(ops [][]byte) ([]R, error) {
		body := slices.Concat([]byte(`{"ops":[`), bytes.Join(ops, []byte(",")), []byte("]}"))
		var reply struct {
			Results []R `json:"results"`
		}
		if err := c.exchange(context.Background(), http.MethodPost, path, body, &reply); err != nil {
			return nil, err
		}
		if len(reply.Results) != len(ops) {
			return nil, unverified("%d results for %d steps", len(reply.Results), len(ops))
		}
		return reply.Results, nil
	}
}

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return repeating(ctx, func() error { return c.exchange(ctx, http.MethodGet, path, nil, reply) })
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte, reply any) error {
	status, text, err := fetch(ctx, c.http, method, "http://cutcard"+path, body)
	if err != nil {
		return brokenExchange{err}
	}
	if status != http.StatusOK {
		var refused wire.Reply
		if json.Unmarshal(text, &refused) != nil || refused.Error == nil {
			return brokenExchange{fmt.Errorf("%d %s, but not from the appliance", status, http.StatusText(status))}
		}
		return refusal(refused.Error)
	}
	if json.Unmarshal(text, reply) != nil {
		return unverified("it is not the protocol's JSON") // the library's error might quote a seed
	}
	return nil
}

func fetch(ctx context.Context, via *http.Client, method, url string, body []byte) (status int, _ []byte, _ error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	response, err := via.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	return response.StatusCode, text, err
}
