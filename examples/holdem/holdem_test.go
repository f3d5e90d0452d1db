package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestARestartCarriesOnWithTheSameCards(t *testing.T) {
	bin := t.TempDir()
	run := func(name string, args ...string) string {
		command := exec.CommandContext(t.Context(), name, args...)
		command.Env = append(os.Environ(), "CUTCARDD="+filepath.Join(bin, "cutcardd"))
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", name, err, output)
		}
		return string(output)
	}
	run("go", "build", "-trimpath", "-buildvcs=false", "-o", bin, ".", "../../cmd/cutcardd")
	output := run("../with-appliance.sh", "./restart.sh", filepath.Join(bin, "holdem"))
	before, after, _ := strings.Cut(output, "\n---")

	said := func(text string, table, hand int, what string) string {
		match := regexp.MustCompile(fmt.Sprintf(`holdem-%d hand %d %s: \[(.+)\]`, table, hand, what)).FindStringSubmatch(text)
		if match == nil {
			t.Fatalf("table %d has no %q for hand %d:\n%s", table, what, hand, output)
		}
		return match[1]
	}
	for table := 1; table <= 3; table++ {
		said(before, table, 1, "valid")
		said(after, table, 3, "valid")
		board := said(before, table, 2, "flop") + " " + said(after, table, 2, "turn and river")
		if said(before, table, 2, "hole") != said(after, table, 2, "hole") || board != said(after, table, 2, "valid") {
			t.Errorf("table %d changed its cards:\n%s", table, output)
		}
	}
}
