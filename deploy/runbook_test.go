package deploy

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// An operator finds an entry by its message, so a reworded message must not leave its entry behind.
func TestTheRunbookQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	for _, folder := range []string{"../cmd", "../hsm", "../seedsvc", "../shuffle/proof", "../tpm"} {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				source.WriteString(contents(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	notLiteral := []string{
		"database disk image is malformed", "permission denied", // SQLite's and the kernel's
		"mark trouble", // made of parts
	}
	quoted := regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(contents(t, "../docs/operator/runbook.md"), -1)
	typed := regexp.MustCompile(`^(cutcardd?|journalctl|systemctl|runuser|kill|GET) |=`)
	checked := 0
	for _, quote := range quoted {
		message := quote[1]
		if !strings.Contains(message, " ") || typed.MatchString(message) || slices.Contains(notLiteral, message) {
			continue
		}
		checked++
		for part := range strings.SplitSeq(message, "…") {
			if !strings.Contains(source.String(), part) {
				t.Errorf("no program says %q", message)
			}
		}
	}
	if checked == 0 {
		t.Error("the runbook quotes no message")
	}
}
