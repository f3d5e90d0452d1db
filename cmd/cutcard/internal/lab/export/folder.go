package export

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/cutcard/cutcard/shuffle/proof"
)

// FillFolder has write fill dir/unfinished, and moves the files up into dir if it succeeds, so that a run that was
// cut short cannot be taken for a whole one. dir must be new or empty: the files of two runs must never mix.
func FillFolder(dir string, write func(unfinished string) error) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	unfinished := filepath.Join(dir, "unfinished")
	if err := os.Mkdir(unfinished, 0o777); err != nil {
		return err
	}
	defer os.RemoveAll(unfinished)
	if err := write(unfinished); err != nil {
		return err
	}
	if entries, err = os.ReadDir(unfinished); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(unfinished, entry.Name()), filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// SaveJSON writes value to path, indented.
func SaveJSON(path string, value any, mode os.FileMode) error {
	text, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(proof.ASCIIJSON(text), '\n'), mode)
}
