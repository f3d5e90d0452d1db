package steward

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// backup sends the log's records and tiles. The store's own copy, which holds the sealed seeds, never leaves.
func (s *Steward) backup(w http.ResponseWriter, _ *http.Request) error {
	cfg, err := s.config()
	if err != nil {
		return err
	}
	scratch := s.path("var/lib/cutcard/outgoing")
	defer os.RemoveAll(scratch)
	err = errors.Join(os.RemoveAll(scratch), os.Mkdir(scratch, 0o700),
		os.Lchown(scratch, int(s.Daemon.Uid), int(s.Daemon.Gid)))
	if err != nil {
		return err
	}
	store, tiles := cmp.Or(cfg.Store.Postgres, filepath.Join(scratch, "store")), filepath.Join(scratch, "tiles")
	if cfg.Store.Postgres == "" {
		if _, err := s.cutcardd("", "backup", store); err != nil {
			return err
		}
	}
	if _, err := s.cutcardd("", "export", store, tiles); err != nil {
		return err
	}
	folder, err := os.OpenRoot(tiles)
	if err != nil {
		return err
	}
	defer folder.Close()
	archive := zip.NewWriter(w)
	if err := archive.AddFS(folder.FS()); err != nil {
		return err
	}
	return archive.Close()
}

// accessLog sends one day's, as logrotate has left it.
func (s *Steward) accessLog(w http.ResponseWriter, r *http.Request) error {
	age, err := strconv.ParseUint(cmp.Or(r.PostForm.Get("age"), "0"), 10, 16)
	if err != nil {
		return errors.New("age must be a whole number of days")
	}
	name := cmp.Or(map[uint64]string{0: "access.log", 1: "access.log.1"}[age], fmt.Sprintf("access.log.%d.gz", age))
	file, err := os.OpenInRoot(s.path("var/log/cutcard"), name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}

func journal(w http.ResponseWriter, r *http.Request) error {
	cmd := exec.CommandContext(r.Context(), "journalctl", "--quiet", "--output=short-iso",
		"--since="+cmp.Or(r.PostForm.Get("since"), "-1h"))
	var complaint strings.Builder
	cmd.Stdout, cmd.Stderr = w, &complaint
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s (%w)", strings.TrimSpace(complaint.String()), err)
	}
	return nil
}
