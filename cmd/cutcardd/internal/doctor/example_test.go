package doctor

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
)

func repoFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile("../../../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheExampleConfigFitsTheUnit(t *testing.T) {
	cfg, err := config.Load("../../../../deploy/cutcard.toml")
	if err != nil {
		t.Fatal(err)
	}
	name, found := strings.CutPrefix(cfg.TPM.EventLog, unitCredentials+"cutcardd.service/")
	if !found || !strings.Contains(repoFile(t, "deploy/systemd/cutcardd.service"), "\nLoadCredential="+name+":"+kernelEventLog+"\n") {
		t.Errorf("the unit does not hand over %s", cfg.TPM.EventLog)
	}
	var c check
	if c.config(cfg); !strings.Contains(c.findings[0].Detail, "not a real one") {
		t.Errorf("the example's origin passes: %+v", c.findings)
	}
}

func TestTheExamplesCommentedKeysLoad(t *testing.T) {
	example := regexp.MustCompile(`(?m)^#([^ ])`).ReplaceAllString(repoFile(t, "deploy/cutcard.toml"), "$1")
	source := regexp.MustCompile(`(?m)^pin_.*$`)
	sources := source.FindAllString(example, -1)
	if len(sources) != 3 {
		t.Fatalf("the PIN's sources are %q", sources)
	}
	for _, kept := range sources {
		path := filepath.Join(t.TempDir(), "cutcard.toml")
		text := strings.Replace(source.ReplaceAllString(example, ""), "[hsm]", "[hsm]\n"+kept, 1)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if cfg, err := config.Load(path); err != nil || len(cfg.Clients) != 3 {
			t.Errorf("with %s: %+v, %v", kept, cfg, err)
		}
	}
}

func TestEveryConfigKeyIsDocumented(t *testing.T) {
	sections := map[string]string{}
	for _, section := range strings.Split(repoFile(t, "docs/reference/configuration.md"), "\n## ") {
		heading, text, _ := strings.Cut(section, "\n")
		sections[strings.Trim(heading, "`[]")] = text
	}
	var visit func(section string, table reflect.Type)
	visit = func(section string, table reflect.Type) {
		for field := range table.Fields() {
			key, kind := field.Tag.Get("toml"), field.Type
			if kind.Kind() == reflect.Slice {
				kind = kind.Elem()
			}
			if kind.PkgPath() == table.PkgPath() {
				visit(key, kind)
			} else if key != "-" && !strings.Contains(sections[section], "`"+key+"`") {
				t.Errorf("docs/reference/configuration.md lacks %s under %s", key, section)
			}
		}
	}
	visit("Top level", reflect.TypeFor[config.Config]())
}
