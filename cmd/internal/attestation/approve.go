package attestation

import (
	"crypto/sha256"
	"fmt"
	"os"
	"reflect"
	"slices"

	"github.com/cutcard/cutcard/cmd/internal/textfile"
	"github.com/cutcard/cutcard/seedsvc/attest"
)

// FirmwarePCRs are what a policy takes from the box when the rest comes from a build.
var FirmwarePCRs = []int{0, 2, 7}

// Sources are the paths of a security team's own copies of what it approves.
type Sources struct{ Builds, Configs, Escrow []string }

// Replace puts each kind of source that is named in the place of what the box said of itself.
func (s Sources) Replace(policy *attest.Policy) error {
	if len(s.Builds) > 0 {
		policy.Binary = nil
	}
	if len(s.Configs) > 0 {
		policy.Config = nil
	}
	if len(s.Escrow) > 0 {
		policy.Escrow = nil
	}
	return s.Approve(policy)
}

// Approve adds the sources to a policy.
func (s Sources) Approve(policy *attest.Policy) error {
	for _, path := range s.Builds {
		file, err := Read[attest.Policy](path)
		if err != nil {
			return err
		}
		if len(file.Builds) == 0 {
			return fmt.Errorf("%s lists no build; name the file that `make image` wrote", path)
		}
		for _, build := range file.Builds {
			policy.Builds = include(policy.Builds, build)
		}
	}
	for _, path := range s.Configs {
		saved, err := os.ReadFile(path) // byte for byte, as the daemon hashes it
		if err != nil {
			return err
		}
		if digest := sha256.Sum256(saved); !slices.Equal(policy.Config, digest[:]) {
			policy.Configs = include(policy.Configs, digest[:])
		}
	}
	for _, path := range s.Escrow {
		key, err := textfile.EscrowKey(path)
		if err != nil {
			return err
		}
		policy.Escrow = include(policy.Escrow, key)
	}
	return policy.Check()
}

func include[T any](list []T, item T) []T {
	if slices.ContainsFunc(list, func(listed T) bool { return reflect.DeepEqual(listed, item) }) {
		return list
	}
	return append(list, item)
}
