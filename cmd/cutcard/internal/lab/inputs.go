package lab

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// CheckPage refuses to let a page at path replace one of the inputs, under whatever name or link.
// An input is a file, "-" for standard input, or a folder, in which only an earlier page may be replaced.
func CheckPage(path string, inputs ...string) error {
	page, err := os.Stat(path)
	if err != nil || !page.Mode().IsRegular() {
		return nil //nolint:nilerr // there is nothing to lose, and writing will say what is wrong
	}
	for _, name := range inputs {
		input, err := os.Stat(name)
		if name == "-" {
			name = "standard input"
			input, err = os.Stdin.Stat()
		}
		if err == nil && (os.SameFile(page, input) || within(path, input) && !isPage(path)) {
			return fmt.Errorf("--html %s would overwrite what is being read from %s; name another file", path, name)
		}
	}
	return nil
}

func within(path string, folder os.FileInfo) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	// The system follows "..", so links in the working directory's name do not mislead.
	var below os.FileInfo
	for dir := filepath.Dir(path); ; dir += "/.." {
		here, err := os.Stat(dir)
		if err != nil || os.SameFile(here, below) {
			return false
		}
		if os.SameFile(here, folder) {
			return true
		}
		below = here
	}
}

func isPage(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1024)) // what cannot be read is no page
	return bytes.Contains(start, []byte("<title>Cutcard shuffle report"))
}
