package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestManualHasEveryCommandAsText(t *testing.T) {
	page, err := manual("prog", func(command []string) (string, error) {
		run := func(*cobra.Command, []string) {}
		root := &cobra.Command{Use: "prog", Short: "Do things"}
		group := &cobra.Command{Use: "clear", Short: "Clear a failure"}
		leaf := &cobra.Command{Use: "pin", Short: "Short", Long: ".so a file\n'quoted' C:\\new", Run: run}
		leaf.Flags().String("pin-file", "", "read `FILE`")
		group.AddCommand(leaf)
		root.AddCommand(group, &cobra.Command{Use: "status", Short: "Show the state", Run: run})
		var out strings.Builder
		root.SetOut(&out)
		root.SetArgs(append(command, "--help"))
		err := root.Execute()
		return out.String(), err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		".SH NAME\nprog \\- Do things\n", ".SS prog status\nShow the state\n", `\-\-pin\-file FILE`,
		".SS prog clear pin\n\\&.so a file\n\\(aqquoted\\(aq C:\\enew\n",
	} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q:\n%s", want, page)
		}
	}
	if got := strings.Count(page, "\n.SS "); got != 3 {
		t.Errorf("the page has %d commands, not 3", got)
	}
}
