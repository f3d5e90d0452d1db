// Package publisher is cutcard-publish: it follows the appliance's log, has it
// witnessed and anchored, and serves it to the public.
package publisher

import (
	"cmp"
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
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/site"
	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const maxConnections = 1024 // on each listener

type publisher struct {
	monitor   *monitor
	current   *logCopy
	retired   []*logCopy
	appliance *appliance
	site      *site.Site
	anchorer  *anchor.Anchorer // nil without a chain
}

// Run publishes until ctx ends. Once it has started, it outlasts any trouble
// with the appliance, a bucket, the witnesses or the chain, and keeps serving what it has.
func Run(ctx context.Context, cfg *Config, logger *slog.Logger) error {
	trustText, err := textfile.Read(cfg.Trust, proof.MaxTrustSize)
	if err != nil {
		return fmt.Errorf("cannot read the trust file: %w", err)
	}
	trust, err := proof.ParseTrust(trustText)
	if err != nil {
		return fmt.Errorf("cannot read the trust file %s: %w", cfg.Trust, err)
	}
	p := &publisher{monitor: newMonitor(logger)}
	var logs []site.Log
	for _, at := range cfg.Retired {
		retired, err := openCopy(ctx, at, trust, cfg.Hold, p.monitor)
		if err == nil {
			defer retired.Close()
			err = retired.retire()
		}
		if err != nil {
			return fmt.Errorf("the retired log in %s: %w", at.StateDir, err)
		}
		p.retired, logs = append(p.retired, retired), append(logs, retired.Log)
	}
	if p.current, err = openCopy(ctx, cfg.Places, trust, cfg.Hold, p.monitor); err != nil {
		return err
	}
	defer p.current.Close()
	p.monitor.watchMirror(p.current.Mirror)
	if cfg.Chain != nil {
		if err := p.openAnchors(cfg.Chain, logger); err != nil {
			return err
		}
	}
	if p.site, err = site.Open(append(logs, p.current.Log), trustText, logger); err != nil {
		return err
	}
	return p.run(ctx, cfg, logger)
}

func (p *publisher) run(ctx context.Context, cfg *Config, logger *slog.Logger) error {
	p.site.Internal.Handle("GET /metrics", p.monitor.handler())
	work, ctx := errgroup.WithContext(ctx)
	work.Go(func() error { return serve(ctx, logger, "metrics", cfg.Internal, p.site.Internal) })
	public := promhttp.InstrumentHandlerCounter(p.monitor.requests, p.site)
	work.Go(func() error { return serve(ctx, logger, "the log", cfg.Listen, public) })
	p.appliance = newAppliance(ctx, cfg.Socket, p.current.archive)
	work.Go(func() error { return every(ctx, cfg.Interval.Duration, func() error { return p.round(ctx) }) })
	if len(p.retired) > 0 {
		work.Go(func() error { return every(ctx, cfg.Interval.Duration, func() error { return p.keepRetired(ctx) }) })
	}
	if cfg.Chain != nil {
		work.Go(func() error {
			return every(ctx, cfg.Chain.Poll.Duration, func() error {
				p.monitor.anchored(p.anchorer.Step(ctx, p.current.Published(), time.Now()))
				return nil
			})
		})
	}
	return work.Wait()
}

func (p *publisher) openAnchors(cfg *Chain, logger *slog.Logger) error {
	settings, err := cfg.settings(logger)
	if err != nil {
		return err
	}
	if p.anchorer, err = anchor.Open(p.current.Files, settings); err != nil {
		return err
	}
	p.current.FindAnchor = p.anchorer.Find
	p.monitor.watchAnchors(p.anchorer)
	logger.Info("anchoring", "chain_id", settings.ChainID, "account", settings.Key.Account)
	return nil
}

// round publishes the appliance's latest checkpoint. Holds end on time even while it is away.
func (p *publisher) round(ctx context.Context) error {
	began, c := time.Now(), p.current
	chores := errors.Join(p.appliance.report(ctx, c.safe()), p.site.Mend())
	err := c.mend()
	if errors.Is(err, mirror.ErrNoIndex) {
		return err
	}
	var head logsource.Head
	if err == nil {
		head, err = c.Follow(p.appliance)
	}
	p.monitor.task("follow", cmp.Or(err, chores))
	releaseErr := c.release()
	p.monitor.task("release", releaseErr)
	if err != nil || releaseErr != nil || !c.panel.Due() {
		return nil //nolint:nilerr // the monitor has them, and the next round tries again
	}
	p.monitor.task("publish", c.publish(ctx, head))
	if c.Published().Checkpoint == head.Checkpoint {
		p.monitor.wasUpToDate(began)
	}
	return nil
}

func (p *publisher) keepRetired(ctx context.Context) (err error) {
	for _, c := range p.retired {
		err = errors.Join(err, c.keep(ctx))
	}
	if errors.Is(err, mirror.ErrNoIndex) {
		return err
	}
	p.monitor.task("retired", err)
	return nil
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
