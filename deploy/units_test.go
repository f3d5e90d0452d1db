package deploy

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func contents(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func matching(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

func TestSystemdAcceptsEveryLineOfTheUnits(t *testing.T) {
	installed := regexp.MustCompile(`/usr/bin/cutcard\S*`)
	dir, args := t.TempDir(), []string{"verify", "--man=false"}
	for _, unit := range matching(t, "systemd/*") {
		path := filepath.Join(dir, filepath.Base(unit))
		if err := os.WriteFile(path, []byte(installed.ReplaceAllString(contents(t, unit), "/bin/true")), 0o644); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	// A line that it ignores does not change its exit status.
	if out, err := exec.Command("systemd-analyze", args...).CombinedOutput(); err != nil || strings.Contains(string(out), "cutcard") {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestTheDaemonsExposureIsAtMostOnePointFive(t *testing.T) {
	out, err := exec.Command("systemd-analyze", "security", "--offline=true", "--threshold=15", "systemd/cutcardd.service").CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func TestUnitsKeepWhatTheDaemonReliesOn(t *testing.T) {
	for unit, lines := range map[string][]string{
		"cutcardd.service":        {"Type=notify", "RestartPreventExitStatus=78", "LimitMEMLOCK=infinity", "IPAddressDeny=any"},
		"cutcardd.socket":         {"FileDescriptorName=game", "ListenStream=/run/cutcard/game.sock"},
		"cutcardd-admin.socket":   {"FileDescriptorName=admin", "ListenStream=/run/cutcard/admin.sock", "SocketMode=0660"},
		"cutcardd-metrics.socket": {"FileDescriptorName=metrics", "WantedBy=sockets.target cutcardd.service"},
	} {
		text := contents(t, "systemd/"+unit)
		for _, line := range lines {
			if !strings.Contains(text, "\n"+line+"\n") {
				t.Errorf("%s lacks %s", unit, line)
			}
		}
		if strings.Contains(text, "\nPrivateIPC=") {
			t.Errorf("%s would cut opencryptoki off from its slot daemon", unit)
		}
		if strings.Contains(text, "\nPrivateUsers=") {
			t.Errorf("%s would hide the clients' uids", unit)
		}
	}
}

func TestMetricsAreOffUntilEnabled(t *testing.T) {
	if line := regexp.MustCompile(`(?m)^(Wants|Requires|Also|Sockets)=.*metrics.*`).FindString(contents(t, "systemd/cutcardd.service")); line != "" {
		t.Errorf("the daemon's unit has %s", line)
	}
}

func TestThePackagesCreateEveryUnitsUser(t *testing.T) {
	users := contents(t, "package/sysusers.conf")
	for _, unit := range matching(t, "systemd/*") {
		for _, user := range regexp.MustCompile(`(?m)^(?:Socket)?User=(.+)$`).FindAllStringSubmatch(contents(t, unit), -1) {
			if !strings.Contains("\n"+users, "\nu "+user[1]+" ") {
				t.Errorf("%s needs the user %s", unit, user[1])
			}
		}
	}
}

// A reload replaces the clients and the escrow keys, so only an operator may ask for one.
func TestRotatingTheAccessLogRunsNoScript(t *testing.T) {
	if strings.Contains(contents(t, "package/logrotate.conf"), "endscript") {
		t.Error("logrotate.conf has a script")
	}
}

// The archiver would read its copy back from there and have the box pruned, and systemd would then delete the copy.
func TestTheArchiverCanWriteToNoFolderThatVanishes(t *testing.T) {
	unit := contents(t, "systemd/cutcard-archive.service")
	if regexp.MustCompile(`(?m)^(PrivateTmp|DynamicUser|RuntimeDirectory|TemporaryFileSystem)=`).MatchString(unit) ||
		!strings.Contains(unit, "\nProtectSystem=strict\n") {
		t.Error("the archiver's unit has a temporary folder that it can write to")
	}
}
