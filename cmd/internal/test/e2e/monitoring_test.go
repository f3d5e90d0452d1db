package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"go.yaml.in/yaml/v4"

	"github.com/cutcard/cutcard/cmd/internal/test/guide"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/client"
)

func repoText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../../..", path))
	rig.Check(t, err)
	return string(text)
}

// fetchText gets a page from a server that the test started.
func fetchText(t *testing.T, address string) (status int, text string) {
	t.Helper()
	reply, err := (&http.Client{Timeout: rig.Patience}).Get(address)
	rig.Check(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	rig.Check(t, err)
	return reply.StatusCode, string(body)
}

// awaitPage waits until a page of the metrics listener has a status and holds each phrase.
func awaitPage(t *testing.T, a *rig.Appliance, path string, want int, phrases ...string) {
	t.Helper()
	rig.Eventually(t, func() error {
		status, text := fetchText(t, a.MetricsURL()+path)
		if status != want || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(text, phrase) }) {
			return fmt.Errorf("want %d and %q from %s, got %d:\n%.3000s", want, phrases, path, status, text)
		}
		return nil
	})
}

type alertRule struct {
	Alert, Expr string
	Annotations map[string]string
}

func alertRules(t *testing.T, name string) (rules []alertRule) {
	var file struct{ Groups []struct{ Rules []alertRule } }
	rig.Check(t, yaml.Unmarshal([]byte(repoText(t, "deploy/prometheus/"+name)), &file))
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	if len(rules) == 0 {
		t.Fatalf("%s has no rules", name)
	}
	return rules
}

func TestEveryAlertHasAUnitTestAndAnEntry(t *testing.T) {
	paths, err := filepath.Glob("../../../../deploy/prometheus/*_test.yml")
	rig.Check(t, err)
	fired := map[string]bool{}
	for _, path := range paths {
		rig.Finish(t, exec.Command("promtool", "test", "rules", path)).Want(t, 0, "SUCCESS")
		var file struct {
			Tests []struct {
				Checks []struct {
					Alert  string `yaml:"alertname"`
					Firing []any  `yaml:"exp_alerts"`
				} `yaml:"alert_rule_test"`
			}
		}
		rig.Check(t, yaml.Unmarshal([]byte(repoText(t, "deploy/prometheus/"+filepath.Base(path))), &file))
		for _, test := range file.Tests {
			for _, check := range test.Checks {
				fired[check.Alert] = fired[check.Alert] || len(check.Firing) > 0
			}
		}
	}
	paths, err = filepath.Glob("../../../../deploy/prometheus/*alerts.yml")
	if err != nil || len(paths) == 0 {
		t.Fatal("found no rule files: ", err)
	}
	for _, path := range paths {
		for _, rule := range alertRules(t, filepath.Base(path)) {
			if !fired[rule.Alert] {
				t.Errorf("no unit test makes %s fire", rule.Alert)
			}
			page, anchor, found := strings.Cut(rule.Annotations["runbook"], "#")
			if !found || !slices.Contains(guide.Anchors(repoText(t, page)), anchor) {
				t.Errorf("%s links to %q, which is no heading", rule.Alert, rule.Annotations["runbook"])
			}
		}
	}
}

// startPrometheus scrapes the appliance with the shipped rules. The function that
// it returns waits until a query has a result, or, if that may be empty, runs it once.
func startPrometheus(t *testing.T, a *rig.Appliance, instance string) func(query string, mayBeEmpty bool) {
	rules, err := filepath.Abs("../../../../deploy/prometheus/alerts.yml")
	rig.Check(t, err)
	rig.Check(t, os.WriteFile(a.Path("prometheus.yml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: cutcard, static_configs: [{targets: [%q]}]}]
`, rules, instance), 0o644))
	server := rig.Start(t, exec.Command("prometheus", "--web.listen-address=127.0.0.1:0",
		"--config.file="+a.Path("prometheus.yml"), "--storage.tsdb.path="+a.Path("tsdb")))
	server.Await(t, "Server is ready")
	server.Await(t, "Listening on")
	address := regexp.MustCompile(`Listening on" address=(\S+)`).FindStringSubmatch(server.Output())[1]

	return func(query string, mayBeEmpty bool) {
		t.Helper()
		rig.Eventually(t, func() error {
			status, text := fetchText(t, "http://"+address+"/api/v1/query?query="+url.QueryEscape(query))
			if status != http.StatusOK {
				t.Fatalf("%s: %s", query, text)
			}
			if !mayBeEmpty && !strings.Contains(text, `"value":`) {
				return fmt.Errorf("%s has no result", query)
			}
			return nil
		})
	}
}

// selectorsIn returns each metric that a query names, with its label matchers.
func selectorsIn(query string) (selectors []string) {
	query = regexp.MustCompile(`\b(by|without|on) \([^)]*\)|\[\w+\]`).ReplaceAllString(query, "")
	for _, word := range regexp.MustCompile(`\b[a-z_]\w*(\{[^}]*\}|\s*\()?`).FindAllString(query, -1) {
		if name := strings.TrimRight(word, " ("); !strings.HasSuffix(word, "(") && !slices.Contains([]string{"and", "or", "unless"}, name) {
			selectors = append(selectors, word)
		}
	}
	return selectors
}

func dashboardQueries(t *testing.T, instance string) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	text := strings.NewReplacer("$instance", instance, "$__rate_interval", "5m").Replace(repoText(t, "deploy/grafana/dashboard.json"))
	rig.Check(t, json.Unmarshal([]byte(text), &dashboard, json.MatchCaseInsensitiveNames(true)))
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestPrometheusRunsEveryQuery(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t, "--metrics", "127.0.0.1:0")
	instance := strings.TrimPrefix(a.MetricsURL(), "http://")
	ask := startPrometheus(t, a, instance)
	ask(`cutcard_ready == 1`, false)
	a.Play("t", 1) // after a scrape, so that the rates are above zero
	ask(`cutcard_hands_total{client="dev",outcome="played"} == 1`, false)
	a.PlayFaceDown("face-down", 1)
	ask(`cutcard_hands_total{client="dev",outcome="played"} == 2`, false)

	queries := dashboardQueries(t, instance)
	for _, query := range queries {
		ask(query, false)
		if strings.Contains(query, "cutcard_request_seconds") {
			ask("("+query+`) and on (route) cutcard_request_seconds_count{route=~"v2_.+"} > 0`, false)
		}
	}
	for _, rule := range alertRules(t, "alerts.yml") {
		ask(rule.Expr, true)
		queries = append(queries, rule.Expr)
	}
	// A rule with a misspelt name or label would run, and never fire.
	for _, query := range queries {
		selectors := selectorsIn(query)
		if len(selectors) == 0 {
			t.Errorf("found no metric in %s", query)
		}
		for _, selector := range selectors {
			ask(selector, false)
		}
	}

	ask(`absent(ALERTS{severity="critical"})`, false)
	if status, reply := a.HTTP("POST", "/v1/tables/t/hands/1/commit", `{"layout":"omaha"}`); status != http.StatusConflict {
		t.Fatalf("got %d %s", status, reply)
	}
	ask(`ALERTS{alertname="CutcardConflict",alertstate="firing",client="dev"}`, false)
}

func TestMetricsDoNotGrowWithTables(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t, "--metrics", "127.0.0.1:0")
	scrape := func() (text string, series []string) {
		_, text = fetchText(t, a.MetricsURL()+"/metrics")
		return text, regexp.MustCompile(`(?m)^cutcard_\S+`).FindAllString(text, -1)
	}
	_, before := scrape()
	var steps []client.Step
	for i := range 100 {
		hand := func(kind string) *client.Hand { return &client.Hand{Table: fmt.Sprint(kind, i), Number: 1} }
		played, voided, open := hand("played-"), hand("voided-"), hand("open-")
		steps = append(steps, client.Commit(open, rig.Holdem),
			client.Commit(played, rig.Holdem), client.Deal(played, "", ""), client.Reveal(played),
			client.Commit(voided, rig.Holdem), client.Deal(voided, "", ""), client.Void(voided, fmt.Sprint("reason-", i)))
		a.HTTP("GET", fmt.Sprint("/no-such-route-", i), "")
	}
	a.Do(steps...)
	awaitPage(t, a, "/metrics", http.StatusOK, `cutcard_open_hands{client="dev"} 100`+"\n",
		`cutcard_hands_total{client="dev",outcome="played"} 100`+"\n", `cutcard_hands_total{client="dev",outcome="voided"} 100`+"\n")
	text, after := scrape()
	added := slices.DeleteFunc(after, func(series string) bool { return slices.Contains(before, series) })
	if !slices.Equal(added, []string{`cutcard_refusals_total{client="dev",code="not_found"}`}) {
		t.Errorf("300 tables and 100 unknown routes added the series %q", added)
	}

	lint := exec.Command("promtool", "check", "metrics") // which also demands each metric's help text
	lint.Stdin = strings.NewReader(text)
	rig.Finish(t, lint).Want(t, 0)
}

func TestNoNetworkSocketUnlessMetricsAreAskedFor(t *testing.T) {
	t.Parallel()
	a := rig.At(t, rig.Dir(t))
	for _, flags := range [][]string{nil, {"--metrics", "127.0.0.1:0"}} {
		// With -D the daemon itself is the child, and gets the signals.
		traced := []string{"-D", "-f", "-e", "trace=socket", rig.Program(t, "cutcardd"), "dev", "--dir", a.Dir}
		a.Adopt(rig.Start(t, exec.Command("strace", append(traced, flags...)...)))
		a.Stop()
		if trace := a.Output(); !strings.Contains(trace, "socket(AF_UNIX") || strings.Contains(trace, "socket(AF_INET") != (flags != nil) {
			t.Errorf("with the flags %q:\n%s", flags, trace)
		}
	}
}
