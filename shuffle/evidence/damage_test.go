package evidence

import (
	"os"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
)

type damageVectors struct {
	Trust                 string
	Hands                 map[string]jsontext.Value
	Signed, Damage, Seeds []struct {
		Name, Hand, Old, New, Seed, Commit, Expect string
		Path                                       []any
		File                                       jsontext.Value
	}
}

func readDamage() (*damageVectors, *proof.Trust) {
	var v damageVectors
	must.Do(json.Unmarshal(must.Get(os.ReadFile("../proof/testdata/damage.json")), &v, json.MatchCaseInsensitiveNames(true)))
	return &v, must.Get(proof.ParseTrust([]byte(v.Trust)))
}

func judge(trust *proof.Trust, text []byte, claim Claim) (verdict, why string) {
	c, err := Judge(trust, text)
	if err == nil {
		err = c.Require(claim)
	}
	if err != nil {
		return "unreadable", err.Error()
	}
	got, why, _ := c.Verdict()
	return string(got), why
}

func replaceAt(value any, path []any, old, with string) any {
	switch v := value.(type) {
	case map[string]any:
		v[path[0].(string)] = replaceAt(v[path[0].(string)], path[1:], old, with)
	case []any:
		i := int(path[0].(float64))
		v[i] = replaceAt(v[i], path[1:], old, with)
	case string:
		return strings.ReplaceAll(v, old, with)
	}
	return value
}

func TestDamageAccusesNobody(t *testing.T) {
	vectors, trust := readDamage()
	for _, v := range vectors.Damage {
		var file any
		must.Do(json.Unmarshal(vectors.Hands[v.Hand], &file))
		got, why := judge(trust, must.Get(json.Marshal(replaceAt(file, v.Path, v.Old, v.New))), Claim{})
		if got != v.Expect || got == "unreadable" && !strings.Contains(why, "fetch it again") {
			t.Errorf("%s: %s: %s", v.Name, got, why)
		}
	}
	for _, v := range vectors.Signed {
		if got, why := judge(trust, v.File, Claim{}); got != v.Expect {
			t.Errorf("%s: %s: %s", v.Name, got, why)
		}
	}
}

func TestAMistypedSeedAccusesNobody(t *testing.T) {
	vectors, trust := readDamage()
	for _, v := range vectors.Seeds {
		if got, why := judge(trust, vectors.Hands[v.Hand], Claim{Seed: v.Seed, Commit: v.Commit}); got != v.Expect {
			t.Errorf("%s: %s: %s", v.Name, got, why)
		}
	}
}

func TestUnreadableFilesNameTheirCause(t *testing.T) {
	vectors, trust := readDamage()
	clean := string(vectors.Hands["face-down"])
	for cause, text := range map[string]string{
		"it is empty": " \n", "a web page": "<!doctype html>", "cut short": clean[:900], "does not begin with {": "log x",
		"is not UTF-8": strings.ReplaceAll(clean, `\u2014`, "\x97"), "changes quotes": strings.Replace(clean, `"`, "“", 1),
		`"/steps" twice`: `{"steps":[],` + clean[1:], `"/cards/0/salt" has the wrong form`: strings.Replace(clean, `"salt": "`, `"salt": "x`, 1),
	} {
		if got, why := judge(trust, []byte(text), Claim{}); got != "unreadable" || !strings.Contains(why, cause) {
			t.Errorf("%s: %s: %s", cause, got, why)
		}
	}
}
