package hsm

import (
	"crypto/ed25519"
	"errors"
	"fmt"

	"github.com/miekg/pkcs11"
)

// errCorrupt marks an answer that the token gave as good, and that is not.
var errCorrupt = errors.New("the token's answer is wrong")

// probe is signed to test a key. It is no signed note, which ends in a newline.
const probe = "cutcard/v1 hsm self-test"

// An identity tells one log's keys from any others.
type identity struct {
	public    [ed25519.PublicKeySize]byte
	storeKeys string   // fromHMAC or fromSignature
	probed    [32]byte // what the probe gave
}

// A session is a logged-in PKCS#11 session. One goroutine at a time owns it,
// and drops it after any error. Methods other than use and close must run
// inside the library.
type session struct {
	cfg    *Config
	lib    *library
	epoch  int
	handle pkcs11.SessionHandle
	slot   uint
	token  pkcs11.TokenInfo

	identity
	signingKey, macKey pkcs11.ObjectHandle
}

// use runs op inside the library, unless the session's handles are out of date.
func (s *session) use(op func(*session) error) error {
	return s.lib.enter(func() error {
		if s.epoch != s.lib.epoch {
			return errors.New("the PKCS#11 library was restarted")
		}
		return op(s)
	})
}

// close does not log out, which would also log out the process's other sessions.
func (s *session) close() {
	if s == nil {
		return
	}
	s.lib.inside.RLock()
	defer s.lib.inside.RUnlock()
	if s.epoch == s.lib.epoch {
		_ = s.lib.api.CloseSession(s.handle) // It may well be dead already.
	}
}

func (s *session) operate(mechanism uint, key pkcs11.ObjectHandle, message []byte) ([]byte, error) {
	if err := s.lib.api.SignInit(s.handle, mechanisms(mechanism), key); err != nil {
		return nil, err
	}
	return s.lib.api.Sign(s.handle, message)
}

// sign returns only a signature that verifies. A faulty one can reveal the
// private key, so it goes nowhere, not even into the error.
func (s *session) sign(message []byte) ([]byte, error) {
	signature, err := s.operate(s.cfg.SignMechanism, s.signingKey, message)
	if err != nil {
		return nil, fmt.Errorf("signing with mechanism %#x: %w", s.cfg.SignMechanism, err)
	}
	if !ed25519.Verify(s.public[:], message, signature) {
		return nil, fmt.Errorf("%w: its signature does not verify under the public key labelled %q",
			errCorrupt, s.cfg.Label)
	}
	return signature, nil
}

func mechanisms(number uint) []*pkcs11.Mechanism {
	return []*pkcs11.Mechanism{pkcs11.NewMechanism(number, nil)}
}
