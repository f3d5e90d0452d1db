package steward

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cutcard/cutcard/cmd/internal/attestation"
)

const (
	siteFile    = "site.signed"
	maxSiteSize = 4 << 20
)

// A proxy is one HAProxy, which runs as the user of its name if the site has a certificate for it.
type proxy struct {
	port   int
	socket string
}

var proxies = map[string]proxy{
	"cutcard-operator": {7000, "operator"}, "cutcard-attester": {7001, "attester"},
	"cutcard-monitor": {7002, "metrics"}, "cutcard-publish": {7003, "game"},
	"cutcard-archive": {7004, "game"}, "cutcard-prune": {7005, "admin"},
	"game-1": {7011, "game"}, "game-2": {7012, "game"}, "game-3": {7013, "game"}, "game-4": {7014, "game"},
	"game-5": {7015, "game"}, "game-6": {7016, "game"}, "game-7": {7017, "game"}, "game-8": {7018, "game"},
}

// Without any one of these, a box would be out of reach or could not deal.
var requiredFiles = []string{
	"serial", "names", "network", "timesyncd.conf", "cutcard.toml", "peers/cutcard-operator.crt",
}

// Prepare fills the site's folder. It runs at each boot and restart, before the daemon and the proxies.
func (s *Steward) Prepare() error {
	site, err := s.currentSite()
	if err != nil {
		return err
	}
	defer site.file.Close()
	if err := s.unpack(site, s.path(siteDir)); err != nil {
		return err
	}
	if err := s.installCertificate(); err != nil {
		return err
	}
	// Whatever fails from here on, the proxies must start, so that an operator can mend it.
	if _, err := s.checkConfig(s.path(siteDir)); err != nil {
		slog.Error("the daemon will not start", "cause", err)
		return os.Remove(s.path(siteDir, "cutcard.toml"))
	}
	if err := s.finishUpgrade(); err != nil {
		slog.Error("the PIN that was sealed for an upgrade does not open", "cause", err)
	}
	return nil
}

// currentSite is the later of the one that was sent, and the one that was put on the boot partition by hand.
func (s *Steward) currentSite() (latest *signed, err error) {
	for _, dir := range []string{stateDir, bootDir} {
		site, failure := s.openSigned(s.path(dir, siteFile))
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s in /%s: %w", siteFile, dir, failure))
			continue
		}
		if latest == nil || site.serial > latest.serial {
			latest, site = site, latest
		}
		if site != nil {
			site.file.Close()
		}
	}
	if latest == nil {
		return nil, err
	}
	return latest, nil
}

// unpack refuses a file that it does not know, which is most likely misnamed.
func (s *Steward) unpack(site *signed, dir string) error {
	for _, name := range requiredFiles {
		if _, err := fs.Stat(site, name); err != nil {
			return fmt.Errorf("the site has no file %s", name)
		}
	}
	return fs.WalkDir(site, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(site, name)
		if err != nil {
			return err
		}
		user := strings.TrimSuffix(path.Base(name), ".crt")
		switch _, known := proxies[user]; {
		case known && name == "peers/"+user+".crt":
			return unpackProxy(filepath.Join(dir, "proxy", user), user, content)
		case name == "cutcard.toml": // as it was saved, since its digest is attested
			return write(filepath.Join(dir, name), content, 0o644)
		case path.Dir(name) == "files":
			target := filepath.Join(dir, name)
			return errors.Join(write(target, content, 0o600), os.Chown(target, int(s.Daemon.Uid), int(s.Daemon.Gid)))
		case name == "resolv.conf" || slices.Contains(requiredFiles, name):
			text, err := readText(site, name)
			return errors.Join(err, write(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "\r", "")), 0o644))
		}
		return fmt.Errorf("the site's file %s is not one that docs/operator/image.md lists", name)
	})
}

func unpackProxy(dir, user string, peers []byte) error {
	target := filepath.Join(dir, "peers.crt")
	if err := write(target, peers, 0o644); err != nil {
		return err
	}
	certificates, err := attestation.ReadCertificates(target)
	if err != nil {
		return err
	}
	var clean []byte // HAProxy takes only plain PEM
	for _, certificate := range certificates {
		clean = append(clean, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	env := fmt.Appendf(nil, "SIDE=appliance\nLISTEN=:::%d\nGAME_SOCKET=/run/cutcard/%s.sock\n",
		proxies[user].port, proxies[user].socket)
	return errors.Join(write(target, clean, 0o644), write(filepath.Join(dir, "env"), env, 0o644))
}

func write(path string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, mode)
}

// replaceSite keeps a site for the next restart, if it would work.
func (s *Steward) replaceSite(w http.ResponseWriter, r *http.Request) error {
	site, err := s.receive(http.MaxBytesReader(w, r.Body, maxSiteSize))
	if err != nil {
		return err
	}
	defer site.discard()
	current, err := s.currentSite()
	if err != nil {
		return err
	}
	defer current.file.Close()
	if site.serial <= current.serial {
		return errors.New("this site was not signed after the box's own; to go back, the owner signs it again")
	}
	trial, err := os.MkdirTemp("", "site")
	if err != nil {
		return err
	}
	defer os.RemoveAll(trial)
	if err := s.unpack(site, trial); err != nil {
		return err
	}
	cfg, err := s.checkConfig(trial)
	if err != nil {
		return err
	}
	if err := rename(site.file.Name(), s.path(stateDir, siteFile)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "This site, with the config %x, applies from the next restart.\n", cfg.Digest)
	return err
}
