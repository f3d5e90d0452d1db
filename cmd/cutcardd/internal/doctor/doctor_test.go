package doctor

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cutcard/cutcard/cmd/cutcardd/internal/config"
	"github.com/cutcard/cutcard/hsm"
)

// These are the states that a test cannot put its own machine in.
func TestJudgements(t *testing.T) {
	local := disk{kind: unix.EXT4_SUPER_MAGIC, device: 1, freeMiB: 2000}
	other := disk{kind: unix.XFS_SUPER_MAGIC, device: 2}
	landlock := config.Sandbox{Landlock: true}
	for name, test := range map[string]struct {
		examine func(*check)
		level   Level
		phrase  string
	}{
		"no swap":        {func(c *check) { c.swap(0, nil) }, OK, "none"},
		"swap":           {func(c *check) { c.swap(2<<30, nil) }, Warn, "2048 MiB"},
		"unknown swap":   {func(c *check) { c.swap(0, unix.EPERM) }, Warn, "cannot tell"},
		"good clock":     {func(c *check) { c.clock(unix.Timex{Maxerror: 1500}, nil) }, OK, "1.5ms"},
		"free clock":     {func(c *check) { c.clock(unix.Timex{Status: unix.STA_UNSYNC}, nil) }, Warn, "not synchronized"},
		"unknown clock":  {func(c *check) { c.clock(unix.Timex{}, unix.EPERM) }, Warn, "cannot tell"},
		"good disks":     {func(c *check) { c.judgeDisks(local, other, 0) }, OK, "2000 MiB"},
		"one disk":       {func(c *check) { c.judgeDisks(local, local, 0) }, Warn, "snapshot"},
		"nearly full":    {func(c *check) { c.judgeDisks(local, other, 1500) }, Warn, "2000 MiB"},
		"full":           {func(c *check) { c.judgeDisks(local, other, 2001) }, Fail, "below"},
		"mark in memory": {func(c *check) { c.judgeDisks(local, disk{kind: unix.TMPFS_MAGIC}, 0) }, Fail, "mark_file is in memory"},
		"store on NFS":   {func(c *check) { c.judgeDisks(disk{kind: unix.NFS_SUPER_MAGIC, freeMiB: 2000}, other, 0) }, Fail, "network"},
		"new kernel":     {func(c *check) { c.sandbox(landlock, 4) }, OK, "ABI 4"},
		"older kernel":   {func(c *check) { c.sandbox(landlock, 3) }, Warn, "not TCP ports"},
		"no Landlock":    {func(c *check) { c.sandbox(landlock, 0) }, Warn, "no Landlock"},
		"Landlock off":   {func(c *check) { c.sandbox(config.Sandbox{}, 4) }, Warn, "switched off"},
		"missing path":   {func(c *check) { c.sandbox(config.Sandbox{Landlock: true, Devices: []string{"/no/such"}}, 4) }, Warn, "/no/such"},
		"imported key":   {func(c *check) { c.key(hsm.Attributes{}, nil) }, Warn, "outside"},
		"exported key":   {func(c *check) { c.key(hsm.Attributes{Local: true, AlwaysSensitive: true}, nil) }, Warn, "could once leave"},
		"unreadable key": {func(c *check) { c.key(hsm.Attributes{}, errors.New("CKR_DEVICE_ERROR")) }, Fail, "CKR_DEVICE_ERROR"},
		"no HMAC":        {func(c *check) { c.mechanisms(hsm.Inspection{CanSign: true, CanMakeKey: true}, true) }, Fail, "HMAC"},
	} {
		t.Run(name, func(t *testing.T) {
			var c check
			test.examine(&c)
			if len(c.findings) != 1 {
				t.Fatalf("got %+v", c.findings)
			}
			if f := c.findings[0]; f.Level != test.level || !strings.Contains(f.Detail, test.phrase) || (f.Fix == "") != (f.Level == OK) {
				t.Errorf("want %s and %q, got %+v", test.level, test.phrase, f)
			}
		})
	}
}

func TestRootIsSentToTheStoresOwner(t *testing.T) {
	home := t.TempDir()
	if os.Geteuid() == 0 {
		if err := os.Chown(home, 12345, 12345); err != nil {
			t.Fatal(err)
		}
	}
	var c check
	c.user(0, filepath.Join(home, "not", "made", "yet"))
	if len(c.findings) != 1 || c.findings[0].Level != Fail || !strings.Contains(c.findings[0].Fix, "runuser -u ") {
		t.Fatalf("got %+v", c.findings)
	}
}

func TestADevicesTextCannotSteerTheTerminal(t *testing.T) {
	var out strings.Builder
	Report{Findings: []Finding{{"token", Fail, "a\x1b[2J\nok    pin", "b\r"}}}.Print(&out)
	lines := strings.Split(out.String(), "\n")
	if strings.ContainsAny(out.String(), "\x1b\r") || slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "ok") }) {
		t.Fatalf("got %q", out.String())
	}
}
