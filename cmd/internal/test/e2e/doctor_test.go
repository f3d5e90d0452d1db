package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/cutcard/cutcard/cmd/internal/soft/softhsm"
	"github.com/cutcard/cutcard/cmd/internal/test/faulty"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
)

// diagnose requires a finding for each pattern, which is matched against "level check: detail -> fix".
func diagnose(t *testing.T, a *rig.Appliance, patterns ...string) {
	t.Helper()
	result := a.Admin("doctor", "--json")
	var report doctorReport
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("%v: %+v", err, result)
	}
	var lines strings.Builder
	failed := false
	for _, f := range report.Findings {
		lines.WriteString(f.Level + " " + f.Check + ": " + f.Detail + " -> " + f.Fix + "\n")
		failed = failed || f.Level == "fail"
		if f.Fix == "" && (f.Level == "warn" || f.Level == "fail") {
			t.Errorf("no fix for %+v", f)
		}
	}
	if report.Passed == failed || report.Passed != (result.Code == 0) {
		t.Errorf("passed is %t and the exit code %d, after:\n%s", report.Passed, result.Code, &lines)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(lines.String()) {
			t.Errorf("no finding is like %q in:\n%s", pattern, &lines)
		}
	}
}

func TestDoctorChecksARunningBoxAndLeavesItsLogAlone(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	a.Play("t", 1)
	_, before := a.HTTP("GET", "/log/checkpoint", "")
	diagnose(t, a, "warn config: .*not a real one", "ok permissions", "ok store", "warn token: .*SoftHSM", "ok mechanisms", "ok pin", "ok key",
		"(ok|warn) signing: median", "ok entropy: .*os and tpm", "warn tpm: the boot was not measured", `\w+ swap`, `\w+ clock`, `\w+ sandbox`)
	if _, after := a.HTTP("GET", "/log/checkpoint", ""); after != before {
		t.Errorf("the log moved from\n%s\nto\n%s", before, after)
	}
	pin, err := os.ReadFile(a.Path("pin"))
	rig.Check(t, err)
	if said := a.Admin("doctor"); !strings.Contains(said.Stdout, "fix:") || strings.Contains(said.Stdout+said.Stderr, strings.TrimSpace(string(pin))) {
		t.Errorf("got %+v", said)
	}
	a.Play("t", 2)
}

func TestDoctorFindsMistakesInTheSetUp(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	a.Stop() // and with it the TPM
	for _, mistake := range []struct{ old, typed, want string }{
		{`mode = "optional"`, `mode = "required"`, "fail tpm: .* -> check tpm.device"},
		{`token = "cutcard"`, `token = "other"`, "fail token: .*other"},
		{`label = "cutcard"`, `label = "other"`, "fail pin: .* -> set hsm.token and hsm.label"},
		{`pin_file = "pin"`, `pin_credential = "pin"`, "skip pin: .* -> .*systemd-run"},
		{`pin_file = "pin"`, `#no PIN`, "fail pin: .*cannot start unattended"},
		{`pin_file = "pin"`, `pin_sealed = "none"`, "fail pin: cannot read the sealed PIN"},
		{`mark_file = "mark"`, `mark_file = "data/mark"`, "fail store: the mark is inside"},
		{`mark_file = "mark"`, `mark_file = "lost"`, "fail store: .* -> .*cutcardd join"},
		{`data_dir = "data"`, `data_dir = "lost"`, "fail store: there is a mark, but no store"},
		{"\"data\"\nmark_file = \"mark\"", "\"new/data\"\nmark_file = \"new/mark\"", "fail store: .* -> run `cutcardd init`"},
		{`access_log = "access.log"`, `access_log = "lost/access.log"`, "fail permissions: .*access log"},
		{`tables = ["*"]`, `tables = ["a b"]`, `fail config: .*client "dev"`},
		{`reserve_mib = 16`, `reserve_mib = 4000000000`, "fail disk: .*below store.reserve_mib"},
	} {
		a.EditConfig(mistake.old, mistake.typed)
		diagnose(t, a, mistake.want)
		a.EditConfig(mistake.typed, mistake.old)
	}
	rig.Check(t, os.Chmod(a.Path("pin"), 0o644))
	rig.Check(t, os.Chmod(a.Config, 0o666))
	diagnose(t, a, "warn permissions: .*/pin is open .* -> chmod go-rwx", "warn permissions: .*cutcard.toml.* -> chmod go-w ", "warn entropy", "warn tpm")
}

func TestDoctorFindsATokensFaultsAndTriesAWrongPINOnce(t *testing.T) {
	t.Parallel()
	a := rig.Dev(t)
	a.Stop()
	library, err := faulty.Build(rig.Dir(t))
	rig.Check(t, err)
	module, err := softhsm.Module()
	rig.Check(t, err)
	a.EditConfig(module, library.Path)
	for fault, want := range map[string]string{
		"absent":    "fail token",
		"locked":    "fail token: the PIN is locked",
		"final-try": "fail token: one more wrong PIN",
		"luna":      "fail mechanisms: .* -> set hsm.sign_mechanism",
		"delay=400": "warn signing: median",
		"corrupt":   "fail (pin|signing)",
	} {
		rig.Check(t, library.Set(fault))
		diagnose(t, a, want)
	}

	rig.Check(t, library.Set())
	rig.Check(t, os.WriteFile(a.Path("pin"), []byte("wrong"), 0o600))
	before, err := library.Logins()
	rig.Check(t, err)
	diagnose(t, a, "fail pin: .*refused the PIN", "skip key", "skip signing")
	diagnose(t, a, "fail pin: .*not tried again")
	if after, err := library.Logins(); err != nil || after != before+1 {
		t.Errorf("the wrong PIN was tried %d times: %v", after-before, err)
	}
}
