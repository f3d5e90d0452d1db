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

const maxReplySize = 32 << 20

// postBatch belongs to no one caller, so only the client's timeout ends it.
func (c *Client) postBatch(ops [][]byte) ([]wire.Reply, error) {
	body := slices.Concat([]byte(`{"ops":[`), bytes.Join(ops, []byte(",")), []byte("]}"))
	reply := wire.BatchReply{Results: make([]wire.Reply, 0, len(ops))}
	if err := c.exchange(context.Background(), http.MethodPost, "/v1/batch", body, &reply); err != nil {
		return nil, err
	}
	if len(reply.Results) != len(ops) {
		return nil, unverified("%d results for %d steps", len(reply.Results), len(ops))
	}
	return reply.Results, nil
}

func (c *Client) get(ctx context.Context, path string, reply any) error {
	return repeating(ctx, func() error { return c.exchange(ctx, http.MethodGet, path, nil, reply) })
}

func (c *Client) exchange(ctx context.Context, method, path string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://cutcard"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return brokenExchange{err}
	}
	defer response.Body.Close()
	in := &watchedReader{Reader: io.LimitReader(response.Body, maxReplySize)}
	if response.StatusCode != http.StatusOK {
		var refused wire.Reply
		if json.UnmarshalRead(in, &refused) != nil || refused.Error == nil {
			return brokenExchange{fmt.Errorf("%s, but not from the appliance", response.Status)}
		}
		return refusal(refused.Error)
	}
	if err := json.UnmarshalRead(in, reply); in.err != nil {
		return brokenExchange{in.err}
	} else if err != nil {
		return unverified("it is not the protocol's JSON") // the library's error might quote a seed
	}
	return nil
}

// A watchedReader tells a reply that was cut off from one that is wrong.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}
