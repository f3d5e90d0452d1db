package publisher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	applianceReads = 4 // it runs two at once for a client, and then finds the next two waiting
	reportTimeout  = 10 * time.Second
)

// An appliance is the log on the game socket, with the archive in place of what it has pruned.
type appliance struct {
	*logsource.Log
	archive  *logsource.Log // nil without one
	turns    chan struct{}
	client   *http.Client
	reported int64 // in bundles
}

func newAppliance(ctx context.Context, socket string, archive *logsource.Log) *appliance {
	return &appliance{
		Log: logsource.Socket(ctx, socket), archive: archive, turns: make(chan struct{}, applianceReads),
		client: &http.Client{Transport: logsource.SocketTransport(socket), Timeout: reportTimeout}, reported: -1,
	}
}

// Read leaves it to the mirror to check a tile, from either place, against the appliance's checkpoint.
func (a *appliance) Read(path string) ([]byte, error) {
	a.turns <- struct{}{}
	data, err := a.Log.Read(path)
	<-a.turns
	if !errors.Is(err, logsource.ErrArchived) {
		return data, err
	}
	if a.archive == nil {
		return nil, fmt.Errorf("the appliance has pruned %s; set archive in the config", path)
	}
	if data, err = a.archive.Read(path); err != nil {
		return nil, fmt.Errorf("cannot read %s: %w, which failed: %w", path, logsource.ErrArchived, err)
	}
	return data, nil
}

// report tells the appliance never to prune past size. It prunes whole bundles, so it need not hear of less.
func (a *appliance) report(ctx context.Context, size int64) error {
	if size/proof.TileWidth == a.reported {
		return nil
	}
	body := strings.NewReader(fmt.Sprintf(`{"size":%d}`, size))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://cutcard/v1/log/copied", body)
	if err != nil {
		return err
	}
	reply, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	switch reply.StatusCode {
	case http.StatusOK:
		a.reported = size / proof.TileWidth
	case http.StatusNotFound, http.StatusServiceUnavailable: // it is too old to prune, or is not leading
	default:
		return fmt.Errorf("the appliance answered %s when it was told how much is copied", reply.Status)
	}
	return nil
}
