package admin

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Call makes one call on the admin socket, and decodes its answer into reply
// unless that is nil.
func Call(ctx context.Context, socket, name string, request Request, reply any) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://cutcard/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return err
	}
	post.Close = true
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	answer, err := (&http.Client{Transport: &http.Transport{DialContext: dial}, Timeout: time.Minute}).Do(post)
	if err != nil {
		return fmt.Errorf("cannot reach the daemon; is it running, and are you root or its user? (%w)",
			errors.Unwrap(err))
	}
	defer answer.Body.Close()
	body, err = io.ReadAll(answer.Body)
	switch {
	case err != nil:
		return err
	case answer.StatusCode != http.StatusOK:
		return errors.New(strings.TrimSpace(string(body)))
	case reply == nil:
		return nil
	}
	return json.Unmarshal(body, reply)
}
