package publisher_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/mirror"
	"github.com/cutcard/cutcard/cmd/cutcard-publish/internal/publisher"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

func TestTheExampleConfigLoadsAndMistakesAreNamed(t *testing.T) {
	dir := t.TempDir()
	load := func(text string) (*publisher.Config, error) {
		path := filepath.Join(dir, "publish.toml")
		rig.Check(t, os.WriteFile(path, []byte(text), 0o600))
		return publisher.Load(path)
	}
	example := readText(root + "deploy/publish.toml")
	if cfg := must.Get(load(example)); cfg.Hold != mirror.Forever || cfg.Chain != nil {
		t.Errorf("as shipped, it is %+v", cfg)
	}
	example = regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(example, "$1")
	for phrase, change := range map[string][2]string{
		"set hold_reveals":     {`hold_reveals = "forever"`, ""},
		`"1 day" is not`:       {`= "forever"`, `= "1 day"`},
		"cannot decode":        {`= "forever"`, "= {}"},
		"unknown key":          {"state_dir", "statedir"},
		"confirmations, each":  {"confirmations = 12", ""},
		"needs max_fee_gwei":   {"= 50", "= nan"},
		"either rpc_url or":    {"rpc_credential", "#"},
		"either key_file or":   {"pace =", "key_file = 'k'\npace ="},
		"is named twice":       {"s3://poker-private/log-2", "s3://poker-public/log-2/"},
		"neither the archive":  {"s3://poker-archive/log-1", "s3://poker-public/archive"},
		"are written s3://":    {"s3://poker-public/log-2", "/srv/log"},
		"state_dir of its own": {"cutcard-publish/log-1", "cutcard-publish/"},
		"a positive duration":  {`"10m"`, `"0s"`},
	} {
		_, err := load(strings.Replace(example, change[0], change[1], 1))
		wantError(t, err, phrase)
	}

	cfg := must.Get(load("\ufeff" + strings.ReplaceAll(example, "\n", "\r\n")))
	_, err := cfg.Chain.Key()
	wantError(t, err, "no credentials")
	t.Setenv("CREDENTIALS_DIRECTORY", dir)
	key := func(text string) (string, error) {
		rig.Check(t, os.WriteFile(filepath.Join(dir, "chain-key"), []byte(text), 0o600))
		key, err := cfg.Chain.Key()
		return key.Account.String(), err
	}
	one := strings.Repeat("0", 63) + "1"
	for _, text := range []string{one, "\ufeff0x" + one + "\r\n"} {
		if account := must.Get(key(text)); account != "0x7e5f4552091a69125d5dfcb7b8c2659029395bdf" {
			t.Errorf("the key %q has the account %s", text, account)
		}
	}
	_, err = key(one[1:])
	wantError(t, err, "64 hex digits")
}
