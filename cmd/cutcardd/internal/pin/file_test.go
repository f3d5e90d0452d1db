package pin

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestSealedFileStaysPrivateAndReadableByTheDaemon(t *testing.T) {
	dir, daemon := t.TempDir(), os.Geteuid()
	if daemon == 0 {
		daemon = 65534
	}
	path := filepath.Join(dir, "pin.sealed")
	if err := errors.Join(os.Chown(dir, daemon, -1), ReplaceSealed(path, []byte("good"), func(string) error { return nil })); err != nil {
		t.Fatal(err)
	}
	wantError(t, ReplaceSealed(path, []byte("bad"), func(string) error { return errors.New("refused") }), "is unchanged: refused")

	info := must.Get(os.Stat(path))
	if text := must.Get(os.ReadFile(path)); string(text) != "good" || info.Mode() != 0o600 || int(info.Sys().(*syscall.Stat_t).Uid) != daemon {
		t.Errorf("the file holds %q, with mode %v and status %+v", text, info.Mode(), info.Sys())
	}
}
