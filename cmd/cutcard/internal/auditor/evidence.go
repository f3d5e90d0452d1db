package auditor

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
)

// keep saves a pair of checkpoints, and adds their whereabouts to the problem.
// If the disk refuses them, the problem itself carries them.
func (a *Auditor) keep(fork *logsource.Fork, problem error) error {
	a.evidence = fork
	path, err := save(a.evidenceDir, fork)
	if err != nil {
		return fmt.Errorf("%w; the evidence cannot be saved (%w), so copy it from here:\n%s\n%s",
			problem, err, fork.Smaller, fork.Larger)
	}
	return fmt.Errorf("%w; both checkpoints are in %s", problem, path)
}

// save names the file by its content, so that it replaces no other evidence.
func save(dir string, fork *logsource.Fork) (string, error) {
	text, err := fork.File()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	sum := sha256.Sum256(text)
	file, err := os.Create(filepath.Join(dir, fmt.Sprintf("fork-%x.json", sum[:8])))
	if err != nil {
		return "", err
	}
	_, err = file.Write(text)
	return file.Name(), errors.Join(err, file.Sync(), file.Close())
}
