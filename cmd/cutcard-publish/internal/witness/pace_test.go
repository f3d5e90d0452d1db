package witness

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type inMemory func(http.ResponseWriter)

func (answer inMemory) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	answer(w)
	return w.Result(), nil
}

// A log grows four times a second, on a clock that only the test moves.
func TestAWitnessIsAskedOnceASecondAndRestsWhenItAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logSecret, logKey, _ := note.GenerateKey(rand.Reader, "log.example")
		secret, key, _ := note.GenerateKey(rand.Reader, "w.example")
		trust := must.Get(proof.ParseTrust(fmt.Appendf(nil, "log %s\nwitness w %s http://127.0.0.1\nquorum w\n",
			logKey, must.Get(cosignature.VKeyToCosignatureV1(key)))))

		var head logsource.Head
		var asked []time.Duration
		start := time.Now()
		defer func() { client.Transport = nil }()
		client.Transport = inMemory(func(w http.ResponseWriter) {
			switch asked = append(asked, time.Since(start)); len(asked) {
			case 1:
				http.Error(w, "1", http.StatusConflict)
			case 4:
				w.Header().Set("Retry-After", "5")
				w.WriteHeader(http.StatusTooManyRequests)
			case 5:
				w.Header().Set("Retry-After", time.Now().Add(7*time.Second).UTC().Format(http.TimeFormat))
				w.WriteHeader(http.StatusServiceUnavailable)
			default:
				signer := must.Get(cosignature.NewSignerForCosignatureV1(secret))
				_, _ = w.Write(must.Get(note.Sign(&note.Note{Text: head.Text()}, signer))[len(head.Text())+1:])
			}
		})
		noProof := func(logsource.Head, int64) (tlog.TreeProof, error) { return nil, nil }
		panel, cosigned := must.Get(NewPanel(trust, noProof, func(string, error) {})), 0
		for size := int64(1); len(asked) < 7; size++ {
			text := proof.Checkpoint{Origin: "log.example", Size: size}.Text()
			head = must.Get(logsource.OpenHead(trust, string(must.Get(note.Sign(&note.Note{Text: text}, must.Get(note.NewSigner(logSecret)))))))
			if _, err := panel.Cosign(t.Context(), head); err == nil {
				cosigned++
			}
			<-time.After(250 * time.Millisecond)
		}
		const s = time.Second
		if want := []time.Duration{0, s, 2 * s, 3 * s, 8 * s, 15 * s, 16 * s}; !slices.Equal(asked, want) || cosigned != 4 {
			t.Errorf("it was asked at %v, and cosigned %d times", asked, cosigned)
		}
	})
}
