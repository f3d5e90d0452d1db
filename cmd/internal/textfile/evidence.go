package textfile

import (
	"fmt"

	"github.com/cutcard/cutcard/shuffle/evidence"
	"github.com/cutcard/cutcard/shuffle/proof"
)

// Trust reads the trust file at path.
func Trust(path string) (*proof.Trust, error) {
	return parse(path, "trust file", proof.MaxTrustSize, proof.ParseTrust)
}

// Evidence reads the hand file at path, of either version, and judges it.
func Evidence(path string, trust *proof.Trust) (*evidence.Case, error) {
	return parse(path, "hand file", proof.MaxHandFileSize, func(text []byte) (*evidence.Case, error) {
		return evidence.Judge(trust, text)
	})
}

func parse[T any](path, kind string, limit int, parser func([]byte) (T, error)) (parsed T, err error) {
	text, err := Read(path, limit)
	if err != nil {
		return parsed, fmt.Errorf("cannot read the %s: %w", kind, err)
	}
	if parsed, err = parser(text); err != nil {
		return parsed, fmt.Errorf("cannot read the %s %s: %w", kind, path, err)
	}
	return parsed, nil
}

// Checkpoint reads the signed checkpoint at path, and checks its form alone.
// Signed bytes stay strict: changed line endings are refused, with that cause.
func Checkpoint(path string) (string, error) {
	return parse(path, "checkpoint", 1<<20, func(text []byte) (string, error) {
		_, err := proof.ParseCheckpoint(string(text))
		return string(text), err
	})
}
