package site

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
)

const (
	turnsPerCore = 8 // so that the cores have work while a bucket answers
	patience     = 2 * time.Second
)

var errBusy = errors.New("too many requests; try again")

// A desk is a short queue for requests that cost real work. A flood at one desk fills no other.
type desk struct {
	turns   chan struct{}
	logger  *slog.Logger
	lastLog atomic.Int64
}

func newDesk(logger *slog.Logger) *desk {
	return &desk{turns: make(chan struct{}, turnsPerCore*runtime.GOMAXPROCS(0)), logger: logger}
}

func (d *desk) inTurn(ctx context.Context, work func() error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case d.turns <- struct{}{}:
		defer func() { <-d.turns }()
		return work()
	case <-ctx.Done():
		return errBusy
	}
}

// refuse logs once a second at most, since the public decides how often it is called.
func (d *desk) refuse(w http.ResponseWriter, err error) {
	switch {
	case errors.Is(err, mirror.ErrNotPublished):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, errBusy):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	default:
		if now := time.Now().Unix(); d.lastLog.Swap(now) != now {
			d.logger.Error("cannot answer a public request", "cause", err)
		}
		http.Error(w, "the publisher cannot read its copy of the log", http.StatusInternalServerError)
	}
}
