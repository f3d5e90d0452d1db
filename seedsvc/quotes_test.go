package seedsvc_test

import (
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// A slowTPM tells the reason of each quote, and then hangs until it is given the outcome.
type slowTPM struct {
	asked   chan string
	outcome chan error
}

func newSlowTPM(cfg *seedsvc.Config) slowTPM {
	tpm := slowTPM{make(chan string, 10), make(chan error, 10)}
	cfg.Quotes = seedsvc.Quotes{Every: time.Hour, Make: func(reason, _ string, _ int64, _ string) ([]proof.Field, error) {
		tpm.asked <- reason
		return nil, <-tpm.outcome
	}}
	return tpm
}

func TestHandsGoOnWhileAQuoteHangs(t *testing.T) {
	var tpm slowTPM
	b := newBox(t, func(cfg *seedsvc.Config) {
		tpm = newSlowTPM(cfg)
		tpm.outcome <- nil
	})
	defer close(tpm.outcome)
	must.Do(b.SetClients(t.Context(), b.cfg.Clients))
	if asked := []string{<-tpm.asked, <-tpm.asked}; !slices.Equal(asked, []string{"start", "reload"}) {
		t.Errorf("it asked for %q", asked)
	}
	b.playHands(1, 2)
	if played := b.audit().Total.Played; played != 2 {
		t.Errorf("%d hands were played", played)
	}
}

// Time in this test is synctest's, so its waits take none.
func TestAHungOrFailedQuoteIsShownAndTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, token := t.TempDir(), testtoken.New()
		cfg := seedsvc.Config{
			Origin: "poker.example/test", Token: token, AccessLog: io.Discard, Logger: slog.New(slog.DiscardHandler),
			Storage: seedsvc.Storage{DataDir: filepath.Join(dir, "data"), MarkFile: filepath.Join(dir, "mark")},
		}
		tpm := newSlowTPM(&cfg)
		defer close(tpm.outcome)
		must.Get(seedsvc.Create(cfg.Origin, cfg.Storage, "", func() (seedsvc.Token, error) { return token, nil }))
		began := time.Now()
		service := must.Get(seedsvc.Open(cfg))
		want := func(seconds time.Duration, reason, failure string) {
			t.Helper()
			asked := <-tpm.asked
			synctest.Wait()
			shown := service.Status().QuoteError
			if took := time.Since(began); took != seconds*time.Second || asked != reason ||
				!strings.Contains(shown, failure) || (shown == "") != (failure == "") {
				t.Errorf("after %v it asked for %q and showed %q", took, asked, shown)
			}
		}
		want(10, "start", "not answering")
		tpm.outcome <- errors.New("timed out")
		want(20, "interval", "timed out")
		tpm.outcome <- nil
		must.Do(service.SetClients(t.Context(), nil))
		want(20, "reload", "")
		tpm.outcome <- errors.New("busy")
		want(30, "interval", "busy")
		tpm.outcome <- nil
		want(3630, "interval", "")
		tpm.outcome <- nil
		must.Do(service.Shutdown(t.Context()))
		want(3640, "stop", "not answering")
	})
}
