package appliance

import (
	"context"
	"log/slog"
	"net"
	"regexp"
	"time"
)

const watchInterval = 250 * time.Millisecond

// A watcher logs each change in what the appliance can do, even while nobody asks for a hand.
type watcher struct {
	*appliance
	socket  net.Addr
	state   string
	hsmAway bool
}

// watch logs the state at once, and its changes until ctx ends or stop is called.
func (a *appliance) watch(ctx context.Context, socket net.Addr) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	w := &watcher{appliance: a, socket: socket}
	w.look()
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchInterval):
				w.look()
			}
		}
	}()
	return stop
}

// A cause stays the same while only its figures change.
var figures = regexp.MustCompile(`[0-9]+`)

func (w *watcher) look() {
	if err := w.key.Err(); err != nil && !w.hsmAway {
		w.hsmAway = true
		slog.Error("the HSM is away", "cause", err)
	} else if err == nil && w.hsmAway {
		w.hsmAway = false
		slog.Info("the HSM is back")
	}

	cause, state := w.service.Ready(), "ready"
	if cause != nil {
		state = figures.ReplaceAllString(cause.Error(), "")
	}
	if state == w.state {
		return
	}
	w.state = state
	cfg := w.settings.Load()
	where := slog.With("origin", cfg.Origin, "socket", w.socket.String())
	switch {
	case cause == nil:
		where.Info("dealing")
	case cfg.Store.Postgres != "" && w.service.Status().Standby:
		where.Info("waiting to deal")
	default:
		where.Warn("refusing new hands", "cause", cause)
	}
}
