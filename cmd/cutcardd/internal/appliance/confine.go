package appliance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/sandbox"
)

var errConfined = errors.New("the token cannot be opened again inside the sandbox; " +
	"list what its library needs under [sandbox]")

// confine runs before the first request is read.
func (a *appliance) confine(cfg *config.Config) error {
	a.warnings = sandbox.Exposed(cfg.HSM.PINFile, cfg.Store.DataDir)
	a.hardening = sandbox.Apply(Policy(cfg))
	for _, warning := range a.warnings {
		slog.Warn(warning)
	}
	for _, measure := range a.hardening {
		if !measure.InForce {
			slog.Warn("a hardening measure is not in force", "measure", measure.Name, "detail", measure.Detail)
		}
	}
	if !cfg.Sandbox.Landlock {
		return nil
	}
	err := a.key.Reopen()
	if err == nil || errors.Is(err, context.DeadlineExceeded) { // Landlock refuses at once, so this is an outage.
		return err
	}
	return fmt.Errorf("%w: %w", errConfined, err)
}

// Policy is the daemon's sandbox. It names folders where a file may be replaced, rotated or made anew.
func Policy(cfg *config.Config) sandbox.Policy {
	p := sandbox.Policy{
		NoLandlock: !cfg.Sandbox.Landlock,
		ReadOnly: slices.Concat(cfg.Sandbox.ReadOnly, []string{cfg.TPM.EventLog, cfg.TPM.EKCertificate},
			folders(cfg.Path, cfg.HSM.Module), folders(cfg.Escrow.Keys...), certificateFolders(cfg.Store.Postgres)),
		ReadWrite: slices.Concat(cfg.Sandbox.ReadWrite, []string{cfg.Store.DataDir, cfg.HSM.SoftHSMDir},
			folders(cfg.Store.MarkFile, cfg.AccessLog)),
		Devices:      slices.Clone(cfg.Sandbox.Devices),
		ConnectPorts: slices.Concat(cfg.Sandbox.ConnectPorts, cfg.Store.PostgresPorts),
	}
	for _, client := range cfg.Clients {
		p.ReadOnly = append(p.ReadOnly, folders(client.Certificates...)...)
	}
	if info, err := os.Stat(cfg.TPM.Device); err == nil && info.Mode()&os.ModeDevice != 0 {
		p.Devices = append(p.Devices, cfg.TPM.Device)
	}
	return p
}

// certificateFolders hold the database's client certificate, which is read at each
// connection. Without them the daemon would start, and fail at the first outage.
func certificateFolders(database string) []string {
	_, query, _ := strings.Cut(database, "?")
	values, _ := url.ParseQuery(strings.ReplaceAll(query, "+", "%2B")) // it was checked; + is no space to libpq
	return folders(values.Get("sslcert"), values.Get("sslkey"))
}

func folders(paths ...string) (dirs []string) {
	for _, path := range paths {
		if path != "" {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return dirs
}
