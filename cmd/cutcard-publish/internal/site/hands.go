package site

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// A hand file costs real work, so a flood of requests gets one core and a short queue.
const (
	handWorkers  = 1
	handPatience = 2 * time.Second
)

// A HandFinder returns a hand's public file of either version, or mirror.ErrNoHand.
type HandFinder func(table string, hand uint64) (file any, err error)

type hands struct {
	find     HandFinder
	turns    chan struct{}
	failures *failures
}

// Hands serves hand files, from a queue of its own.
func Hands(find HandFinder, logger *slog.Logger) *http.ServeMux {
	h := &hands{find, make(chan struct{}, handWorkers), &failures{logger: logger}}
	mux := http.NewServeMux()
	mux.Handle("GET /hands/{table}/{n}", public(h.serve))
	return mux
}

func (h *hands) serve(w http.ResponseWriter, r *http.Request) {
	table := r.PathValue("table")
	n, err := proof.ParseHandNumber(r.PathValue("n"))
	if err := cmp.Or(proof.CheckTable(table), err); err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	var text []byte
	file, err := h.inTurn(r.Context(), table, n)
	if err == nil {
		text, err = json.Marshal(file)
	}
	switch {
	case errors.Is(err, mirror.ErrNoHand):
		http.Error(w, err.Error(), http.StatusNotFound)
	case errors.Is(err, errBusy):
		w.Header().Set("Retry-After", "1")
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	case err != nil:
		h.failures.answer(w, err)
	default:
		w.Header().Set("Content-Type", jsonText)
		w.Header().Set("Cache-Control", revalidate)
		_, _ = w.Write(proof.ASCIIJSON(text)) // the reader may have gone
	}
}

var errBusy = errors.New("too many requests for hands; try again")

// inTurn gives the turn back before the answer is written, so a slow reader holds up nobody.
func (h *hands) inTurn(ctx context.Context, table string, n uint64) (file any, err error) {
	ctx, cancel := context.WithTimeout(ctx, handPatience)
	defer cancel()
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
		return h.find(table, n)
	case <-ctx.Done():
		return nil, errBusy
	}
}
