package publisher

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/anchor"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/internal/chain"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

const (
	defaultInterval   = 250 * time.Millisecond
	defaultPoll       = 5 * time.Second
	defaultStuckAfter = 3 * time.Minute

	weiPerGwei    = 1e9
	maxFeeGwei    = 1e6 // in wei, it is still exact in every language's JSON
	maxSecretSize = 4096
)

// Config is publish.toml.
type Config struct {
	Places
	Socket      string            `toml:"socket"`
	Trust       string            `toml:"trust"`
	Listen      string            `toml:"listen"`
	Internal    string            `toml:"listen_internal"`
	Interval    textfile.Duration `toml:"interval"`
	HoldReveals string            `toml:"hold_reveals"` // as a Hold, an empty table would decode to "none"
	LogFormat   string            `toml:"log_format"`
	Chain       *Chain            `toml:"chain"`
	Retired     []Places          `toml:"retired"` // oldest first

	Hold mirror.Hold `toml:"-"`
}

// Chain is the [chain] table.
type Chain struct {
	ChainID       uint64            `toml:"chain_id"`
	RPCURL        string            `toml:"rpc_url"`
	RPCCredential string            `toml:"rpc_credential"`
	KeyFile       string            `toml:"key_file"`
	KeyCredential string            `toml:"key_credential"`
	Pace          textfile.Duration `toml:"pace"`
	Confirmations uint64            `toml:"confirmations"`
	MaxFeeGwei    float64           `toml:"max_fee_gwei"`
	StuckAfter    textfile.Duration `toml:"stuck_after"`
	Poll          textfile.Duration `toml:"poll"`
}

// Load reads and checks a config. Relative paths in it start from its own folder.
func Load(path string) (*Config, error) {
	var c Config
	if _, err := textfile.TOML(path, &c); err != nil {
		return nil, err
	}
	if err := cmp.Or(c.check(), c.checkPlaces()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := c.Hold.UnmarshalText([]byte(c.HoldReveals)); err != nil {
		return nil, fmt.Errorf("%s: hold_reveals: %w", path, err)
	}
	c.Interval.Duration = cmp.Or(c.Interval.Duration, defaultInterval)
	paths := []*string{&c.Socket, &c.Trust}
	for _, at := range c.places() {
		if paths = append(paths, &at.StateDir); !strings.Contains(at.Archive, "://") {
			paths = append(paths, &at.Archive)
		}
	}
	if chain := c.Chain; chain != nil {
		chain.Poll.Duration = cmp.Or(chain.Poll.Duration, defaultPoll)
		chain.StuckAfter.Duration = cmp.Or(chain.StuckAfter.Duration, defaultStuckAfter)
		paths = append(paths, &chain.KeyFile)
	}
	for _, p := range paths {
		if *p != "" && !filepath.IsAbs(*p) {
			*p = filepath.Join(filepath.Dir(path), *p)
		}
	}
	return &c, nil
}

func (c *Config) check() error {
	switch {
	case c.Socket == "" || c.Trust == "" || c.StateDir == "":
		return errors.New("socket, trust and state_dir are all required")
	case c.HoldReveals == "": // publishing cannot be undone, so there is no default
		return errors.New(`a reveal shows folded cards, ` +
			`so set hold_reveals to "none", "forever" or a duration such as "24h"`)
	case c.LogFormat != "" && c.LogFormat != "text" && c.LogFormat != "json":
		return fmt.Errorf("log_format must be text or json, not %.32q", c.LogFormat)
	case c.Chain == nil:
		return nil
	case c.Chain.ChainID == 0 || c.Chain.Pace.Duration == 0 || c.Chain.Confirmations == 0:
		return errors.New("[chain] needs chain_id, pace and confirmations, each above zero")
	case !(c.Chain.MaxFeeGwei >= 1/weiPerGwei && c.Chain.MaxFeeGwei <= maxFeeGwei):
		return errors.New("[chain] needs max_fee_gwei, above zero and at most a million")
	case (c.Chain.RPCURL == "") == (c.Chain.RPCCredential == ""):
		return errors.New("[chain] needs either rpc_url or rpc_credential")
	case (c.Chain.KeyFile == "") == (c.Chain.KeyCredential == ""):
		return errors.New("[chain] needs either key_file or key_credential")
	}
	return nil
}

// Key reads the account's key.
func (c *Chain) Key() (anchor.Key, error) {
	text, err := readSecret(c.KeyFile, c.KeyCredential)
	if err != nil {
		return anchor.Key{}, fmt.Errorf("cannot read the chain key: %w", err)
	}
	return anchor.ParseKey(text)
}

func (c *Chain) settings(logger *slog.Logger) (anchor.Config, error) {
	key, err := c.Key()
	if err != nil {
		return anchor.Config{}, err
	}
	address := c.RPCURL
	if address == "" {
		if address, err = readSecret("", c.RPCCredential); err != nil {
			return anchor.Config{}, fmt.Errorf("cannot read the node's URL: %w", err)
		}
	}
	node, err := chain.NewNode(address)
	return anchor.Config{
		Node: node, ChainID: c.ChainID, Key: key, Logger: logger,
		Pace: c.Pace.Duration, StuckAfter: c.StuckAfter.Duration,
		Confirmations: c.Confirmations, MaxFee: uint64(math.Round(c.MaxFeeGwei * weiPerGwei)),
	}, err
}

// readSecret reads a file, or else a systemd credential. Its errors name
// neither, in case the secret itself was typed in place of the name.
func readSecret(path, credential string) (string, error) {
	if path == "" {
		dir := os.Getenv("CREDENTIALS_DIRECTORY")
		if dir == "" {
			return "", errors.New("systemd passed no credentials; run this from a unit with LoadCredential=")
		}
		path = filepath.Join(dir, credential)
	}
	text, err := textfile.Read(path, maxSecretSize)
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return strings.TrimSpace(string(text)), err
}
