package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
)

func FuzzLoad(f *testing.F) {
	example, err := os.ReadFile("../../../../deploy/cutcard.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	f.Add([]byte("\xff\xfeo\x00"))
	f.Add([]byte("[[client]]\npin = 1\n"))
	path := filepath.Join(f.TempDir(), "cutcard.toml")
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		if c, err := config.Load(path); err == nil && (c.Origin == "" || !filepath.IsAbs(c.Store.MarkFile) || !filepath.IsAbs(c.HSM.Module)) {
			t.Errorf("it accepted %+v", c)
		}
	})
}
