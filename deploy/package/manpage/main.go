// Command manpage prints the manual page of one of Cutcard's programs. It asks
// the built program for its help, so that the page cannot differ from it and the
// program links nothing for the purpose.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpage PROGRAM")
	}
	page, err := manual(filepath.Base(os.Args[1]), func(command []string) (string, error) {
		text, err := exec.Command(os.Args[1], slices.Concat(command, []string{"--help"})...).Output()
		return string(text), err
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(page)
}

// A helper returns cobra's help for a command, or for the program if that is empty.
type helper func(command []string) (string, error)

func manual(program string, help helper) (string, error) {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" Cutcard\n", roff(strings.ToUpper(program)))
	if err := describe(&page, program, nil, help); err != nil {
		return "", err
	}
	page.WriteString(".SH SEE ALSO\nThe manual in\n.IR /usr/share/doc/cutcard .\n")
	return page.String(), nil
}

// describe writes a command and all those beneath it.
func describe(page *strings.Builder, program string, command []string, help helper) error {
	name := strings.Join(slices.Concat([]string{program}, command), " ")
	text, err := help(command)
	if err != nil {
		return fmt.Errorf("%s --help: %w", name, err)
	}
	about, usage, found := strings.Cut(text, "\n\nUsage:\n")
	if !found {
		return fmt.Errorf("%s --help gives no description and usage", name)
	}
	if command == nil {
		summary, _, _ := strings.Cut(about, "\n\n")
		summary = strings.Join(strings.Fields(summary), " ")
		fmt.Fprintf(page, ".SH NAME\n%s \\- %s\n.SH DESCRIPTION\n", roff(name), roff(summary))
	} else {
		fmt.Fprintf(page, ".SS %s\n", roff(name))
	}
	usage, _, _ = strings.Cut(usage, "\nUse \"")
	fmt.Fprintf(page, "%s\n.PP\n.nf\nUsage:\n%s\n.fi\n", roff(about), roff(strings.TrimRight(usage, "\n")))

	children := subcommands(usage)
	if command == nil && children != nil {
		page.WriteString(".SH COMMANDS\n")
	}
	for _, child := range children {
		if err := describe(page, program, slices.Concat(command, []string{child}), help); err != nil {
			return err
		}
	}
	return nil
}

// subcommands leaves out the two that cobra adds.
func subcommands(usage string) (names []string) {
	_, list, _ := strings.Cut(usage, "\nAvailable Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		if name, _, _ := strings.Cut(strings.TrimSpace(line), " "); name != "help" && name != "completion" {
			names = append(names, name)
		}
	}
	return names
}

// roff keeps text from being read as requests, and flags from being typeset.
func roff(text string) string {
	return strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "\n.", "\n\\&.").Replace("\n" + text)[1:]
}
