// Package pin reads a token's PIN, and keeps the files about it: the sealed PIN, and those that the token refused.
package pin

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"unicode"

	"golang.org/x/term"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
)

const maxFileSize = 4096

// FromFile returns the PIN that is the only line of the file at path.
func FromFile(path string) (string, error) {
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return "", fmt.Errorf("reading the PIN: %w", err)
	}
	pin, err := parse(string(text))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return pin, nil
}

// FromCredential returns the PIN in the systemd credential of that name.
func FromCredential(name string) (string, error) {
	if !filepath.IsLocal(name) || name != filepath.Base(name) {
		return "", fmt.Errorf("%q is not a credential's name; to give a path, use pin_file", name)
	}
	dir := os.Getenv("CREDENTIALS_DIRECTORY")
	if dir == "" {
		return "", fmt.Errorf("the PIN is in the systemd credential %q, but systemd passed no credentials; "+
			"run this from a unit with LoadCredential= or LoadCredentialEncrypted=", name)
	}
	return FromFile(filepath.Join(dir, name))
}

// Prompt asks for the PIN on the terminal at standard input, without echo.
func Prompt() (string, error) {
	terminal := int(os.Stdin.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", errors.New("there is no terminal to ask for the PIN; set pin_file or pin_credential under [hsm]")
	}
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(interrupted)

	fmt.Fprint(os.Stderr, "Token PIN: ")
	defer fmt.Fprintln(os.Stderr)
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(terminal)
		done <- err
	}()
	select {
	case <-interrupted: // Dying here would leave the terminal without echo.
		return "", errors.Join(errors.New("interrupted before a PIN was typed"), term.Restore(terminal, before))
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("reading the PIN: %w", err)
		}
		return parse(string(typed))
	}
}

// parse drops the line ending. It refuses what is more likely a slip than a
// PIN, because a guess would cost one of the token's few tries.
func parse(text string) (string, error) {
	pin, rest, _ := strings.Cut(strings.ReplaceAll(text, "\r", "\n"), "\n")
	switch {
	case strings.TrimSpace(rest) != "":
		return "", errors.New("there is more than one line; give the PIN alone")
	case pin == "":
		return "", errors.New("the PIN is empty")
	case strings.TrimSpace(pin) != pin:
		return "", errors.New("the PIN begins or ends with white space; remove it")
	case strings.ContainsFunc(pin, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf) }):
		return "", errors.New("the PIN has an invisible character; type it again and save it as UTF-8")
	}
	return pin, nil
}
