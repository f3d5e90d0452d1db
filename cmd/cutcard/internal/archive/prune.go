package archive

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Keep is what stays on the appliance: records younger than Age, and the last Records of them.
type Keep struct {
	Age     time.Duration
	Records int64
}

// Pruned is how the appliance stands after Prune.
type Pruned struct {
	Pruned int64  `json:"pruned"` // the records that are only in the archive
	New    int64  `json:"new"`
	Held   int64  `json:"held"` // records old enough to go, which the daemon keeps
	HeldBy string `json:"held_by,omitempty"`
}

// The daemon's calls prunable and prune.
type (
	pruneRequest struct {
		From   int64     `json:"from,omitzero"`
		Before int64     `json:"before,omitzero"`
		Root   tlog.Hash `json:"root,omitzero"`
	}
	pruneReply struct {
		Pruned int64  `json:"pruned"`
		Limit  int64  `json:"limit"`
		HeldBy string `json:"held_by"`
	}
)

// Prune has the daemon at the admin socket drop old records. Nothing here comes from the log or from what Copy
// remembers: every record is read back from the store, and the daemon compares their root with its own.
func (a *Archive) Prune(ctx context.Context, socket string, keep Keep) (Pruned, error) {
	box, err := call(ctx, socket, "prunable", pruneRequest{})
	if err != nil {
		return Pruned{}, err
	}
	request, wanted, err := a.vouch(ctx, box, keep)
	if err != nil {
		return Pruned{}, fmt.Errorf("nothing was pruned: reading the archive back: %w", err)
	}
	after, err := call(ctx, socket, "prune", request) // even an empty request finishes a pass that was cut short
	result := Pruned{Pruned: after.Pruned, New: after.Pruned - box.Pruned, Held: max(wanted-after.Pruned, 0)}
	if result.Held > 0 {
		result.HeldBy = box.HeldBy
	}
	return result, err
}

// vouch reads back the records that may go now. It also returns how many would, if the daemon held none back.
func (a *Archive) vouch(ctx context.Context, box pruneReply, keep Keep) (_ pruneRequest, wanted int64, err error) {
	head, err := a.head(ctx)
	if err != nil {
		return pruneRequest{}, 0, err
	}
	if head.Size < box.Pruned {
		return pruneRequest{}, 0, fmt.Errorf("its checkpoint covers %d records, and the appliance has pruned %d",
			head.Size, box.Pruned)
	}
	stored := logsource.NewProven(a.reader(ctx), head)
	if wanted = head.Size; keep.Age > 0 {
		if wanted, err = stored.Before(time.Now().Add(-keep.Age)); err != nil {
			return pruneRequest{}, 0, withRemedy(err, box.Pruned)
		}
	}
	wanted = max(min(wanted, head.Size-keep.Records), 0) / proof.TileWidth * proof.TileWidth
	request := pruneRequest{From: box.Pruned, Before: min(wanted, box.Limit)}
	if request.Before <= request.From {
		return pruneRequest{}, wanted, nil
	}
	first, total, done := request.From/proof.TileWidth, request.Before-request.From, int64(0)
	readBack := func(i int64) (struct{}, error) { return struct{}{}, a.readBack(ctx, stored, first+i) }
	for _, err := range logsource.Ahead(total/proof.TileWidth, requests, readBack) {
		if err != nil {
			return pruneRequest{}, 0, withRemedy(err, request.From+done)
		}
		done += proof.TileWidth
		a.OnProgress(done, total)
	}
	request.Root, err = stored.Root(request.Before)
	return request, wanted, err
}

// readBack checks both files that the daemon will drop.
func (a *Archive) readBack(ctx context.Context, stored *logsource.Proven, n int64) error {
	bundle, err := stored.Bundle(n)
	if err != nil {
		return err
	}
	path := proof.TilePath(logsource.TileAt(0, n, stored.Head.Size))
	leaves, err := a.Store.Get(ctx, path)
	if err == nil && !bytes.Equal(leaves, bundle.Leaves) {
		return fmt.Errorf("%s is not what the checkpoint signs", path)
	}
	return err
}

func withRemedy(err error, from int64) error {
	return fmt.Errorf("%w; if a file is wrong, remove it, and if one is missing, run again with --recopy-from %d",
		err, from)
}

// call has no timeout, since a first pruning may have years to free.
func call(ctx context.Context, socket, name string, request pruneRequest) (reply pruneReply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://cutcard/v1/"+name, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	post.Close = true
	answer, err := (&http.Client{Transport: logsource.SocketTransport(socket)}).Do(post)
	if err != nil {
		return reply, fmt.Errorf("no answer from the admin socket; is the daemon running, and does its [prune] "+
			"name this user? (%w)", errors.Unwrap(err))
	}
	defer answer.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(answer.Body, 4096)); err != nil {
		return reply, err
	}
	if answer.StatusCode == http.StatusNotFound {
		return reply, fmt.Errorf("%s cannot prune: give the admin socket of a daemon of this version", socket)
	}
	if answer.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the daemon refuses to prune: %s", bytes.TrimSpace(body))
	}
	return reply, json.Unmarshal(body, &reply)
}
