package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/shuffle/proof"
)

func (c *check) user(uid int, dataDir string) {
	if info, err := os.Stat(nearest(dataDir)); err == nil && uid == 0 && owner(info) != 0 {
		name := userName(owner(info))
		c.fail("this is root, but the store belongs to "+name, fmt.Sprintf("run `runuser -u %s -- cutcardd doctor`", name))
	}
	if uid == 0 && c.findings == nil {
		c.warn("the daemon would run as root", "give the store to a user of its own, as the packages do")
	}
	c.otherwise("%s", userName(uid))
}

func (c *check) config(cfg *config.Config) {
	host, _, _ := strings.Cut(cfg.Origin, "/")
	if strings.HasPrefix(cfg.Origin, proof.DevelopmentPrefix) || strings.HasSuffix("."+host, ".example.com") {
		c.warn("the origin "+cfg.Origin+" is not a real one", "name the log under your own domain, before `cutcardd init`")
	}
	clients, err := cfg.ResolveClients()
	tables := 0
	for _, client := range clients {
		tables += len(client.Tables)
	}
	if err != nil {
		c.fail(err.Error(), "correct that [[client]], or create its user or group")
	} else if tables == 0 {
		c.warn("no client may play any table", "add a [[client]] for each game server")
	}
	for _, path := range cfg.Store.Checkpoints {
		if _, err := textfile.Checkpoint(path); err != nil {
			c.fail(err.Error(), "correct store.checkpoints")
		}
	}
	c.otherwise("%s, with %d clients", cfg.Origin, len(clients))
}

func (c *check) permissions(cfg *config.Config) {
	markDir := filepath.Dir(cfg.Store.MarkFile)
	for _, path := range []string{cfg.HSM.PINFile, cfg.HSM.PINSealed, cfg.Store.DataDir} {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o077 != 0 {
			c.warn(fmt.Sprintf("%s is open to other users (mode %04o)", path, info.Mode().Perm()), "chmod go-rwx "+quote(path))
		}
	}
	for _, path := range []string{cfg.Path, filepath.Dir(cfg.Path), cfg.HSM.Module, markDir, cfg.Store.MarkFile} {
		if info, err := os.Stat(path); err == nil && info.Mode()&0o022 != 0 && info.Mode()&fs.ModeSticky == 0 {
			c.warn(fmt.Sprintf("other users can change %s (mode %04o)", path, info.Mode().Perm()), "chmod go-w "+quote(path))
		}
	}

	written := []string{nearest(cmp.Or(cfg.Store.DataDir, markDir)), nearest(markDir), cfg.Store.MarkFile, cfg.AccessLog}
	stored, _ := os.ReadDir(cfg.Store.DataDir) // The folder itself is in the list.
	for _, file := range stored {
		written = append(written, filepath.Join(cfg.Store.DataDir, file.Name()))
	}
	for _, path := range written {
		if err := unix.Access(path, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, fs.ErrNotExist) {
			c.fail(fmt.Sprintf("cannot write %s: %v", path, err), "give it to the daemon's user, who must be the one to run doctor")
		}
	}
	if folder := filepath.Dir(cfg.AccessLog); cfg.AccessLog != "" && unix.Access(folder, unix.W_OK) != nil {
		c.fail("cannot write the access log in "+folder, "create that folder, and give it to the daemon's user")
	}
	c.otherwise("this user can write the store, the mark and the access log; others cannot read the store or the PIN")
}

// store looks for the log without opening it, which is the daemon's job.
func (c *check) store(cfg *config.Config) {
	stored, dataErr := os.ReadDir(cfg.Store.DataDir)
	_, markErr := os.Stat(cfg.Store.MarkFile)
	inside, _ := filepath.Rel(cfg.Store.DataDir, cfg.Store.MarkFile) // Both are absolute.
	switch {
	case filepath.IsLocal(inside):
		c.fail("the mark is inside the data folder, and would be rolled back with it", "set store.mark_file to a path outside store.data_dir")
	case errors.Is(errors.Join(dataErr, markErr), fs.ErrPermission):
		c.fail(errors.Join(dataErr, markErr).Error(), "run doctor as the daemon's user")
	case len(stored) == 0 && markErr != nil:
		c.fail("there is no log yet", "run `cutcardd init`")
	case markErr != nil:
		c.fail("the store has no mark", "check store.mark_file; on a new box, run `cutcardd join`")
	case len(stored) == 0:
		c.fail("there is a mark, but no store", "check store.data_dir, and that its disk is mounted")
	}
	c.otherwise("a store and its mark are there")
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

func readable(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func userName(uid int) string {
	if found, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return found.Username
	}
	return strconv.Itoa(uid)
}

// quote makes a path safe to paste into a shell.
func quote(path string) string { return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'" }
