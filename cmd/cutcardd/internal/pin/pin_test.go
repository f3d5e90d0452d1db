package pin

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "s3 é") {
		t.Errorf("got error %v, want one with %q and without the PIN", err, text)
	}
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "pin")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestFromFile(t *testing.T) {
	for _, text := range []string{"s3 é", "s3 é\n", "s3 é\r\n", "s3 é\n \n", "\ufeffs3 é\r\n", "\xff\xfes\x003\x00 \x00\xe9\x00\r\x00\n\x00"} {
		if pin, err := FromFile(save(t, text)); pin != "s3 é" || err != nil {
			t.Errorf("%q: got %q, %v", text, pin, err)
		}
	}
	for text, want := range map[string]string{
		"": "empty", "\r\n": "empty", "s3 é\nmore": "more than one line", "\ns3 é": "more than one line",
		"s3 é \r\n": "white space", "s3 é\u200b": "invisible", "s\x003\x00": "invisible",
		strings.Repeat("s3 é", 1000): "larger than the limit",
	} {
		_, err := FromFile(save(t, text))
		wantError(t, err, want)
	}
}

func TestFromCredential(t *testing.T) {
	t.Setenv("CREDENTIALS_DIRECTORY", filepath.Dir(save(t, "s3 é\n")))
	if pin, err := FromCredential("pin"); pin != "s3 é" || err != nil {
		t.Errorf("got %q, %v", pin, err)
	}
	for name, want := range map[string]string{"other": "no such file", "../pin": "not a credential's name", "": "not a credential's name"} {
		_, err := FromCredential(name)
		wantError(t, err, want)
	}
	t.Setenv("CREDENTIALS_DIRECTORY", "")
	_, err := FromCredential("pin")
	wantError(t, err, "LoadCredential")
}

func setStdin(t *testing.T, path string) {
	file, err := os.OpenFile(path, os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	before := os.Stdin
	os.Stdin = file
	t.Cleanup(func() { os.Stdin = before; file.Close() })
}

func TestPrompt(t *testing.T) {
	setStdin(t, os.DevNull)
	_, err := Prompt()
	wantError(t, err, "no terminal")

	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(t, err)
	defer keyboard.Close()
	fd := int(keyboard.Fd())
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	check(t, errors.Join(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0)))
	setStdin(t, fmt.Sprint("/dev/pts/", number))
	echoes := func() bool {
		mode, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		return err == nil && mode.Lflag&unix.ECHO != 0
	}
	go func() {
		for echoes() {
			time.Sleep(time.Millisecond)
		}
		fmt.Fprint(keyboard, "s3 é\r")
	}()
	if pin, err := Prompt(); pin != "s3 é" || err != nil || !echoes() {
		t.Errorf("got %q, %v; echo is back: %t", pin, err, echoes())
	}
}

func TestGuard(t *testing.T) {
	dir := t.TempDir()
	guard, other := Guard{filepath.Join(dir, "refused")}, Guard{filepath.Join(t.TempDir(), "refused")}
	check(t, guard.Check("s3 é"))
	check(t, errors.Join(guard.Record("s3 é"), guard.Record("second"), other.Record("s3 é")))
	wantError(t, guard.Check("s3 é"), "cutcardd clear pin")
	if err := guard.Check("second"); !errors.Is(err, ErrRefusedBefore) {
		t.Errorf("the second PIN: %v", err)
	}
	check(t, guard.Check("corrected"))

	ours, err1 := guard.read()
	theirs, err2 := other.read()
	check(t, errors.Join(err1, err2))
	if bytes.Equal(ours.Refused[0], theirs.Refused[0]) {
		t.Error("the hash is not salted")
	}
	if info, _ := os.Stat(guard.Path); info.Mode().Perm() != 0o600 {
		t.Errorf("the record has mode %v", info.Mode())
	}
	check(t, errors.Join(guard.Clear(), guard.Clear(), guard.Check("s3 é")))
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestGuardFailsClosed(t *testing.T) {
	for _, damage := range []string{"", "{}", `{"format":"cutcard/v1 refused pins","salt":"AAAA`} {
		guard := Guard{save(t, damage)}
		wantError(t, guard.Check("s3 é"), "cutcardd clear pin")
		check(t, errors.Join(guard.Clear(), guard.Check("s3 é")))
	}
	unwritable := Guard{filepath.Join(t.TempDir(), "missing", "refused")}
	wantError(t, unwritable.Check("s3 é"), "could not be recorded")
	wantError(t, unwritable.Record("s3 é"), "do not restart")

	// This name leaves no room for a draft's, so only the empty record can be made.
	cramped := Guard{filepath.Join(t.TempDir(), strings.Repeat("x", 255))}
	wantError(t, cramped.Record("s3 é"), "do not restart")
	wantError(t, cramped.Check("s3 é"), "damaged")
}

func FuzzParse(f *testing.F) {
	f.Add("1234\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		pin, err := parse(text)
		rest, isPrefix := strings.CutPrefix(text, pin)
		if err == nil && (pin == "" || strings.ContainsAny(pin, "\r\n\x00") || !isPrefix || strings.TrimSpace(rest) != "") {
			t.Errorf("parse(%q) = %q", text, pin)
		}
	})
}

func FuzzParseRecord(f *testing.F) {
	f.Add([]byte(`{"format":"cutcard/v1 refused pins","salt":"AAAAAAAAAAAAAAAAAAAAAA==","refused":["` + strings.Repeat("A", 43) + `="]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := parseRecord(text); err == nil && (len(r.Refused) == 0 || len(r.Salt) != saltSize) {
			t.Errorf("accepted %q", text)
		}
	})
}
