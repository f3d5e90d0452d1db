package publisher

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"

	"github.com/cutcard/cutcard/cmd/internal/bucket"
)

// Places says where one log is kept.
type Places struct {
	StateDir      string `toml:"state_dir"`
	PublicBucket  string `toml:"public_bucket"`
	PrivateBucket string `toml:"private_bucket"`
	Archive       string `toml:"archive"`
}

func (c *Config) places() []*Places {
	all := []*Places{&c.Places}
	for i := range c.Retired {
		all = append(all, &c.Retired[i])
	}
	return all
}

// checkPlaces refuses what the config itself shows to be wrong. Each bucket is also asked what it is for.
func (c *Config) checkPlaces() error {
	public, private, taken := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, at := range c.places() {
		dir := filepath.Clean(at.StateDir)
		if at.StateDir == "" || taken[dir] {
			return errors.New("each log needs a state_dir of its own")
		}
		taken[dir] = true
		for _, location := range []string{at.PublicBucket, at.PrivateBucket} {
			name, place := bucketOf(location)
			if location != "" && name == "" {
				return errors.New("public_bucket and private_bucket are written s3://BUCKET/PREFIX")
			}
			if location != "" && taken[place] {
				return fmt.Errorf("%s is named twice; held reveals need a bucket apart from the public log, "+
					"and each log a prefix of its own", place)
			}
			taken[place] = true
		}
		for location, names := range map[*string]map[string]bool{
			&at.PublicBucket: public, &at.PrivateBucket: private, &at.Archive: private,
		} {
			name, _ := bucketOf(*location)
			if names[name] = true; name != "" && public[name] && private[name] {
				return fmt.Errorf("the bucket %s is public, so it may hold neither the archive nor held reveals", name)
			}
		}
	}
	return nil
}

// bucketOf returns a bucket's name, and that with its prefix. Both are empty for any other location.
func bucketOf(location string) (name, place string) {
	u, err := url.Parse(location)
	if err != nil || !bucket.Is(location) {
		return "", ""
	}
	return u.Host, "s3://" + path.Join(u.Host, u.Path)
}
