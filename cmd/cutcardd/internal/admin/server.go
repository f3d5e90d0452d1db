// Package admin is the admin socket: both of its ends, and how its answers are
// shown. It is for root and the daemon's own user, and lets the archiver prune. It
// shows no unrevealed seed.
package admin

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/tpm/verify"
)

// A Box is what the daemon knows beyond its service.
type Box interface {
	Status() Status
	Evidence(nonce []byte) ([]byte, error)
}

// A Request holds the arguments of any call.
type Request struct {
	Table     string `json:"table,omitzero"`
	Hand      uint64 `json:"hand,omitzero"`
	Successor string `json:"successor,omitzero"`
	Nonce     []byte `json:"nonce,omitzero"`
	Folder    string `json:"folder,omitzero"`  // of a backup that has ended
	Failure   string `json:"failure,omitzero"` // of that backup
	Name      string `json:"name,omitzero"`    // to forget, or of an upgrade

	PCRs verify.PCRs `json:"pcrs,omitzero"` // of that upgrade

	From   int64     `json:"from,omitzero"`
	Before int64     `json:"before,omitzero"`
	Root   tlog.Hash `json:"root,omitzero"`
}

type call struct {
	ctx context.Context
	Request
}

// Handler serves POST /v1/{call}. A failure is a 409 with its cause as text.
func Handler(service *seedsvc.Service, box Box) http.Handler {
	calls := map[string]func(call) (any, error){
		"status":        func(call) (any, error) { return box.Status(), nil },
		"checkpoint":    func(call) (any, error) { return service.Checkpoint() },
		"hands":         func(c call) (any, error) { return service.OpenHands(c.ctx) },
		"pause":         func(c call) (any, error) { return nil, service.SetPaused(c.ctx, true) },
		"resume":        func(c call) (any, error) { return nil, service.SetPaused(c.ctx, false) },
		"clear-entropy": func(c call) (any, error) { return nil, service.ClearEntropy(c.ctx) },
		"clear-clock":   func(c call) (any, error) { return nil, service.ConfirmClock(c.ctx) },
		"sync":          func(c call) (any, error) { return nil, service.SaveCheckpoint(c.ctx) },
		"backup":        func(call) (any, error) { return nil, nil }, // only for the log line
		"void":          func(c call) (any, error) { return service.Void(c.ctx, c.Table, c.Hand) },
		"retire":        func(c call) (any, error) { return nil, service.Retire(c.ctx, c.Successor) },
		"attest":        func(c call) (any, error) { return box.Evidence(c.Nonce) },
		"prunable":      func(call) (any, error) { return service.Prunable() },
		"prune":         func(c call) (any, error) { return service.Prune(c.ctx, c.From, c.Before, c.Root) },
		"forget":        func(c call) (any, error) { return nil, service.Forget(c.ctx, c.Name) },
		"upgrade": func(c call) (any, error) {
			return nil, service.LogUpgrade(c.ctx, c.Name, attestation.PCRFields(c.PCRs)...)
		},
	}
	mux := http.NewServeMux()
	for name, answer := range calls {
		mux.HandleFunc("POST /v1/"+name, func(w http.ResponseWriter, r *http.Request) {
			if !byOwner(r) && name != "prunable" && name != "prune" {
				slog.Warn("refused the archiver a command", "command", name)
				http.Error(w, "the user in [prune] may prune, and nothing else", http.StatusForbidden)
				return
			}
			if name == "prune" { // a first one may have years to free
				_ = http.NewResponseController(w).SetWriteDeadline(time.Time{})
			}
			var request Request
			var reply any
			err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, 4<<10), &request, json.RejectUnknownMembers(true))
			if err == nil {
				reply, err = answer(call{r.Context(), request})
			}
			logCall(name, request, err)
			if err != nil {
				http.Error(w, err.Error(), http.StatusConflict)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			_ = json.MarshalWrite(w, reply, jsontext.AllowInvalidUTF8(true)) // the caller has gone
		})
	}
	return mux
}

// logCall leaves out the calls that only read, which a script may make every second.
func logCall(name string, request Request, err error) {
	if slices.Contains([]string{"status", "checkpoint", "hands", "sync", "prunable"}, name) {
		return
	}
	about := []any{"command", name}
	if request.Table != "" {
		about = append(about, "table", request.Table, "hand", request.Hand)
	}
	if request.Name != "" {
		about = append(about, "name", request.Name)
	}
	if request.Before != 0 {
		about = append(about, "before", request.Before)
	}
	if request.Folder != "" {
		about = append(about, "folder", request.Folder)
	}
	if request.Failure != "" {
		err = errors.New(request.Failure)
	}
	if err != nil {
		slog.Warn("an operator's command failed", append(about, "cause", err)...)
		return
	}
	slog.Info("an operator's command succeeded", about...)
}
