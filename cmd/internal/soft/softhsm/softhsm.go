// Package softhsm keeps a SoftHSM token in a folder, for development and tests.
package softhsm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Module returns the path of SoftHSM's PKCS#11 library.
func Module() (string, error) {
	for _, path := range []string{
		"/usr/lib/softhsm/libsofthsm2.so",       // Debian, Ubuntu
		"/usr/lib64/pkcs11/libsofthsm2.so",      // Fedora
		"/usr/local/lib/softhsm/libsofthsm2.so", // built from source
	} {
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", errors.New("SoftHSM is not installed; run `sudo apt-get install softhsm2` or `sudo dnf install softhsm`")
}

// Use makes this process and its children keep SoftHSM's tokens in dir/tokens,
// from the library's next initialization on. It writes dir/softhsm2.conf anew
// each time, so the folder may have moved.
func Use(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if strings.ContainsAny(dir, "#=\r\n") {
		return fmt.Errorf("SoftHSM cannot use the folder %q; choose one without # or = or a line break in its path",
			dir)
	}
	tokens, config := filepath.Join(dir, "tokens"), filepath.Join(dir, "softhsm2.conf")
	if err := os.MkdirAll(tokens, 0o700); err != nil {
		return err
	}
	// A running daemon may read the file at any moment, so replace it whole.
	draft := fmt.Sprintf("%s.%d", config, os.Getpid())
	text := "directories.tokendir = " + tokens + "\nobjectstore.backend = file\nlog.level = ERROR\n"
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	if err := os.Rename(draft, config); err != nil {
		return err
	}
	return os.Setenv("SOFTHSM2_CONF", config)
}
