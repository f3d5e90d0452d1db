package softhsm_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/hsm"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func provision(t *testing.T, dir, module string) (*hsm.Key, hsm.Config) {
	check(t, softhsm.CreateToken(dir, "dev", "1234"))
	cfg := hsm.Config{Module: module, Token: "dev", Label: "log", PIN: "1234", Timeout: time.Minute}
	key, err := hsm.Provision(cfg, "example.com/log")
	check(t, err)
	t.Cleanup(key.Close)
	return key, cfg
}

func TestTokenMovesWithItsFolder(t *testing.T) {
	module, err := softhsm.Module()
	check(t, err)
	before, after := filepath.Join(t.TempDir(), "before"), filepath.Join(t.TempDir(), "après la pluie")
	key, cfg := provision(t, before, module)
	key.Close()
	check(t, os.Rename(before, after))
	check(t, softhsm.Use(after))
	key, err = hsm.Open(cfg)
	check(t, err)
	key.Close()
}

func TestCreateTokenRefusals(t *testing.T) {
	dir := t.TempDir()
	check(t, softhsm.CreateToken(dir, "dev", "1234"))
	for want, err := range map[string]error{
		"already labelled": softhsm.CreateToken(dir, "dev", "1234"),
		"1 to 32 bytes":    softhsm.CreateToken(dir, strings.Repeat("x", 33), "1234"),
		"4 to 255 bytes":   softhsm.CreateToken(dir, "other", "123"),
		"without # or =":   softhsm.CreateToken(filepath.Join(dir, "a#b"), "other", "1234"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFaultyLibraryIsSteered(t *testing.T) {
	library, err := faulty.Build(t.TempDir())
	check(t, err)
	key, _ := provision(t, t.TempDir(), library.Path)
	check(t, library.Set("drop"))
	check(t, library.Set("delay=1"))
	_, err = key.Sign(nil, []byte("after a drop"), nil)
	check(t, err)
	check(t, library.Set("drop", "refuse-pin"))
	if _, err = key.Sign(nil, []byte("after a new PIN"), nil); !errors.Is(err, hsm.ErrPINRefused) {
		t.Errorf("Sign: %v", err)
	}
	if logins, err := library.Logins(); logins != 3 || err != nil {
		t.Errorf("Logins() = %d, %v; want 3", logins, err)
	}
}
