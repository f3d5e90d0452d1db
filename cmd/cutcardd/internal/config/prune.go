package config

import (
	"fmt"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

// Prune says who else may have old records dropped, and how old they must be.
type Prune struct {
	User   string            `toml:"user"`
	UID    *uint32           `toml:"uid"`
	MinAge textfile.Duration `toml:"min_age"`
}

// ResolveArchiver returns the uid that may prune and do nothing else, or nil.
func (c *Config) ResolveArchiver() (*uint32, error) {
	if c.Prune.User == "" {
		return c.Prune.UID, nil
	}
	if c.Prune.UID != nil {
		return nil, fmt.Errorf("%s: give only one of prune.user and prune.uid", c.Path)
	}
	archiver, err := Client{User: c.Prune.User}.resolve()
	if err != nil {
		return nil, fmt.Errorf("%s: prune.user: %w", c.Path, err)
	}
	return archiver.UID, nil
}
