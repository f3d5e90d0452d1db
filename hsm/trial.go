package hsm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/miekg/pkcs11"
)

// Try does all that [Provision] would, but spends no key, and lends the result to
// use. It makes its keys under labels that begin with "cutcard-trial-", and destroys
// them afterwards. A key pair that has cfg.Label is tried in place of a new one.
func Try(cfg Config, use func(*Key)) error {
	cfg.trial = "cutcard-trial-" + rand.Text()[:12]
	k, err := open(cfg, patience, pkcs11.CKF_RW_SESSION, func(s *session) error {
		if _, err := s.find(pkcs11.CKO_PRIVATE_KEY, s.cfg.Label); errors.Is(err, ErrNoKey) {
			s.cfg.Label = s.cfg.trial + "-key"
		}
		if err := s.ready(); err != nil {
			return errors.Join(err, s.endTrial())
		}
		return nil
	})
	if err != nil {
		return err
	}
	use(k)
	k.Close()

	// On a session of its own, since use may have cost the key its first.
	acquireLibrary(k.cfg.Module)
	s, err := k.calls.run(patience*k.cfg.Timeout, func(ctx context.Context) (*session, error) {
		return k.connect(ctx, pkcs11.CKF_RW_SESSION, (*session).endTrial)
	})
	k.release(s)
	if err != nil {
		return fmt.Errorf("hsm: keys whose labels begin with %s may be left in the token: %w", cfg.trial, err)
	}
	return nil
}

// endTrial takes private keys first, since on some devices the public one goes with them.
func (s *session) endTrial() error {
	for _, label := range []string{s.cfg.trial, s.cfg.trial + "-key"} {
		for _, class := range []uint{pkcs11.CKO_SECRET_KEY, pkcs11.CKO_PRIVATE_KEY, pkcs11.CKO_PUBLIC_KEY} {
			found, err := s.search(template{pkcs11.CKA_CLASS: class, pkcs11.CKA_LABEL: label})
			if err == nil {
				err = s.destroy(found...)
			}
			if err != nil && class != pkcs11.CKO_PUBLIC_KEY { // Such a device may go on listing it for a while.
				return fmt.Errorf("destroying the %s %q: %w", classNames[class], label, err)
			}
		}
	}
	return nil
}
