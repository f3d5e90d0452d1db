package logsource

import (
	"context"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	maxRetries = 6 // without Retry-After, these wait about a minute in all
	maxWait    = 5 * time.Minute
)

// Patient returns a transport that sends a request again when the server asks for that: after a 429, or a 503 with
// Retry-After. It waits as told, unless that is over five minutes. Each try has the timeout to itself.
func Patient(transport http.RoundTripper, timeout time.Duration) http.RoundTripper {
	return &retryablehttp.RoundTripper{Client: &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     transport,
			Timeout:       timeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryMax:     maxRetries,
		RetryWaitMin: time.Second,
		RetryWaitMax: 30 * time.Second,
		CheckRetry:   askedToRetry,
		Backoff:      retryablehttp.DefaultBackoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}}
}

func askedToRetry(_ context.Context, reply *http.Response, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	busy := reply.StatusCode == http.StatusTooManyRequests ||
		reply.StatusCode == http.StatusServiceUnavailable && reply.Header.Get("Retry-After") != ""
	return busy && retryablehttp.DefaultBackoff(0, 0, 0, reply) <= maxWait, nil
}
