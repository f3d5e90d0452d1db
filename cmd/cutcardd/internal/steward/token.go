package steward

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
)

// The firmware, its option ROMs, the kernel image, Secure Boot, the image's parts, and what was passed to it.
const sealedPCRs = "0,2,4,7,11,12,13"

// init creates a log, and on an image with SoftHSM its token.
func (s *Steward) init(w http.ResponseWriter, r *http.Request) error {
	cfg, err := s.config()
	if err != nil {
		return err
	}
	secret := r.PostForm.Get("pin")
	// The folder may be there with no token in it, since doctor makes it.
	tokens, _ := os.ReadDir(filepath.Join(cfg.HSM.SoftHSMDir, "tokens"))
	if cfg.HSM.SoftHSMDir != "" && len(tokens) == 0 {
		if _, err := s.cutcardd(secret, "steward", "softhsm"); err != nil {
			return err
		}
	}
	args := []string{"init", "--pin-file=-"}
	if checkpoint := r.PostForm.Get("predecessor"); checkpoint != "" {
		path := s.path(siteDir, "predecessor")
		if err := write(path, []byte(checkpoint), 0o644); err != nil {
			return err
		}
		args = append(args, "--predecessor="+path)
	}
	trust, err := s.cutcardd(secret, args...)
	if err == nil {
		_, err = w.Write(trust)
	}
	return err
}

// seal takes the PIN from a person, and starts the daemon.
func (s *Steward) seal(w http.ResponseWriter, r *http.Request) error {
	said, err := s.cutcardd(r.PostForm.Get("pin"), "seal", "--pin-file=-", "--pcrs="+sealedPCRs)
	if err != nil {
		return err
	}
	if err := systemctl("start", "cutcardd.service")(w, r); err != nil {
		return fmt.Errorf("the PIN is sealed, but the daemon did not start; see the journal: %w", err)
	}
	_, err = w.Write(said)
	return err
}
