package bucket

import (
	"slices"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// This looks at the list alone, and asks no provider.
func TestTheMachinesRoleCanBeTurnedOff(t *testing.T) {
	isRole := func(p credentials.Provider) bool { _, is := p.(*credentials.IAM); return is }
	for value, want := range map[string]bool{"true": false, "TRUE": false, "": true} {
		t.Setenv("AWS_EC2_METADATA_DISABLED", value)
		if slices.ContainsFunc(providers(), isRole) != want {
			t.Errorf("with %q, asking for the role is not %t", value, want)
		}
	}
}
