package hsm

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/pkcs11"
)

func TestDroppedHandlesCostNoSignature(t *testing.T) {
	k := provision(t, newConfig(t))
	logins := count(t, "login")
	var signers sync.WaitGroup
	for range 5 {
		setFaults(t, "drop")
		for range 8 {
			signers.Go(func() {
				if err := sign(t, k); err != nil {
					t.Error(err)
				}
			})
		}
		signers.Wait()
	}
	if got := count(t, "login") - logins; got != 5 {
		t.Errorf("%d logins after 5 drops", got)
	}
}

func TestRecoversByItself(t *testing.T) {
	for fault, want := range map[string]string{
		"fail":        "CKR_DEVICE_ERROR",
		"fail=C_Sign": "CKR_DEVICE_ERROR",
		"absent":      "no token is labelled", // Only finalizing cures this one.
		"corrupt":     "does not verify",
	} {
		t.Run(fault, func(t *testing.T) {
			k := provision(t, newConfig(t))
			setFaults(t, fault)
			wantError(t, sign(t, k), want)
			wantError(t, k.Err(), want)
			setFaults(t)
			awaitRecovery(t, k)
		})
	}
}

func TestKeepAliveNoticesAnAbsence(t *testing.T) {
	k := provision(t, newConfig(t))
	setFaults(t, "absent")
	await(t, "an idle key to notice", func() bool { return k.Err() != nil })
}

func TestGarbledHMACIsNotAKey(t *testing.T) {
	k := provision(t, newConfig(t))
	setFaults(t, "corrupt-hmac")
	if key, err := k.DeriveKey("seeds"); !errors.Is(err, errCorrupt) || key != [32]byte{} {
		t.Errorf("DeriveKey: %v", err)
	}
}

func TestSwappedKeysAreRefused(t *testing.T) {
	for name, swap := range map[string]func(*session) error{
		"signing key": func(s *session) error {
			public, err := s.find(pkcs11.CKO_PUBLIC_KEY, s.cfg.Label)
			impostor := *s
			return errors.Join(err, s.lib.api.DestroyObject(s.handle, public), s.lib.api.DestroyObject(s.handle, s.signingKey),
				impostor.provision(testOrigin))
		},
		"HMAC key": func(s *session) error {
			_, err := s.makeMACKey(false)
			return errors.Join(err, s.lib.api.DestroyObject(s.handle, s.macKey))
		},
	} {
		t.Run(name, func(t *testing.T) {
			k := provision(t, newConfig(t))
			tamper(t, k, swap)
			setFaults(t, "drop")
			wantError(t, sign(t, k), "not those that this log was opened with")
		})
	}
}

func TestHandleThatNamesAnotherKey(t *testing.T) {
	k, other := provision(t, newConfig(t)), provision(t, newConfig(t))
	tamper(t, k, func(s *session) (err error) {
		s.signingKey, err = s.find(pkcs11.CKO_PRIVATE_KEY, other.cfg.Label)
		return err
	})
	wantError(t, sign(t, k), "does not verify")
	awaitRecovery(t, k)
}

func TestOneKeySurvivesAnothersFailure(t *testing.T) {
	k := provision(t, newConfig(t))
	if _, err := Open(newConfig(t)); !errors.Is(err, ErrNoKey) { // This finalizes the library.
		t.Fatal(err)
	}
	check(t, sign(t, k))
}

func TestHangMeetsTheDeadline(t *testing.T) {
	k := openImpatient(t, newConfig(t), 300*time.Millisecond)
	setFaults(t, "hang")
	var callers sync.WaitGroup
	for range 1000 {
		callers.Go(func() {
			if err := sign(t, k); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("Sign: %v", err)
			}
		})
	}
	callers.Wait()
	if stuck := k.calls.stuck.Load(); stuck > maxStuckCalls {
		t.Errorf("%d calls are stuck", stuck)
	}
	setFaults(t)
	awaitRecovery(t, k)
}

func TestOpenAndCloseReturnDuringAHang(t *testing.T) {
	cfg := newConfig(t)
	k := openImpatient(t, cfg, 300*time.Millisecond)
	setFaults(t, "hang")
	cfg.Timeout = 10 * time.Millisecond
	_, err := Open(cfg)
	wantError(t, err, "did not answer")
	_, err = Inspect(cfg)
	wantError(t, err, "did not answer")
	k.Close()
	wantError(t, k.Err(), "closed")
}

// wedge leaves one call stuck inside the library, whatever faults follow.
func wedge(t *testing.T, k *Key) {
	hangs := count(t, "hang")
	setFaults(t, "wedge")
	wantError(t, sign(t, k), "did not answer")
	await(t, "a call to stick", func() bool { return count(t, "hang") > hangs })
}

func TestRecoversBesideACallThatNeverReturns(t *testing.T) {
	k := openImpatient(t, newConfig(t), 300*time.Millisecond)
	wedge(t, k)
	setFaults(t)
	awaitRecovery(t, k)
	if k.calls.stuck.Load() == 0 {
		t.Error("no call was stuck")
	}
}

func TestOnStuck(t *testing.T) {
	start := func(t *testing.T) (*Key, *atomic.Int32) {
		var reports atomic.Int32
		cfg := newConfig(t)
		cfg.OnStuck = func(error) { reports.Add(1) }
		return openImpatient(t, cfg, 60*time.Millisecond), &reports
	}
	t.Run("too many calls", func(t *testing.T) {
		k, reports := start(t)
		setFaults(t, "hang")
		await(t, "the bound", func() bool { return sign(t, k) != nil && k.calls.stuck.Load() == maxStuckCalls && reports.Load() == 1 })
		setFaults(t)
		awaitRecovery(t, k)
	})
	t.Run("one call that prevents the cure", func(t *testing.T) {
		k, reports := start(t)
		wedge(t, k)
		setFaults(t, "absent")
		await(t, "OnStuck", func() bool { return reports.Load() == 1 })
		setFaults(t, "release")
		awaitRecovery(t, k)
	})
}

func TestWrongPINIsTriedOnce(t *testing.T) {
	cfg := newConfig(t)
	logins, reports := count(t, "login"), 0
	cfg.PIN, cfg.OnPINRefused = "wrong", func() { reports++ }
	_, err := Open(cfg)
	if tries := count(t, "login") - logins; !errors.Is(err, ErrPINRefused) || tries != 1 || reports != 1 {
		t.Errorf("%d tries, %d reports, error %v", tries, reports, err)
	}
	// SoftHSM now reports a low count, until the right PIN is given.
	found, err := Inspect(cfg)
	if err != nil || !found.PINCountLow {
		t.Errorf("Inspect() = %+v, %v", found, err)
	}
	provision(t, newConfig(t))
}

func TestRefusalAfterTheDeadlineIsStillReported(t *testing.T) {
	cfg := newConfig(t)
	logins, reports := count(t, "login"), 0
	cfg.Timeout, cfg.OnPINRefused = 500*time.Millisecond, func() { reports++ }
	setFaults(t, "login-delay=600", "refuse-pin")
	var err error
	await(t, "a login", func() bool {
		_, err = Open(cfg)
		return count(t, "login") > logins
	})
	if !errors.Is(err, ErrPINRefused) || reports != 1 {
		t.Errorf("%d reports, error %v", reports, err)
	}
}

func TestPINChangedWhileRunning(t *testing.T) {
	var reports atomic.Int32
	cfg := newConfig(t)
	cfg.OnPINRefused = func() { reports.Add(1) }
	k := provision(t, cfg)
	logins := count(t, "login")
	setFaults(t, "drop", "refuse-pin")
	if err := sign(t, k); !errors.Is(err, ErrPINRefused) {
		t.Fatal(err)
	}
	setFaults(t)
	_, err := k.reconnect(t.Context())
	if tries := count(t, "login") - logins; !errors.Is(err, ErrPINRefused) || !errors.Is(k.Err(), ErrPINRefused) || tries != 1 || reports.Load() != 1 {
		t.Errorf("%d tries, %d reports, error %v", tries, reports.Load(), err)
	}
}

func TestLoginsDoNotQueueBehindAStuckOne(t *testing.T) {
	k := openImpatient(t, newConfig(t), 300*time.Millisecond)
	logins := count(t, "login")
	setFaults(t, "drop", "hang=C_Login", "refuse-pin")
	await(t, "a second attempt", func() bool {
		err := sign(t, k)
		return count(t, "login") > logins && err != nil && strings.Contains(err.Error(), "an earlier login")
	})
	setFaults(t, "refuse-pin")
	await(t, "the refusal", func() bool { return errors.Is(k.Err(), ErrPINRefused) })
	if tries := count(t, "login") - logins; tries != 1 {
		t.Errorf("%d tries", tries)
	}
}

func TestNoLoginNearTheLock(t *testing.T) {
	for fault, want := range map[string]string{"final-try": "would lock the token", "locked": "is locked"} {
		t.Run(fault, func(t *testing.T) {
			cfg := newConfig(t)
			k := provision(t, cfg)
			logins := count(t, "login")
			setFaults(t, "drop", fault)
			wantError(t, sign(t, k), want)
			_, err := Open(cfg)
			wantError(t, err, want)
			if count(t, "login") != logins {
				t.Error("the PIN was tried")
			}
			setFaults(t)
			awaitRecovery(t, k)
		})
	}
}

// BenchmarkSign sets Sign beside the bare PKCS#11 calls, and those with the check.
func BenchmarkSign(b *testing.B) {
	cfg := newConfig(b)
	cfg.Module = inRig("real.so")
	k, message := provision(b, cfg), make([]byte, 100)
	run := func(name string, sign func() ([]byte, error)) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, err := sign()
				check(b, err)
			}
		})
	}
	run("Key", func() ([]byte, error) { return k.Sign(nil, message, nil) })
	k.turn.Lock()
	defer k.turn.Unlock()
	run("verified", func() ([]byte, error) { return k.session.sign(message) })
	run("bare", func() ([]byte, error) { return k.session.operate(ckmEdDSA, k.session.signingKey, message) })
}
