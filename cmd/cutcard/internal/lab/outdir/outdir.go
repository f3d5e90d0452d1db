// Package outdir fills a folder of evidence, so that a run that was cut short
// cannot be taken for a whole one.
package outdir

import (
	"fmt"
	"os"
	"path/filepath"
)

// Fill has write fill dir/unfinished, and moves the files up into dir if it
// succeeds. dir must be new or empty: the files of two runs must never mix.
func Fill(dir string, write func(unfinished string) error) error {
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
