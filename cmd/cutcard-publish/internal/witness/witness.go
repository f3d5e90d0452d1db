package witness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	maxReplySize = 64 << 10
	longestRest  = time.Hour // so that one wrong Retry-After cannot silence a witness until a restart
)

var client = &http.Client{
	Timeout:       10 * time.Second,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// A remote is one witness's end of c2sp.org/tlog-witness. It takes one request at a time.
type remote struct {
	url  string
	key  note.Verifier
	size int64 // of the checkpoint that it last cosigned, as far as we know

	notBefore time.Time // for its next request
}

// cosign returns the witness's signature line for head.
func (r *remote) cosign(ctx context.Context, head logsource.Head, prove Prover) (string, error) {
	status, reply, err := r.post(ctx, head, prove)
	if err == nil && status == http.StatusConflict {
		size, parseErr := strconv.ParseInt(strings.TrimSuffix(reply, "\n"), 10, 64)
		if parseErr != nil || size < 0 {
			return "", fmt.Errorf("it answered 409 with %.40q in place of a size", reply)
		}
		if size > head.Size {
			return "", fmt.Errorf("it is ahead of us: it has cosigned %d entries, and we have %d", size, head.Size)
		}
		if r.size = size; time.Until(r.notBefore) > pace {
			return "", errors.New("it answered 409, and asks for a rest")
		}
		status, reply, err = r.post(ctx, head, prove)
	}
	switch {
	case err != nil:
		return "", err
	case status == http.StatusOK:
		r.size = head.Size
		return r.lineIn(reply, head)
	case status == http.StatusUnprocessableEntity:
		return "", fmt.Errorf("it refuses this log as a fork of the %d entries that it has cosigned", r.size)
	case status == http.StatusForbidden || status == http.StatusNotFound:
		return "", fmt.Errorf("it does not know this log or its key (status %d); ask its operator to add them", status)
	}
	return "", fmt.Errorf("it answered %d: %.100q", status, reply)
}

func (r *remote) post(ctx context.Context, head logsource.Head, prove Prover) (status int, reply string, err error) {
	hashes, err := prove(head, r.size)
	if err != nil {
		return 0, "", err
	}
	body := fmt.Sprintf("old %d\n", r.size)
	for _, hash := range hashes {
		body += hash.String() + "\n"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, strings.NewReader(body+"\n"+head.Signed))
	if err != nil {
		return 0, "", err
	}
	select {
	case <-time.After(time.Until(r.notBefore)):
	case <-ctx.Done(): // the request then fails at once
	}
	response, err := client.Do(request)
	r.notBefore = time.Now().Add(pace)
	if err != nil {
		return 0, "", err
	}
	r.notBefore = time.Now().Add(min(max(pace, retryAfter(response.Header)), longestRest))
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxReplySize))
	return response.StatusCode, string(text), err
}

// retryAfter reads both forms of the header. It is not above zero if there is neither.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if date, err := http.ParseTime(value); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(value, 10, 32) // which is the largest there is for one too large
	return time.Duration(seconds) * time.Second
}

// lineIn keeps only the witness's own line, and only if every verifier will
// accept it. One bad line would make the whole checkpoint invalid.
func (r *remote) lineIn(reply string, head logsource.Head) (string, error) {
	opened, err := note.Open([]byte(head.Text()+"\n"+reply), note.VerifierList(r.key))
	if err != nil || opened.Text != head.Text() {
		return "", errors.New("its answer is not a cosignature by the key in the trust file")
	}
	line := fmt.Sprintf("— %s %s\n", opened.Sigs[0].Name, opened.Sigs[0].Base64)
	if _, err := proof.ParseCheckpoint(head.Signed + line); err != nil {
		return "", err
	}
	return line, nil
}
