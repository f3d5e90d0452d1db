// Package dev keeps a development appliance in one folder: the production code,
// on a SoftHSM token and, if it is installed, a software TPM.
package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/journal"
	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Options are the flags of `cutcardd dev`.
type Options struct {
	Dir     string
	Module  string // loaded in place of SoftHSM's library
	Metrics string
	Escrow  []string // files of public keys, in place of the config's

	Postgres string // the URL of the store's database, in place of a data folder

	AttestEvery time.Duration
}

const configName = "cutcard.toml"

// created lists what create makes in the folder.
var created = []string{configName, "trust", "pin", "softhsm", "data", "mark", "refused-pins"}

const configText = `# A development appliance. Its key is in a software token, so it proves nothing.
origin = %q
access_log = "access.log"

[store]
%s
mark_file = "mark"
reserve_mib = 16

[hsm]
module = %q
softhsm_dir = "softhsm"
token = "cutcard"
label = "cutcard"
pin_file = "pin"

[tpm]
device = "tpm/tpm.sock"
mode = %q

[listen]
game = "game.sock"
admin = "admin.sock"

[[client]]
name = "dev"
uid = %d
tables = ["*"]
`

// Run creates or reopens the appliance, and serves until ctx ends.
func Run(ctx context.Context, o Options) (err error) {
	if o.AttestEvery != 0 && o.AttestEvery < time.Second {
		return errors.New("--attest-every must be at least 1s")
	}
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	}
	for i, path := range o.Escrow {
		if o.Escrow[i], err = filepath.Abs(path); err != nil {
			return err
		}
	}
	if longest := filepath.Join(o.Dir, "tpm/tpm.sock.ctrl"); len(longest) > appliance.MaxSocketPath {
		return fmt.Errorf("%s is too long a path for the Unix sockets in it; choose one %d bytes shorter",
			o.Dir, len(longest)-appliance.MaxSocketPath)
	}
	lock, err := lockFolder(o.Dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(o.in(configName)); errors.Is(err, fs.ErrNotExist) {
		if err := o.create(); err != nil {
			return err
		}
	}
	cfg, err := o.load()
	if err != nil {
		return err
	}
	return journal.Run(cfg.LogFormat == "json", func() error { return o.serve(ctx) })
}

func (o Options) serve(ctx context.Context) error {
	if swtpm.Installed() {
		tpm, err := swtpm.Start(o.in("tpm"))
		if err != nil {
			slog.Warn("going on without a TPM", "cause", err)
		} else {
			defer tpm.Stop()
		}
	}
	slog.Info("this is a development appliance", "trust", o.in("trust"), "config", o.in(configName))
	return appliance.Serve(ctx, o.load)
}

func (o Options) in(name string) string { return filepath.Join(o.Dir, name) }

func lockFolder(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		folder.Close()
		return nil, fmt.Errorf("%s is in use by another cutcardd; stop that one first: %w", dir, err)
	}
	return folder, nil
}

func (o Options) load() (*config.Config, error) {
	cfg, err := config.Load(o.in(configName))
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(cfg.Origin, proof.DevelopmentPrefix) {
		return nil, fmt.Errorf("%s is not a development appliance; run it with `cutcardd serve`", o.Dir)
	}
	if o.Postgres != "" && o.Postgres != cfg.Store.Postgres {
		return nil, fmt.Errorf("%s keeps its log elsewhere; leave out --postgres, or choose an empty folder", o.Dir)
	}
	if o.Metrics != "" {
		cfg.Listen.Metrics = o.Metrics
	}
	if len(o.Escrow) > 0 {
		cfg.Escrow.Keys = o.Escrow
	}
	if o.AttestEvery != 0 {
		cfg.TPM.AttestEvery.Duration = o.AttestEvery
	}
	if o.Module != "" {
		cfg.Sandbox.Landlock = false // what that library needs is not known
		cfg.HSM.Module, err = filepath.Abs(o.Module)
	}
	return cfg, err
}

// create makes the whole appliance, or leaves none of it.
func (o Options) create() (err error) {
	for _, name := range created {
		if _, err := os.Lstat(o.in(name)); err == nil {
			return fmt.Errorf("%s has %q but no %s, and is not overwritten; choose an empty folder",
				o.Dir, name, configName)
		}
	}
	store := `data_dir = "data"`
	if o.Postgres != "" {
		if _, err := seedsvc.PostgresPorts(o.Postgres); err != nil { // before a password could reach the file
			return err
		}
		store = fmt.Sprintf("postgres = %q", o.Postgres)
	}
	module, err := softhsm.Module()
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			for _, name := range created {
				err = errors.Join(err, os.RemoveAll(o.in(name)))
			}
		}
	}()
	pin, origin, tpmMode := rand.Text(), proof.DevelopmentPrefix+strings.ToLower(rand.Text()[:12]), "off"
	if swtpm.Installed() {
		tpmMode = "optional"
	}
	if err := softhsm.CreateToken(o.in("softhsm"), "cutcard", pin); err != nil {
		return err
	}
	if err := os.WriteFile(o.in("pin"), []byte(pin+"\n"), 0o600); err != nil {
		return err
	}
	text := fmt.Appendf(nil, configText, origin, store, module, tpmMode, os.Geteuid())
	if err := os.WriteFile(o.in(configName), text, 0o644); err != nil {
		return err
	}
	cfg, err := o.load()
	if err != nil {
		return err
	}
	trust, err := appliance.Init(cfg, "")
	if err != nil {
		return err
	}
	return os.WriteFile(o.in("trust"), []byte(trust), 0o644)
}
