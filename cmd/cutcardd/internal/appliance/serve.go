// Package appliance assembles the daemon from its config: token, TPM, service,
// sockets and sandbox.
package appliance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime/debug"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/admin"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
	"github.com/cutcard/cutcard/cmd/internal/cli"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/hsm"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/tpm"
)

const (
	drainTime = 10 * time.Second // for slow clients at SIGTERM
	stuckTime = time.Minute      // inside one batch, before the appliance counts as dead
)

type appliance struct {
	load      func() (*config.Config, error)
	settings  atomic.Pointer[settings]
	binary    [32]byte
	library   [32]byte // the token's
	key       *hsm.Key
	tpm       *tpm.Device
	accessLog *accessLog
	registry  *prometheus.Registry
	service   *seedsvc.Service
	hardening sandbox.Report
	warnings  []string
	fatal     chan error
}

// Serve runs the appliance until ctx ends. It calls load at the start, and again
// at each SIGHUP.
func Serve(ctx context.Context, load func() (*config.Config, error)) (err error) {
	// Little of the heap lasts, so at the default pace a busy daemon collects all the time.
	debug.SetGCPercent(150)
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	a := &appliance{load: load, registry: newRegistry(), fatal: make(chan error, 4)}
	cfg, err := a.loadSettings()
	if err != nil {
		return err
	}
	archiver, err := cfg.ResolveArchiver()
	if err != nil {
		return err
	}
	a.settings.Store(cfg)
	a.tpm = tpm.New(cfg.TPM.Device)
	defer a.tpm.Close()
	if a.binary, err = fileDigest("/proc/self/exe"); err != nil { // even if its file was since replaced
		return err
	}
	if a.accessLog, err = openAccessLog(cfg.AccessLog); err != nil {
		return err
	}
	if a.key, err = OpenKey(cfg.Config, func(stuck error) { a.fatal <- stuck }); err != nil {
		return err
	}
	defer a.key.Close()
	if a.library, err = fileDigest(cfg.HSM.Module); err != nil {
		return err
	}
	if err := a.openService(cfg); err != nil {
		return err
	}
	defer func() {
		drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
		defer cancel()
		err = errors.Join(err, a.service.Shutdown(drain))
	}()
	sockets, err := listen(cfg.Listen, archiver != nil)
	if err != nil {
		return err
	}
	defer sockets.close()
	if err := a.confine(cfg.Config); err != nil {
		return err
	}
	a.registry.MustRegister(expiryCollector{&a.settings})
	cfg.logEscrow()

	go func() { a.fatal <- a.service.Serve(sockets.game) }()
	defer a.serveHTTP(admin.Admit(sockets.admin, archiver), admin.Handler(a.service, a))()
	if sockets.metrics != nil {
		defer a.serveHTTP(sockets.metrics, a.monitor())()
		slog.Info("serving metrics", "address", sockets.metrics.Addr().String())
	}
	defer a.watch(ctx, sockets.game.Addr())()
	return a.supervise(ctx, hangups)
}

func (a *appliance) openService(cfg *settings) (err error) {
	var checkpoints []string
	for _, path := range cfg.Store.Checkpoints {
		signed, err := textfile.Checkpoint(path)
		if err != nil {
			return err
		}
		checkpoints = append(checkpoints, signed)
	}
	a.service, err = seedsvc.Open(seedsvc.Config{
		Origin: cfg.Origin, Storage: cfg.Storage(), Token: a.key, Entropy: entropy(cfg.Config, a.tpm),
		Clients: cfg.clients, Escrow: cfg.escrow, Checkpoints: checkpoints, AccessLog: a.accessLog, Metrics: a.registry,
		StartFields: []proof.Field{
			{Key: "version", Value: cli.Version}, digestField("binary", a.binary), digestField("config", cfg.Digest),
			{Key: "tpm", Value: cfg.TPM.Mode},
		},
		Quotes:         seedsvc.Quotes{Every: cfg.TPM.AttestEvery.Duration, Make: a.quote},
		DiskReserve:    uint64(cfg.Store.ReserveMiB) << 20,
		MaxOpenHands:   int(cfg.Limits.OpenHands),
		MaxConnections: int(cfg.Limits.Connections),
		IdleTimeout:    cfg.Limits.IdleTimeout.Duration,
		MaxClockLeap:   cfg.Limits.ClockLeap.Duration,
		MinVoidAge:     cfg.Limits.VoidAge.Duration,
		MinPruneAge:    cfg.Prune.MinAge.Duration,
	})
	return err
}

func digestField(of string, digest [32]byte) proof.Field {
	return proof.Field{Key: of + "-sha256", Value: fmt.Sprintf("%x", digest)}
}

// serveHTTP serves one of the lesser sockets, until stop.
func (a *appliance) serveHTTP(socket net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, MaxHeaderBytes: 8 << 10,
		ConnContext: admin.ConnContext,
	}
	go func() { a.fatal <- server.Serve(socket) }()
	return func() {
		drain, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(drain) != nil {
			server.Close()
		}
	}
}

// supervise answers signals, and talks to systemd if it is there.
func (a *appliance) supervise(ctx context.Context, hangups <-chan os.Signal) error {
	notify(daemon.SdNotifyReady)
	defer notify(daemon.SdNotifyStopping)
	watchdog, err := daemon.SdWatchdogEnabled(false)
	if err != nil {
		return err
	}
	pulse := time.Tick(watchdog / 3) // nil without a watchdog
	for {
		select {
		case <-ctx.Done():
			slog.Info("stopping")
			return nil
		case err := <-a.fatal:
			return err
		case <-hangups:
			if err := a.reload(ctx); err != nil {
				slog.Error("the reload failed", "cause", err)
			}
		case <-pulse:
			if a.service.Alive(stuckTime) == nil {
				notify(daemon.SdNotifyWatchdog)
			}
		}
	}
}

func notify(state string) {
	if _, err := daemon.SdNotify(false, state); err != nil {
		slog.Warn("cannot notify systemd", "cause", err)
	}
}
