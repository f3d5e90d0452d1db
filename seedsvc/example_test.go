package seedsvc_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/seedsvc/internal/testtoken"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

// This creates a log, opens it, and pauses it. Give Serve a Unix socket to let game servers in.
func Example() {
	dir := must.Get(os.MkdirTemp("", "cutcard"))
	defer os.RemoveAll(dir)
	storage := seedsvc.Storage{DataDir: filepath.Join(dir, "data"), MarkFile: filepath.Join(dir, "mark")}
	token := testtoken.New() // stands in for an HSM

	const origin = "cards.example.com/log-1"
	must.Get(seedsvc.Create(origin, storage, "", func() (seedsvc.Token, error) { return token, nil }))
	service := must.Get(seedsvc.Open(seedsvc.Config{
		Origin: origin, Storage: storage, Token: token, DiskReserve: 1,
		AccessLog: io.Discard, Logger: slog.New(slog.DiscardHandler),
	}))
	ctx := context.Background()
	fmt.Println("ready:", service.Status().Ready)
	must.Do(service.SetPaused(ctx, true))
	fmt.Println("ready:", service.Status().Ready)
	must.Do(service.Shutdown(ctx))
	// Output:
	// ready: true
	// ready: false
}
