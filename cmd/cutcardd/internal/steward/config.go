package steward

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
)

var (
	sitePath = regexp.MustCompile(`^/etc/cutcard/(files/\w[\w.-]*|proxy/[\w-]+/(own|peers)\.crt)$`)
	// A log that follows a retired one needs folders of its own.
	dataDir  = regexp.MustCompile(`^(/var/lib/cutcard/data[\w-]*)?$`)
	markFile = regexp.MustCompile(`^/var/lib/cutcard/mark[\w-]*/mark$`)
)

// checkConfig holds the config in dir to the image's own. A key that is not named here is fixed, so that even
// the owner cannot have the daemon load a library, or read or write another file, without a new image.
func (s *Steward) checkConfig(dir string) (*config.Config, error) {
	site, err := config.Load(filepath.Join(dir, "cutcard.toml"))
	if err != nil {
		return nil, err
	}
	allowed, err := config.Load(s.path(imageDir, "cutcard.toml"))
	if err != nil {
		return nil, err
	}
	allowed.Path, allowed.Digest = site.Path, site.Digest
	allowed.Origin, allowed.LogFormat, allowed.Limits = site.Origin, site.LogFormat, site.Limits
	allowed.Store, allowed.Escrow, allowed.Clients = site.Store, site.Escrow, site.Clients
	allowed.HSM.Token, allowed.HSM.Serial, allowed.HSM.Label = site.HSM.Token, site.HSM.Serial, site.HSM.Label
	allowed.HSM.Timeout, allowed.Prune.MinAge = site.HSM.Timeout, site.Prune.MinAge
	if site.TPM.AttestEvery.Duration > 0 {
		allowed.TPM.AttestEvery = site.TPM.AttestEvery
	}
	if key := firstDifference(reflect.ValueOf(*allowed), reflect.ValueOf(*site)); key != "" {
		return nil, fmt.Errorf("%s must be as in the image's own cutcard.toml", key)
	}
	if !dataDir.MatchString(site.Store.DataDir) || !markFile.MatchString(site.Store.MarkFile) {
		return nil, errors.New("store.data_dir must be like /var/lib/cutcard/data-2, " +
			"and store.mark_file like /var/lib/cutcard/mark-2/mark")
	}
	return site, checkPaths(site)
}

func firstDifference(a, b reflect.Value) string {
	for i := range a.NumField() {
		if reflect.DeepEqual(a.Field(i).Interface(), b.Field(i).Interface()) {
			continue
		}
		key := a.Type().Field(i).Tag.Get("toml")
		if a.Field(i).Kind() == reflect.Struct && a.Field(i).Type().Field(0).Tag != "" {
			return key + "." + firstDifference(a.Field(i), b.Field(i))
		}
		return key
	}
	return ""
}

func checkPaths(site *config.Config) error {
	paths := slices.Concat(site.Store.Checkpoints, site.Escrow.Keys)
	for _, client := range site.Clients {
		paths = append(paths, client.Certificates...)
	}
	// A passfile is sent to the database. Any value with a slash is taken for a path, whatever its key.
	_, query, _ := strings.Cut(site.Store.Postgres, "?")
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return fmt.Errorf("store.postgres: %w", err)
	}
	noPath := func(value string) bool { return !strings.Contains(value, "/") }
	for _, values := range parameters {
		paths = append(paths, slices.DeleteFunc(values, noPath)...)
	}
	for _, path := range paths {
		if !sitePath.MatchString(path) {
			return fmt.Errorf("the config names %s, but may name only the site's own files, "+
				"such as /etc/cutcard/files/escrow.pub", path)
		}
	}
	return nil
}
