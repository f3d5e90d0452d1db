package mark

import (
	"fmt"
	"os"
)

// Peek reads the mark at path without its lock, so a daemon may be using it. A
// slot that is being written is passed over, as a torn one is.
func Peek(path string) (Mark, error) {
	file, err := os.Open(path)
	if err != nil {
		return Mark{}, err
	}
	defer file.Close()
	latest, err := readLatest(file)
	if err != nil {
		return Mark{}, fmt.Errorf("cannot use the mark %s: %w", path, err)
	}
	return latest.Mark, nil
}
