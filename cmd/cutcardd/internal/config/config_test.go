package config

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "cutcard.toml")
	must.Do(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheDigestIsOfTheFileAsSaved(t *testing.T) {
	text := "\ufeff" + string(must.Get(os.ReadFile("../../../../deploy/cutcard.toml")))
	if cfg := must.Get(Load(saved(t, text))); cfg.Digest != sha256.Sum256([]byte(text)) {
		t.Errorf("the digest is %x", cfg.Digest)
	}
}

// The work is measured in memory, which unlike time is the same on any machine.
func TestManyUnknownKeysCostNoMoreThanTheFirst(t *testing.T) {
	for _, c := range []struct{ before, each, after, want string }{
		{"", "k%d = 1\n", "", "line 1: unknown key k0"},
		{"\n", "[t%d]\n", "", "line 2: unknown key t0"},
		{"[HSM]\nLabel = 'a'\n", "k%d.x = 1\n", "", "line 3: unknown key HSM.k0"},
		{"", "[[client]]\nplayer = 'c%d'\n", "", "line 2: unknown key client.player"},
		{"store = {", "k%d = 1, ", "data_dir = 'a'}", "line 1: unknown key store.k0"},
		{"origin = {", "k%d = 1, ", "}", "line 1: unknown key origin.k0"},
		{"[sandbox]\ndevices = [{", "k%d = 1, ", "}]", "line 2: unknown key sandbox.devices.k0"},
		{"client = [\n", "{k%d = 1},\n", "]", "line 2: unknown key client.k0"},
	} {
		text := []byte(c.before)
		for i := range 20_000 {
			text = fmt.Appendf(text, c.each, i)
		}
		path := saved(t, string(text)+c.after)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Load(path)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; err == nil || !strings.HasSuffix(err.Error(), c.want) || used > 64<<20 {
			t.Errorf("got %v with %d MiB, want %s", err, used>>20, c.want)
		}
	}
}
