package hsm

import (
	"context"
	"errors"
	"fmt"

	"github.com/miekg/pkcs11"
)

// connect opens a session, logs in and runs prepare, which finds the keys.
// After a failure, the next attempt starts from a fresh library.
func (k *Key) connect(ctx context.Context, flags uint, prepare func(*session) error) (*session, error) {
	var s *session
	err := k.lib.enter(func() error {
		slot, token, err := k.lib.findToken(&k.cfg)
		if err != nil {
			return err
		}
		handle, err := k.lib.api.OpenSession(slot, pkcs11.CKF_SERIAL_SESSION|flags)
		if err != nil {
			return fmt.Errorf("opening a session: %w", err)
		}
		s = &session{cfg: &k.cfg, lib: k.lib, epoch: k.lib.epoch, handle: handle, slot: slot, token: token}
		if err := k.login(ctx, s); err != nil {
			return err
		}
		return prepare(s)
	})
	if err != nil {
		s.close()
		k.lib.finalize()
		return nil, err
	}
	return s, nil
}

// reconnect accepts only the keys that were found on opening.
func (k *Key) reconnect(ctx context.Context) (*session, error) {
	return k.connect(ctx, 0, func(s *session) error {
		if err := s.findKeys(); err != nil {
			return err
		}
		if s.identity != k.opened {
			return fmt.Errorf("the keys of %q are not those that this log was opened with; bring back the right token",
				k.cfg.Label)
		}
		return nil
	})
}

// Reopen does what recovery from an outage would: it restarts the library, logs
// in and finds the keys. So it shows at once whether a sandbox allows all that.
// It may take ten times the timeout, and other calls wait for it.
func (k *Key) Reopen() error {
	k.turn.Lock()
	defer k.turn.Unlock()
	if err := k.Err(); err != nil {
		return err
	}
	s := k.session
	k.settle(k.calls.run(patience*k.cfg.Timeout, func(ctx context.Context) (*session, error) {
		s.close()
		k.lib.finalize()
		return k.reconnect(ctx)
	}))
	return k.Err()
}

// login is the only place where the PIN meets the token.
func (k *Key) login(ctx context.Context, s *session) error {
	// Logins that queued up behind a stuck one would each cost a try.
	if !k.loggingIn.TryLock() {
		return errors.New("an earlier login has not returned")
	}
	defer k.loggingIn.Unlock()
	switch {
	case k.refusal() != nil:
		return k.refusal()
	case ctx.Err() != nil:
		return ctx.Err()
	case s.token.Flags&pkcs11.CKF_USER_PIN_LOCKED != 0:
		return errors.New("the token's PIN is locked; its security officer must reset it")
	case s.token.Flags&pkcs11.CKF_USER_PIN_FINAL_TRY != 0:
		return errors.New("one more wrong PIN would lock the token, so none was tried; " +
			"log in once with the device's own tool")
	}
	err := k.lib.api.Login(s.handle, pkcs11.CKU_USER, k.cfg.PIN)
	switch {
	case err == nil, isCode(err, pkcs11.CKR_USER_ALREADY_LOGGED_IN):
		return nil
	case isCode(err, pkcs11.CKR_PIN_INCORRECT, pkcs11.CKR_PIN_INVALID, pkcs11.CKR_PIN_LEN_RANGE, pkcs11.CKR_PIN_EXPIRED,
		pkcs11.CKR_PIN_LOCKED):
		err = fmt.Errorf("%w (%w); it will not be tried again, so correct it and restart", ErrPINRefused, err)
		k.refused.Store(&err)
		k.reportRefusal()
		return err
	default:
		return fmt.Errorf("logging in: %w", err)
	}
}

// awaitLogin gives a login that missed its deadline time to end. A device may be
// slow to refuse a PIN, and a process that exits first would try it again.
func (k *Key) awaitLogin() {
	_, _ = k.calls.run(patience*k.cfg.Timeout, func(context.Context) (*session, error) {
		k.loggingIn.Lock()
		defer k.loggingIn.Unlock()
		return nil, nil
	})
}

func (k *Key) refusal() error { return load(&k.refused) }
