package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/appliance"
	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func (c *check) user(uid int, dataDir string) {
	var store unix.Stat_t
	if unix.Stat(nearest(dataDir), &store) == nil && uid == 0 && store.Uid != 0 {
		name := userName(int(store.Uid))
		c.fail("this is root, but the store belongs to "+name,
			fmt.Sprintf("run `runuser -u %s -- cutcardd doctor`", name))
	}
	if uid == 0 && c.findings == nil {
		c.warn("the daemon would run as root", "give the store to a user of its own, as the packages do")
	}
	c.otherwise("%s", userName(uid))
}

func (c *check) config(cfg *config.Config) {
	host, _, _ := strings.Cut(cfg.Origin, "/")
	if strings.HasPrefix(cfg.Origin, proof.DevelopmentPrefix) || strings.HasSuffix("."+host, ".example.com") {
		c.warn("the origin "+cfg.Origin+" is not a real one",
			"name the log under your own domain, before `cutcardd init`")
	}
	clients, err := cfg.ResolveClients()
	if err != nil {
		c.fail(err.Error(), "correct that [[client]], or create its user or group")
	} else if !slices.ContainsFunc(clients, func(client seedsvc.Client) bool { return len(client.Tables) > 0 }) {
		c.warn("no client may play any table", "add a [[client]] for each game server")
	}
	if _, err := cfg.ResolveArchiver(); err != nil {
		c.fail(err.Error(), "correct [prune], or create its user")
	}
	for _, path := range cfg.Store.Checkpoints {
		if _, err := textfile.Checkpoint(path); err != nil {
			c.fail(err.Error(), "correct store.checkpoints")
		}
	}
	c.otherwise("%s, with %d clients", cfg.Origin, len(clients))
}

func (c *check) permissions(cfg *config.Config) {
	dataDir, markDir := cfg.Store.DataDir, filepath.Dir(cfg.Store.MarkFile)
	for _, path := range []string{cfg.HSM.PINFile, cfg.HSM.PINSealed, dataDir} {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
			c.warn(fmt.Sprintf("%s is open to other users (mode %04o)", path, info.Mode().Perm()),
				"chmod go-rwx "+quote(path))
		}
	}
	guarded := []string{cfg.Path, filepath.Dir(cfg.Path), cfg.HSM.Module, markDir, cfg.Store.MarkFile}
	for _, key := range cfg.Escrow.Keys { // Whoever replaces one reads every later hand.
		guarded = append(guarded, key, filepath.Dir(key))
	}
	slices.Sort(guarded)
	for _, path := range slices.Compact(guarded) {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o022 != 0 && info.Mode()&fs.ModeSticky == 0 {
			c.warn(fmt.Sprintf("other users can change %s (mode %04o)", path, info.Mode().Perm()),
				"chmod go-w "+quote(path))
		}
	}

	written := []string{nearest(cmp.Or(dataDir, markDir)), nearest(markDir), cfg.Store.MarkFile, cfg.AccessLog}
	stored, _ := os.ReadDir(dataDir) // The folder itself is in the list.
	for _, file := range stored {
		written = append(written, filepath.Join(dataDir, file.Name()))
	}
	for _, path := range written {
		if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.fail(fmt.Sprintf("cannot write %s: %v", path, err),
				"give it to the daemon's user, who must be the one to run doctor")
		}
	}
	if folder := filepath.Dir(cfg.AccessLog); cfg.AccessLog != "" && unix.Access(folder, unix.W_OK) != nil {
		c.fail("cannot write the access log in "+folder, "create that folder, and give it to the daemon's user")
	}
	c.otherwise("this user can write the store, the mark and the access log; others cannot read the store or the PIN")
}

func (c *check) escrow(escrow config.Escrow) {
	keys, err := escrow.Read()
	if err != nil {
		c.fail(err.Error(), "correct escrow.keys; each file must hold one public key, and be readable by this user")
	}
	for i, key := range keys {
		c.add(OK, fmt.Sprintf("%s holds the key %s", escrow.Keys[i], key), "")
	}
	c.otherwise("no key is named, so nobody can ever read the unshown cards of a face-down hand")
}

// renewalTime is also when the shipped alert fires.
const renewalTime = 30 * 24 * time.Hour

func (r *Report) examineCertificates(clients []config.Client) {
	for _, client := range clients {
		for _, path := range client.Certificates {
			r.run("certificate", func(c *check) { c.certificate(path) })
		}
	}
}

func (c *check) certificate(path string) {
	const renew = "renew it, and then take the old one out of peers.crt (docs/engineer/remote.md)"
	switch expiry, err := appliance.Expiry(path); {
	case err != nil:
		c.fail(err.Error(), "correct that client's certificates, and let this user read the file and enter its folder")
	case time.Until(expiry) < 0:
		c.fail(fmt.Sprintf("a certificate in %s expired on %s", path, expiry.Format(time.DateOnly)), renew)
	case time.Until(expiry) < renewalTime:
		c.warn(fmt.Sprintf("a certificate in %s expires on %s", path, expiry.Format(time.DateOnly)), renew)
	default:
		c.otherwise("%s is good until %s", path, expiry.Format(time.DateOnly))
	}
}

// nearest returns path, or else the folder that it would be made beneath.
func nearest(path string) string {
	for {
		if _, err := os.Stat(path); err == nil || path == filepath.Dir(path) {
			return path
		}
		path = filepath.Dir(path)
	}
}

func userName(uid int) string {
	if found, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return found.Username
	}
	return strconv.Itoa(uid)
}

// quote makes a path safe to paste into a shell.
func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
