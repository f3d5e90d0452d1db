// Package publisher is cutcard-publish: it follows the appliance's log, has it
// witnessed and anchored, and serves it to the public.
package publisher

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/folder"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/site"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/witness"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const maxConnections = 1024 // on each listener

type publisher struct {
	monitor  *monitor
	mirror   *mirror.Mirror
	site     *site.Site
	panel    *witness.Panel
	anchorer *anchor.Anchorer // nil without a chain
}

// Run publishes until ctx ends. Once it has started, it outlasts any trouble
// with the appliance, the witnesses or the chain, and keeps serving what it has.
func Run(ctx context.Context, cfg *Config, logger *slog.Logger) error {
	trustText, err := textfile.Read(cfg.Trust, proof.MaxTrustSize)
	if err != nil {
		return fmt.Errorf("cannot read the trust file: %w", err)
	}
	trust, err := proof.ParseTrust(trustText)
	if err != nil {
		return fmt.Errorf("cannot read the trust file %s: %w", cfg.Trust, err)
	}
	files, err := folder.Open(cfg.StateDir)
	if err != nil {
		return err
	}
	p := &publisher{monitor: newMonitor(logger)}
	if p.mirror, err = mirror.Open(files, trust, cfg.Hold); err != nil {
		return err
	}
	defer p.mirror.Close()
	if p.mirror.Damage != nil {
		logger.Warn("copying the log again", "cause", p.mirror.Damage)
	}
	p.monitor.watchMirror(p.mirror)
	if p.panel, err = witness.NewPanel(trust, p.mirror.ProveTree, p.monitor.witnessed); err != nil {
		return err
	}
	if cfg.Chain != nil {
		if err := p.openAnchors(files, cfg.Chain, logger); err != nil {
			return err
		}
	}
	if p.site, err = site.Open(files, trustText, p.hand, logger); err != nil {
		return err
	}
	return p.run(ctx, cfg, logger)
}

func (p *publisher) run(ctx context.Context, cfg *Config, logger *slog.Logger) error {
	// Game servers ask here, so that a flood of the public cannot keep them waiting.
	internal := site.Hands(p.hand, logger)
	internal.Handle("GET /metrics", p.monitor.handler())

	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return serve(ctx, logger, "metrics", cfg.Internal, internal) })
	public := promhttp.InstrumentHandlerCounter(p.monitor.requests, p.site)
	work.Go(func() error { return serve(ctx, logger, "the log", cfg.Listen, public) })
	log := logsource.Socket(ctx, cfg.Socket)
	work.Go(func() error { return every(ctx, cfg.Interval.Duration, func() error { return p.round(ctx, log) }) })
	if cfg.Chain != nil {
		work.Go(func() error {
			return every(ctx, cfg.Chain.Poll.Duration, func() error {
				p.monitor.anchored(p.anchorer.Step(ctx, p.mirror.Published(), time.Now()))
				return nil
			})
		})
	}
	return work.Wait()
}

func (p *publisher) openAnchors(files *folder.Folder, cfg *Chain, logger *slog.Logger) error {
	settings, err := cfg.settings(logger)
	if err != nil {
		return err
	}
	if p.anchorer, err = anchor.Open(files, settings); err != nil {
		return err
	}
	p.monitor.watchAnchors(p.anchorer)
	logger.Info("anchoring", "chain_id", settings.ChainID, "account", settings.Key.Account)
	return nil
}

// round publishes the appliance's latest checkpoint. Holds end on time even while it is away.
func (p *publisher) round(ctx context.Context, log *logsource.Log) error {
	began := time.Now()
	err := p.mend()
	if errors.Is(err, mirror.ErrNoIndex) {
		return err
	}
	var head logsource.Head
	if err == nil {
		head, err = p.mirror.Follow(log)
	}
	p.monitor.task("follow", err)
	releaseErr := errors.Join(p.mirror.Reread(), p.mirror.Release(time.Now())) // neither waits for the other
	p.monitor.task("release", releaseErr)
	if err != nil || releaseErr != nil || !p.panel.Due() {
		return nil //nolint:nilerr // the monitor has them, and the next round tries again
	}
	cosigned, err := p.panel.Cosign(ctx, head)
	if err == nil {
		err = p.mirror.Publish(cosigned)
	}
	p.monitor.task("publish", err)
	if p.mirror.Published().Checkpoint == head.Checkpoint {
		p.monitor.wasUpToDate(began)
	}
	return nil
}

func (p *publisher) mend() error {
	missing, err := p.mirror.Mend()
	if err != nil {
		return err
	}
	if missing != "" {
		p.monitor.logger.Warn("copying the log again", "cause", missing+" has gone")
	}
	return p.site.Mend()
}

func (p *publisher) hand(table string, n uint64) (any, error) {
	var findAnchor mirror.AnchorFinder
	if p.anchorer != nil {
		findAnchor = p.anchorer.Find
	}
	if file, err := p.mirror.Hand(table, n, findAnchor); !errors.Is(err, mirror.ErrNoHand) {
		return file, err
	}
	return p.mirror.FaceDownHand(table, n, findAnchor)
}

func every(ctx context.Context, interval time.Duration, do func() error) error {
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		if err := do(); err != nil {
			return err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
	return nil
}

// serve does nothing without an address.
func serve(ctx context.Context, logger *slog.Logger, what, address string, handler http.Handler) error {
	if address == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("cannot serve %s: %w", what, err)
	}
	server := &http.Server{
		Handler:        handler,
		ReadTimeout:    5 * time.Second,
		WriteTimeout:   time.Minute,
		IdleTimeout:    15 * time.Second,
		MaxHeaderBytes: 16 << 10,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	logger.Info("serving "+what, "address", listener.Addr())
	if err := server.Serve(netutil.LimitListener(listener, maxConnections)); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
