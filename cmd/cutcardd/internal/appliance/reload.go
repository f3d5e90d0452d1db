package appliance

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"reflect"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/facedown"
)

// settings are a config, and what it names that a reload may replace.
type settings struct {
	*config.Config
	clients []seedsvc.Client
	escrow  []facedown.Key
}

func resolve(cfg *config.Config) (*settings, error) {
	clients, err := cfg.ResolveClients()
	if err != nil {
		return nil, err
	}
	escrow, err := cfg.Escrow.Read()
	if err != nil {
		return nil, err
	}
	return &settings{cfg, clients, escrow}, nil
}

func (a *appliance) loadSettings() (*settings, error) {
	cfg, err := a.load()
	if err != nil {
		return nil, err
	}
	return resolve(cfg)
}

// logEscrow matters because a key's file can change while the config's digest does not.
func (s *settings) logEscrow() {
	if len(s.escrow) == 0 {
		slog.Info("new face-down hands have no escrow")
		return
	}
	slog.Info("new face-down hands have escrow", "keys", s.escrow)
}

// reload reopens the access log, and replaces both the clients and the escrow keys, or neither.
func (a *appliance) reload(ctx context.Context) error {
	if _, err := a.accessLog.Write(nil); err != nil {
		slog.Error("cannot reopen the access log", "cause", err)
	}
	fresh, err := a.loadChanges()
	if err == nil {
		err = a.service.SetEscrow(fresh.escrow)
	}
	if err != nil {
		return fmt.Errorf("%w; the old clients and escrow keys stand", err)
	}
	a.settings.Store(fresh)
	fresh.logEscrow()
	if err := a.service.SetClients(ctx, fresh.clients, digestField("config", fresh.Digest)); err != nil {
		return fmt.Errorf("the new config is in force, but that could not be logged: %w", err)
	}
	slog.Info("reloaded the clients", "count", len(fresh.clients))
	return nil
}

// loadChanges refuses what a reload cannot apply, so that the attested digest is always that of the config in force.
func (a *appliance) loadChanges() (*settings, error) {
	rest := *a.settings.Load().Config
	fresh, err := a.loadSettings()
	if errors.Is(err, fs.ErrPermission) && rest.Sandbox.Landlock {
		return nil, fmt.Errorf("%w; if the daemon's user may read that file, it is outside the sandbox: "+
			"put it beside the config, or restart", err)
	}
	if err != nil {
		return nil, err
	}
	rest.Clients, rest.Escrow, rest.Digest = fresh.Clients, fresh.Escrow, fresh.Digest
	if !reflect.DeepEqual(&rest, fresh.Config) {
		return nil, errors.New("more than the clients and the escrow keys has changed, which takes a restart")
	}
	return fresh, nil
}
