// Package config reads cutcardd's one TOML file.
package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os/user"
	"path/filepath"
	"strconv"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// DefaultPath is where the packages put the config.
const DefaultPath = "/etc/cutcard/cutcard.toml"

// A Config is the whole file, with its paths made absolute.
type Config struct {
	Origin    string   `toml:"origin"`
	AccessLog string   `toml:"access_log"`
	LogFormat string   `toml:"log_format"`
	Store     Store    `toml:"store"`
	HSM       HSM      `toml:"hsm"`
	TPM       TPM      `toml:"tpm"`
	Escrow    Escrow   `toml:"escrow"`
	Listen    Listen   `toml:"listen"`
	Limits    Limits   `toml:"limits"`
	Prune     Prune    `toml:"prune"`
	Sandbox   Sandbox  `toml:"sandbox"`
	Clients   []Client `toml:"client"`

	Path   string   `toml:"-"`
	Digest [32]byte `toml:"-"` // the SHA-256 of the file as it was saved
}

// Store says where the log is kept.
type Store struct {
	DataDir     string   `toml:"data_dir"`
	Postgres    string   `toml:"postgres"`
	MarkFile    string   `toml:"mark_file"`
	ReserveMiB  uint32   `toml:"reserve_mib"`
	Checkpoints []string `toml:"checkpoints"`

	PostgresPorts []uint16 `toml:"-"`
}

// HSM names the key, and where its PIN comes from.
type HSM struct {
	Module          string            `toml:"module"`
	Token           string            `toml:"token"`
	Label           string            `toml:"label"`
	PINFile         string            `toml:"pin_file"`
	PINCredential   string            `toml:"pin_credential"`
	PINSealed       string            `toml:"pin_sealed"`
	SignMechanism   uint              `toml:"sign_mechanism"`
	KeyGenMechanism uint              `toml:"keygen_mechanism"`
	KeyType         uint              `toml:"key_type"`
	Curve           string            `toml:"curve"`
	Timeout         textfile.Duration `toml:"timeout"`
	SoftHSMDir      string            `toml:"softhsm_dir"`

	Serial           string `toml:"serial"`
	AllowExtractable bool   `toml:"allow_extractable"`
	StoreKeys        string `toml:"store_keys"`
}

// TPM says what part the TPM plays.
type TPM struct {
	Device        string            `toml:"device"`
	Mode          string            `toml:"mode"`
	Refresh       textfile.Duration `toml:"refresh"`
	MaxAge        textfile.Duration `toml:"max_age"`
	AttestEvery   textfile.Duration `toml:"attest_every"`
	EventLog      string            `toml:"event_log"`
	EKCertificate string            `toml:"ek_certificate"`
}

// Listen names the sockets.
type Listen struct {
	Game    string `toml:"game"`
	Admin   string `toml:"admin"`
	Metrics string `toml:"metrics"`
}

// Limits holds seedsvc.Config's limits. Zero means the default.
type Limits struct {
	OpenHands   uint32            `toml:"open_hands"`
	Connections uint32            `toml:"connections"`
	IdleTimeout textfile.Duration `toml:"idle_timeout"`
	ClockLeap   textfile.Duration `toml:"clock_leap"`
	VoidAge     textfile.Duration `toml:"void_age"`
}

// Sandbox opens what a vendor's library needs.
type Sandbox struct {
	Landlock     bool     `toml:"landlock"`
	ReadOnly     []string `toml:"read_only"`
	ReadWrite    []string `toml:"read_write"`
	Devices      []string `toml:"devices"`
	ConnectPorts []uint16 `toml:"connect_ports"`
}

// A Client is named by one of User, UID, Group and GID.
type Client struct {
	Name   string   `toml:"name"`
	User   string   `toml:"user"`
	UID    *uint32  `toml:"uid"`
	Group  string   `toml:"group"`
	GID    *uint32  `toml:"gid"`
	Tables []string `toml:"tables"`

	Certificates []string `toml:"certificates"` // its proxy's, whose expiry is watched
}

// Load reads and checks the config at path.
func Load(path string) (*Config, error) {
	c := &Config{
		LogFormat: "text",
		TPM:       TPM{Device: "/dev/tpmrm0", Mode: "off"},
		Listen:    Listen{Game: "/run/cutcard/game.sock", Admin: "/run/cutcard/admin.sock"},
		Sandbox:   Sandbox{Landlock: true},
	}
	saved, err := textfile.TOML(path, c)
	if unknown, ok := errors.AsType[*textfile.UnknownKeyError](err); ok && unknown.Key[len(unknown.Key)-1] == "pin" {
		err = fmt.Errorf("%w: a PIN never goes in the config; use pin_file, pin_credential or pin_sealed", err)
	}
	if err != nil {
		return nil, err
	}
	if c.Path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	c.Digest = sha256.Sum256(saved)
	if err := c.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c.resolvePaths()
	return c, nil
}

func (c *Config) check() error {
	for _, required := range [][2]string{
		{"origin", c.Origin}, {"store.data_dir", c.Store.DataDir + c.Store.Postgres},
		{"store.mark_file", c.Store.MarkFile}, {"hsm.module", c.HSM.Module}, {"hsm.token", c.HSM.Token + c.HSM.Serial},
		{"hsm.label", c.HSM.Label}, {"listen.game", c.Listen.Game}, {"listen.admin", c.Listen.Admin},
		{"tpm.device", c.TPM.Device},
	} {
		if required[1] == "" {
			return fmt.Errorf("%s is missing", required[0])
		}
	}
	if err := c.Store.check(); err != nil {
		return err
	}
	if given(c.HSM.PINFile != "", c.HSM.PINCredential != "", c.HSM.PINSealed != "") > 1 {
		return errors.New("give only one of hsm.pin_file, hsm.pin_credential and hsm.pin_sealed")
	}
	if mode := c.TPM.Mode; mode != "off" && mode != "optional" && mode != "required" {
		return fmt.Errorf("tpm.mode must be off, optional or required, not %q", mode)
	}
	if every := c.TPM.AttestEvery.Duration; every != 0 && every < time.Second {
		return errors.New(`tpm.attest_every must be at least "1s", since each quote stays in the log; "10m" is usual`)
	}
	if c.LogFormat != "text" && c.LogFormat != "json" {
		return fmt.Errorf("log_format must be text or json, not %q", c.LogFormat)
	}
	if c.Listen.Game == c.Listen.Admin {
		return errors.New("listen.game and listen.admin must be two sockets")
	}
	if _, _, err := net.SplitHostPort(c.Listen.Metrics); err != nil && c.Listen.Metrics != "" {
		return fmt.Errorf("listen.metrics must be like 127.0.0.1:9470: %w", err)
	}
	return proof.CheckOrigin(c.Origin)
}

func (s *Store) check() (err error) {
	switch {
	case s.Postgres == "":
		return nil
	case s.DataDir != "":
		return errors.New("give only one of store.data_dir and store.postgres; `cutcardd migrate` moves a log")
	}
	if s.PostgresPorts, err = seedsvc.PostgresPorts(s.Postgres); err != nil {
		return fmt.Errorf("store.postgres: %w", err)
	}
	return nil
}

func given(options ...bool) (count int) {
	for _, set := range options {
		if set {
			count++
		}
	}
	return count
}

// resolvePaths takes relative paths from the config's own folder.
func (c *Config) resolvePaths() {
	paths := []*string{
		&c.AccessLog, &c.Store.DataDir, &c.Store.MarkFile, &c.HSM.Module, &c.HSM.PINFile, &c.HSM.PINSealed,
		&c.HSM.SoftHSMDir, &c.TPM.Device, &c.TPM.EventLog, &c.TPM.EKCertificate, &c.Listen.Game, &c.Listen.Admin,
	}
	lists := [][]string{c.Store.Checkpoints, c.Escrow.Keys, c.Sandbox.ReadOnly, c.Sandbox.ReadWrite, c.Sandbox.Devices}
	for _, client := range c.Clients {
		lists = append(lists, client.Certificates)
	}
	for _, list := range lists {
		for i := range list {
			paths = append(paths, &list[i])
		}
	}
	for _, path := range paths {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(filepath.Dir(c.Path), *path)
		}
	}
}

// Storage says where the log is kept.
func (c *Config) Storage() seedsvc.Storage {
	return seedsvc.Storage{DataDir: c.Store.DataDir, Postgres: c.Store.Postgres, MarkFile: c.Store.MarkFile}
}

// ResolveClients looks up the clients' users and groups, and checks the list.
func (c *Config) ResolveClients() (clients []seedsvc.Client, err error) {
	for _, client := range c.Clients {
		resolved, err := client.resolve()
		if err != nil {
			return nil, fmt.Errorf("%s: client %q: %w", c.Path, client.Name, err)
		}
		clients = append(clients, resolved)
	}
	if err := seedsvc.CheckClients(clients); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Path, err)
	}
	return clients, nil
}

func (c Client) resolve() (resolved seedsvc.Client, err error) {
	resolved = seedsvc.Client{Name: c.Name, UID: c.UID, GID: c.GID, Tables: c.Tables}
	switch {
	case given(c.User != "", c.UID != nil, c.Group != "", c.GID != nil) != 1:
		err = errors.New("give exactly one of user, uid, group and gid")
	case c.User != "":
		var found *user.User
		if found, err = user.Lookup(c.User); err == nil {
			resolved.UID, err = parseID(found.Uid)
		}
	case c.Group != "":
		var found *user.Group
		if found, err = user.LookupGroup(c.Group); err == nil {
			resolved.GID, err = parseID(found.Gid)
		}
	}
	return resolved, err
}

func parseID(text string) (*uint32, error) {
	id, err := strconv.ParseUint(text, 10, 32)
	return new(uint32(id)), err
}
